"""The command palette: every command, and the switches for source, model, effort and theme."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.command import DiscoveryHit, Hit, Hits, Provider

from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.printable import one_line
from nl2sql.settings import Effort
from nl2sql.ui.commands.sources import switch_source
from nl2sql.ui.commands.table import COMMANDS, key_of
from nl2sql.ui.content import QUIET, text
from nl2sql.ui.dialogs.menu import Choice
from nl2sql.ui.remembered import recall

if TYPE_CHECKING:
    from nl2sql.ui.app import Nl2sqlApp
    from nl2sql.ui.main_screen import MainScreen

Entry = tuple[str, str, Callable[["MainScreen"], Awaitable[None] | None]]  # label, key, command


class Palette(Provider):
    @property
    def _app(self) -> "Nl2sqlApp":
        return cast("Nl2sqlApp", self.app)

    def _entries(self) -> Iterator[Entry]:
        bench = self._app.main.bench
        yield "Model: pick an installed one", "", _switch_model
        for effort in Effort:
            yield f"Effort: {effort}", "", partial(_switch_effort, effort=effort)
        for name in self._app.theme_names:
            yield f"Theme: {name}", "", partial(_switch_theme, name=name)
        yield "Source: the demo shop", "", partial(switch_source, names=[])
        with suppress(Nl2sqlError):  # It was reported at the start.
            for names in recall(bench.settings.folders).recent_sources:
                yield f"Source: {' + '.join(names)}", "", partial(switch_source, names=names)
        for name, command in COMMANDS.items():
            if command.label and not name.endswith("_anywhere"):
                yield command.label, key_of(name, bench.settings.keys), command.run
        yield "Quit", key_of("quit", bench.settings.keys), lambda screen: screen.app.action_quit()

    async def discover(self) -> Hits:
        for label, key, command in self._entries():
            shown = text(one_line(label)) + text(f"  {key}", QUIET)
            yield DiscoveryHit(shown, partial(self._app.main.attempt, command), text=label)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        async for hit in self.discover():
            if score := matcher.match(hit.text or ""):
                yield Hit(score, hit.prompt, hit.command, text=hit.text)


def _switch_effort(screen: "MainScreen", effort: Effort) -> None:
    screen.bench.remember(effort=effort)


def _switch_theme(screen: "MainScreen", name: str) -> None:
    screen.app.theme = name
    screen.bench.remember(theme=name)


async def _switch_model(screen: "MainScreen") -> None:
    bench = screen.bench
    provider = await bench.chosen_provider()
    if provider.ollama is None:
        variable = "OPENAI_MODEL" if provider.server else "NL2SQL_EMBEDDED_MODEL"
        raise UsageError(f"This model is named by {variable}. Set it, and restart.")
    installed = await provider.ollama.installed()
    if not installed:
        raise UsageError(
            "Ollama has no models. Ask a question to be offered one, or `ollama pull`."
        )
    picked = await screen.app.push_screen_wait(Choice("Model", "", installed))
    if picked is not None:
        provider.switch_model(installed[picked])
        bench.remember(ollama_model=installed[picked])
