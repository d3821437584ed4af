"""The Textual app: themes, keys and the start and end of its one screen."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from textual.app import App
from textual.binding import Binding
from textual.worker import WorkerError

from nl2sql.settings import Settings
from nl2sql.trace.events import Event
from nl2sql.ui.commands.startup import start_up
from nl2sql.ui.commands.table import checked_keymap
from nl2sql.ui.main_screen import MainScreen
from nl2sql.ui.palette import Palette
from nl2sql.ui.themes import load_themes


class Nl2sqlApp(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    TITLE = "nl2sql"
    COMMANDS = {Palette}
    BINDINGS = [
        Binding("ctrl+q", "quit", id="quit", priority=True),
        Binding("ctrl+p", "command_palette", id="palette", priority=True),
    ]

    def __init__(
        self,
        settings: Settings,
        names: Sequence[str] = (),
        notes: Path | None = None,
        trace: list[Event] | None = None,
        problems: Sequence[str] = (),
    ) -> None:
        """With `trace`, the app opens on that run, and touches no database or model unasked."""
        super().__init__()
        self.animation_level = "none"
        self.main = MainScreen(settings, list(names), notes)
        self._trace = trace
        self._keys = checked_keymap(settings)
        themes, self._problems = load_themes(settings.folders)
        self._problems += problems
        self.theme_names = list(themes)
        for theme in themes.values():
            self.register_theme(theme)
        if settings.theme not in themes:
            self._problems.append(f"There is no theme {settings.theme}. Pick one with Ctrl+P.")
        self.theme = settings.theme if settings.theme in themes else "dark"

    def get_default_screen(self) -> MainScreen:
        return self.main

    def on_ready(self) -> None:
        self.set_keymap(self._keys)
        self.main.attempt(lambda screen: start_up(screen, self._trace, self._problems))

    async def action_quit(self) -> None:
        if job := self.main.job:  # A run writes its last event as it stops.
            job.cancel()
            with suppress(WorkerError):
                await job.wait()
        self.exit()

    async def on_unmount(self) -> None:
        await self.main.bench.close()
