"""Carry out `nl2sql ask`, from opening the source to keeping a clarified term."""

import asyncio
from contextlib import aclosing

from nl2sql.agent.assistant import Assistant
from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.learning import keep_terms, terms_of
from nl2sql.catalog.knowledge.notes import Notes
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.cli.console import read_line, say
from nl2sql.cli.front_end import Terminal
from nl2sql.cli.langfuse import CommandCourier
from nl2sql.cli.signals import Answered
from nl2sql.errors import SourceError
from nl2sql.settings import Settings
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import RunStarted


async def ask_question(
    typed: str,
    names: list[str],
    notes: Notes | str,
    previous: Previous | None,
    settings: Settings,
    *,
    show_steps: bool,
    may_clarify: bool,
    keep_term: bool,
) -> Answered:
    """Answer what was typed, as a new question or as the next words after a `previous` run."""
    terminal = Terminal(show_steps, may_clarify)
    courier = CommandCourier(settings, show_link=show_steps)
    async with aclosing(Assistant(settings, terminal, courier)) as assistant:
        workspace = await assistant.sources.open(names, notes)
        request = Request(typed)
        if previous:
            workspace.require_own(previous)
            request = previous.then(typed) if typed else previous.assuming()
        try:
            answer = await assistant.ask(request)
        except asyncio.CancelledError:
            if terminal.run is None or Previous.of(terminal.run.events).asked_back:
                raise  # No run was going.
            start = terminal.run.start
            answer = Answer(status="cancelled", question=start.question, run_id=start.run_id)
    if (run := terminal.run) is None or answer.run_id is None:
        return answer, []
    if isinstance(run.failure, SourceError):
        raise run.failure  # It has an exit code of its own.
    may_offer = terminal.may_clarify and answer.status == "answered"
    _keep_terms(workspace.knowledge, run.start, keep_term, may_offer)
    return answer, run.kinds


def _keep_terms(
    knowledge: KnowledgeFile, start: RunStarted, is_wanted: bool, may_offer: bool
) -> None:
    terms = terms_of(start)
    if terms and may_offer and not is_wanted:
        say(f'Keep "{terms[0].term}" as a term, so that it is not asked again? (y/N)')
        is_wanted = read_line().lower() in ("y", "yes")
    if is_wanted and terms:
        keep_terms(knowledge, start)
        say(f"Kept in {knowledge.path}.")
    elif is_wanted:
        say("No word was clarified, so there is no term to keep.")
