"""Get the models ready on the command line."""

from contextlib import suppress

from nl2sql.cli.console import ProgressReport, has_terminal, read_line, say
from nl2sql.models.chat import ModelNotPulled
from nl2sql.models.provider import Models, Provider


async def ready_models(provider: Provider, download: bool) -> Models:
    """Offers to pull one that Ollama lacks. `download` is for the embedding model."""
    while True:
        try:
            return await provider.ready(ProgressReport(), say, download)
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
    with suppress(ValueError, KeyboardInterrupt):
        return choices.get(int(read_line()))
    return None
