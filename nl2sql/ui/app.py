"""Make the Textual app, and start and end its one screen."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from textual import events
from textual.app import App
from textual.binding import Binding
from textual.screen import Screen
from textual.worker import WorkerFailed

from nl2sql.errors import Nl2sqlError
from nl2sql.settings import Settings, load_settings
from nl2sql.sources.open.source_names import check_source
from nl2sql.trace.events import Event
from nl2sql.trace.files import started
from nl2sql.ui.commands.startup import show_trace, start_up
from nl2sql.ui.commands.table import checked_keymap
from nl2sql.ui.main_screen import MainScreen
from nl2sql.ui.palette import open_palette
from nl2sql.ui.remembered import Remembered, recall
from nl2sql.ui.themes import load_themes


class Nl2sqlApp(App[None], inherit_bindings=False):
    """The app holds what outlives any dialog: the themes, the keys and the main screen."""

    CSS_PATH = "app.tcss"
    TITLE = "nl2sql"
    ENABLE_COMMAND_PALETTE = False  # Ours is one of the dialogs, which can lie over another.
    BINDINGS = [
        Binding("ctrl+q", "quit", id="quit", priority=True),
        Binding("ctrl+p", "palette", id="palette", priority=True),
    ]

    def __init__(
        self,
        settings: Settings,
        names: Sequence[str] = (),
        notes: Path | None = None,
        trace: list[Event] | None = None,
        problems: Sequence[str] = (),
        remembered: Remembered | None = None,
    ) -> None:
        """With `trace`, the app opens on that run, and touches no database or model unasked."""
        super().__init__()
        self.animation_level = "none"
        self.crash: BaseException | None = None  # the first fault that nothing handled
        self._trace = trace
        self._keys = checked_keymap(settings)
        themes, self._problems = load_themes(settings.folders)
        self._problems += problems
        self.main = MainScreen(
            self, settings, list(names), notes, list(themes), remembered or Remembered()
        )
        for theme in themes.values():
            self.register_theme(theme)
        if settings.theme not in themes:
            self._problems.append(f"There is no theme {settings.theme}. Pick one with Ctrl+P.")
        self.theme = settings.theme if settings.theme in themes else "dark"

    def get_default_screen(self) -> MainScreen:
        return self.main

    def on_ready(self) -> None:
        self.set_keymap(self._keys)
        main, trace = self.main, self._trace
        for problem in self._problems:
            main.notifier.say(problem, "warning")
        if trace:
            main.attempt(lambda p: show_trace(trace, p.runs, p.panes))
        else:
            main.attempt(lambda p: start_up(p.state, p.jobs, main.warm_up, p.ask_box, p.notify))

    async def on_event(self, event: events.Event) -> None:
        # Keys that were typed ahead can arrive after the last screen has closed.
        if self.screen_stack or not isinstance(event, events.InputEvent | events.Paste):
            await super().on_event(event)

    async def push_screen_wait(self, screen: Screen[Any] | str, *, mode: str | None = None) -> Any:
        """Show a dialog and return its result, or None at once if the app is closing.

        Textual would have the caller take over the closing, and then cancel both.
        """
        return await super().push_screen_wait(screen, mode=mode) if self.is_running else None

    def action_palette(self) -> None:
        open_palette(self, self.main)

    async def action_quit(self, code: int = 0) -> None:
        await self.main.jobs.stop_and_wait()
        self.exit(return_code=code)

    def end_by_signal(self, number: int) -> None:
        """Quit as Ctrl+Q does, so that a run that is going ends its trace as cancelled."""
        if self._loop is None:
            sys.exit(128 + number)
        self._loop.call_soon_threadsafe(self.call_later, self.action_quit, 128 + number)

    def _handle_exception(self, error: Exception) -> None:
        self.crash = self.crash or (error.error if isinstance(error, WorkerFailed) else error)
        super()._handle_exception(error)

    def _print_error_renderables(self) -> None:
        """Print nothing, since Textual's report of a crash holds the value of every variable."""
        self._exit_renderables.clear()

    def _fatal_error(self) -> None:
        self._close_messages_no_wait()

    async def on_unmount(self) -> None:
        self.main.warm_up.stop()
        await self.main.state.close()


def make_app(
    names: list[str], notes: Path | None = None, trace: list[Event] | None = None, **flags: Any
) -> Nl2sqlApp:
    """Return the app, with its settings and with what it remembers from last time."""
    remembered, problems = Remembered(), []
    settings = load_settings(**flags)
    try:
        remembered = recall(settings.folders)
        if trace is None and not names:
            for name in remembered.source:
                check_source(name, settings)
            names = remembered.source
    except Nl2sqlError as error:
        problems.append(str(error))
    if trace:
        names = started(trace).source_names
    settings = load_settings(remembered.settings, **flags)
    return Nl2sqlApp(settings, names, notes, trace, problems, remembered)
