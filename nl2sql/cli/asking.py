"""Get a model ready on the command line, and put one question to it."""

import signal
from contextlib import aclosing

from nl2sql.agent.session import Session
from nl2sql.cli.console import ProgressReport, has_terminal, say
from nl2sql.cli.running import Result, follow
from nl2sql.cli.sending import sent_to_langfuse
from nl2sql.errors import ModelError
from nl2sql.models.chat import ModelNotPulled
from nl2sql.models.provider import Models, Provider
from nl2sql.settings import Settings
from nl2sql.trace.answer import Answer


async def ask_once(
    question: str, sources: list[str], settings: Settings, notes: str, show_steps: bool
) -> Result:
    session = await Session.open(sources, settings, notes, say)
    for notice in session.source.notices:
        say(notice)
    async with aclosing(await Provider.choose(settings)) as provider:
        if provider.notice:
            say(provider.notice)
        try:
            models = await ready_models(provider, download=False)
            run = session.ask(question, models, settings.effort or provider.default_effort)
        except ModelError as error:
            return Answer(status="failed", question=question, error=str(error)), []
        with sent_to_langfuse(settings, run.start.run_id, show_steps):
            return await follow(run, show_steps)


async def ready_models(provider: Provider, download: bool) -> Models:
    """The embedding model is used if it is on this machine, and with `download` is fetched."""
    loading = provider.embedder.start(say, download) if provider.embedder else None
    models = await _chat_models(provider)
    if loading:
        await loading
    return models


async def _chat_models(provider: Provider) -> Models:
    while True:
        try:
            return await provider.models(ProgressReport())
        except ModelNotPulled as missing:
            choice = _choose(missing) if has_terminal() else None
            if choice is None or provider.ollama is None:
                raise
            if choice == missing.name:
                await provider.ollama.pull(choice, ProgressReport())
            else:
                provider.switch_model(choice, instead_of=missing.name)


def _choose(missing: ModelNotPulled) -> str | None:
    choices = dict(enumerate([missing.name, *missing.installed], 1))
    say(f"Ollama does not have {missing.name}.")
    for number, name in choices.items():
        say(f"  {number}  {'pull (download)' if number == 1 else 'use'} {name}")
    say("Type a number, or press Enter to stop:")
    # asyncio's own handler would only note a Ctrl+C, and leave `input` waiting.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return choices.get(int(input()))
    except (ValueError, EOFError, KeyboardInterrupt):
        return None
    finally:
        signal.signal(signal.SIGINT, handler)
