"""Put one question on the command line, with whatever has to be asked back."""

from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass

from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.learning import keep_terms, terms_of
from nl2sql.agent.runtime.run import Run
from nl2sql.agent.workspace import Session
from nl2sql.cli.console import read_line, say
from nl2sql.cli.langfuse import sent_to_langfuse
from nl2sql.cli.readying import ready_models
from nl2sql.cli.running import follow
from nl2sql.cli.signals import Result
from nl2sql.errors import ModelError, UsageError
from nl2sql.models.provider import Provider
from nl2sql.settings import Settings
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import RunStarted


@dataclass
class Asking:
    settings: Settings
    show_steps: bool
    may_wait: bool  # for the user's answer
    keep_term: bool
    _provider: Provider | None = None

    async def ask(
        self, typed: str, sources: list[str], notes: str, previous: Previous | None
    ) -> Result:
        session = await Session.open(sources, self.settings, notes, say)
        for notice in session.source.notices:
            say(notice)
        request = _next(session.require_own(previous), typed) if previous else Request(typed)
        async with AsyncExitStack() as stack:
            while True:
                if request.thread.clarified:
                    say(f"Asking: {request.question}")
                try:
                    run = await session.without_model(request)
                    run = run or await self._with_model(session, request, stack)
                except ModelError as error:
                    return Answer.failed(request.question, str(error)), []
                with sent_to_langfuse(self.settings, run.start.run_id, self.show_steps):
                    result = await follow(run, self.show_steps)
                previous = Previous.of(run.events)
                if not (previous.asked_back and self.may_wait):
                    self._keep(session, run.start, result[0])
                    return result
                request = _answered(previous)

    async def _with_model(self, session: Session, request: Request, stack: AsyncExitStack) -> Run:
        if (provider := self._provider) is None:
            provider = await stack.enter_async_context(
                aclosing(await Provider.choose(self.settings))
            )
            self._provider = provider
            if provider.notice:
                say(provider.notice)
        models = await ready_models(provider, download=False)
        return session.ask(request, models, self.settings.effort or provider.default_effort)

    def _keep(self, session: Session, start: RunStarted, answer: Answer) -> None:
        terms = terms_of(start)
        if terms and self.may_wait and not self.keep_term and answer.status == "answered":
            say(f'Keep "{terms[0].term}" as a term, so that it is not asked again? (y/N)')
            self.keep_term = read_line().lower() in ("y", "yes")
        if self.keep_term and terms:
            keep_terms(session.knowledge, start)
            say(f"Kept in {session.knowledge.path}.")
        elif self.keep_term:
            say("No word was clarified, so there is no term to keep.")


def _next(previous: Previous, typed: str) -> Request:
    return previous.then(typed) if typed else previous.assuming()


def _answered(previous: Previous) -> Request:
    say(f"{previous.asked_back}\nType a number or your own words. Enter alone takes the likeliest.")
    while True:
        try:
            return _next(previous, read_line().strip("\x1b"))
        except UsageError as error:
            say(str(error))
