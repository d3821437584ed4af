"""Fill the command palette: every command, and switches of source, model, effort and theme."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from textual.app import App

from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.settings import Effort
from nl2sql.ui.commands.sources import switch_source
from nl2sql.ui.commands.table import COMMANDS, Handler, Parts, key_of
from nl2sql.ui.dialogs.menu import pick
from nl2sql.ui.dialogs.search_list import SearchList
from nl2sql.ui.main_screen import MainScreen
from nl2sql.ui.remembered import recall
from nl2sql.ui.state import AppState

Entry = tuple[str, str, Handler]  # a label, a key and what they do


def open_palette(app: App[None], main: MainScreen) -> None:
    """Show the palette, unless it is open, and run the command that is picked."""
    if any(isinstance(screen, SearchList) for screen in app.screen_stack):
        return
    entries = list(_entries(main))

    def run(picked: int | None) -> None:
        if picked is not None:
            main.attempt(entries[picked][2])

    app.push_screen(SearchList("Commands", [(label, key) for label, key, _ in entries]), run)


def _entries(main: MainScreen) -> Iterator[Entry]:
    settings = main.state.settings
    yield "Model: pick an installed one", "", lambda p: _switch_model(p.app, p.state)
    for effort in Effort:
        yield f"Effort: {effort}", "", partial(_switch_effort, effort)
    for name in main.theme_names:
        yield f"Theme: {name}", "", partial(_switch_theme, name)
    yield "Source: the demo shop", "", partial(_switch_source, [])
    with suppress(Nl2sqlError):  # It was reported at the start.
        for names in recall(settings.folders).recent_sources:
            yield f"Source: {' + '.join(names)}", "", partial(_switch_source, names)
    for name, command in COMMANDS.items():
        if command.in_palette:
            yield command.label, key_of(name, settings.keys), command.run
    yield "Quit", key_of("quit", settings.keys), lambda p: p.app.action_quit()


def _switch_effort(effort: Effort, parts: Parts) -> None:
    parts.state.remember(effort=effort)


def _switch_theme(name: str, parts: Parts) -> None:
    parts.app.theme = name
    parts.state.remember(theme=name)


def _switch_source(names: list[str], parts: Parts) -> None:
    switch_source(parts.state, parts.jobs, parts.notify, names)


async def _switch_model(app: App[None], state: AppState) -> None:
    provider = await (await state.assistant()).models.chosen_provider()
    if provider.ollama is None:
        variable = "OPENAI_MODEL" if provider.server else "NL2SQL_EMBEDDED_MODEL"
        raise UsageError(f"This model is named by {variable}. Set it, and restart.")
    installed = await provider.ollama.installed()
    if not installed:
        raise UsageError(
            "Ollama has no models. Ask a question to be offered one, or `ollama pull`."
        )
    picked = await pick(app, "Model", "", installed)
    if picked is not None:
        provider.switch_model(installed[picked])
        state.remember(ollama_model=installed[picked])
