"""Fill the command palette: every command, and switches of source, model, effort and theme."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import cast

from textual.app import App
from textual.command import DiscoveryHit, Hit, Hits, Provider

from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.printable import one_line
from nl2sql.settings import Effort
from nl2sql.ui.commands.sources import switch_source
from nl2sql.ui.commands.table import COMMANDS, Handler, Parts, key_of
from nl2sql.ui.content import QUIET, text
from nl2sql.ui.dialogs.menu import pick
from nl2sql.ui.main_screen import MainScreen
from nl2sql.ui.remembered import recall
from nl2sql.ui.state import AppState

Entry = tuple[str, str, Handler]  # a label, a key and what they do


class Palette(Provider):
    """This gives Textual's command palette its entries."""

    @property
    def _main(self) -> MainScreen:
        return cast(MainScreen, self.app.screen_stack[0])

    def _entries(self) -> Iterator[Entry]:
        settings = self._main.state.settings
        yield "Model: pick an installed one", "", lambda p: _switch_model(p.app, p.state)
        for effort in Effort:
            yield f"Effort: {effort}", "", partial(_switch_effort, effort)
        for name in self._main.theme_names:
            yield f"Theme: {name}", "", partial(_switch_theme, name)
        yield "Source: the demo shop", "", partial(_switch_source, [])
        with suppress(Nl2sqlError):  # It was reported at the start.
            for names in recall(settings.folders).recent_sources:
                yield f"Source: {' + '.join(names)}", "", partial(_switch_source, names)
        for name, command in COMMANDS.items():
            if command.in_palette:
                yield command.label, key_of(name, settings.keys), command.run
        yield "Quit", key_of("quit", settings.keys), lambda p: p.app.action_quit()

    async def discover(self) -> Hits:
        for label, key, command in self._entries():
            shown = text(one_line(label)) + text(f"  {key}", QUIET)
            yield DiscoveryHit(shown, partial(self._main.attempt, command), text=label)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        async for hit in self.discover():
            if score := matcher.match(hit.text or ""):
                yield Hit(score, hit.prompt, hit.command, text=hit.text)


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
