"""The screen: it shows the workbench in its panes, and turns keys into commands."""

import inspect
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Static
from textual.worker import Worker

from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.settings import Settings
from nl2sql.sources.schema import Table
from nl2sql.ui.commands import questions
from nl2sql.ui.commands.table import COMMANDS, bindings, key_of
from nl2sql.ui.content import TONES, text
from nl2sql.ui.dialogs.menu import Choice
from nl2sql.ui.messages import Noted, Noticed, Progressed, RunShown
from nl2sql.ui.panes.ask_box import AskBox
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.panes.schema import SchemaPane
from nl2sql.ui.panes.status import hint_line, status_line
from nl2sql.ui.panes.trace import TracePane
from nl2sql.ui.state import Workbench
from nl2sql.ui.widgets.entry_box import EntryBox

_STREAM_FRAME_SECONDS = 0.05
_NOTICE_SECONDS = 8


class MainScreen(Screen[None]):
    BINDINGS = bindings()
    AUTO_FOCUS = "AskBox"

    def __init__(self, settings: Settings, names: list[str], notes: Path | None) -> None:
        super().__init__()
        self.bench = Workbench(settings, names, notes, self.post_message, self.confirm_cost)
        self.panes: Panes = Panes()
        self.ask_box: AskBox = AskBox()
        self.job: Worker[None] | None = None  # the one long task that Ctrl+C stops
        self.opening: Worker[None] | None = None  # of the first source, while the user types
        self._status, self._hints = Static(id="status"), Static(id="hints")
        self._notice = ""
        self._is_stale = False
        self._turned_for: object = None

    def compose(self) -> ComposeResult:
        yield self._status
        yield self.panes
        yield Horizontal(Static("Ask > "), self.ask_box, id="ask")
        yield self._hints

    def on_mount(self) -> None:
        self.panes.conversation.start_over(is_demo=not self.bench.names)
        self._notice_timer = self.set_interval(_NOTICE_SECONDS, lambda: self.notice(""))
        self.set_interval(1, lambda: self.redraw_lines() if self.bench.run else None)
        self.watch(self, "focused", self.redraw_lines)
        self.redraw()

    def action_do(self, command: str) -> None:
        self.notice("")
        self.attempt(COMMANDS[command].run)

    def attempt(self, command: Callable[["MainScreen"], Awaitable[None] | None]) -> None:
        """Run a command. One that waits becomes a worker, and an error becomes a notice."""

        async def finish(waiting: Awaitable[None]) -> None:
            try:
                await waiting
            except Nl2sqlError as error:
                self.notice(str(error))
            self.redraw()

        try:
            if inspect.isawaitable(waiting := command(self)):
                self.run_worker(finish(waiting))
        except Nl2sqlError as error:
            self.notice(str(error))
        self.redraw()

    @property
    def is_busy(self) -> bool:
        return self.job is not None and not self.job.is_finished

    def require_idle(self) -> None:
        if self.is_busy:
            raise UsageError("Something is still running. Wait for it, or stop it with Ctrl+C.")

    def start_job(self, work: Callable[[], Awaitable[object]]) -> None:
        """Start the one long task. Its errors stay in the conversation."""

        async def reported() -> None:
            try:
                await work()
            except Nl2sqlError as error:
                self.post_message(Noted(str(error), "bad"))
            finally:
                self.post_message(Progressed(None))

        self.require_idle()
        self.job = self.run_worker(reported)

    async def confirm_cost(self, estimate: str) -> bool:
        dialog = Choice("An expensive query", estimate, ["Do not run it", "Run it"])
        try:
            return await self.app.push_screen_wait(dialog) == 1
        finally:
            if self.app.screen is dialog:  # Its run was stopped.
                self.app.pop_screen()

    def notice(self, message: str) -> None:
        self._notice = message
        self._notice_timer.reset()
        self.redraw_lines()

    @property
    def tables(self) -> list[Table]:
        """The open source's, unless the run on screen was made on another."""
        session, view = self.bench.session, self.bench.view
        if view and (session is None or view.start.source_names != session.source.names):
            return view.start.tables
        return session.catalog.tables if session else []

    def redraw(self) -> None:
        self._is_stale = False
        bench, panes, view = self.bench, self.panes, self.bench.view
        is_paused = bench.run is not None and bench.run.gate.is_paused
        self.ask_box.tables = self.tables
        panes.schema.show(self.tables, self._used_names())
        panes.conversation.redraw(is_paused)
        panes.results.show(view)
        panes.trace.show(view, is_paused)
        panes.detail.show(view)
        if view and view.is_at_end and view.moment.chosen and self._turned_for is not view:
            self._turned_for = view
            if panes.is_small and not is_paused and not bench.step_mode:
                panes.turn_to(panes.results, focus=False)
        self.redraw_lines()

    def _used_names(self) -> Collection[tuple[str, str | None]]:
        view = self.bench.view
        if view is None or not view.moment.sql:
            return ()
        from nl2sql.catalog.usage import names_used

        return names_used(view.moment.sql, view.start.dialect, self.tables)

    def redraw_lines(self) -> None:
        width = self.app.size.width
        self._status.update(status_line(self.bench, self._notice, width))
        keys = self.bench.settings.keys
        self._hints.update(
            hint_line(
                self.bench,
                self.ask_box,
                self.panes.current.hints,
                lambda name: key_of(name, keys),
                width,
            ),
            layout=False,
        )

    def on_state_changed(self) -> None:
        if not self._is_stale:  # Tokens can arrive faster than frames.
            self._is_stale = True
            self.set_timer(_STREAM_FRAME_SECONDS, self.redraw)

    def on_run_shown(self, message: RunShown) -> None:
        self.panes.conversation.begin(message.view)
        self.redraw()

    def on_run_paused(self) -> None:
        if not (self.ask_box.is_in_use and self.ask_box.text):
            self.panes.turn_to(self.panes.trace, focus=self.ask_box.is_in_use)
        self.redraw()

    def on_noted(self, message: Noted) -> None:
        self.panes.conversation.note(text(message.text, TONES[message.tone]))
        if message.tone == "bad":
            self.panes.turn_to(self.panes.conversation, focus=False)

    def on_noticed(self, message: Noticed) -> None:
        self.notice(message.text)

    def on_progressed(self, message: Progressed) -> None:
        self.panes.conversation.show_progress(message.progress)

    def on_entry_box_submitted(self, message: EntryBox.Submitted) -> None:
        self.notice("")
        self.attempt(lambda screen: questions.ask(screen, message.text))

    def on_text_area_changed(self, message: AskBox.Changed) -> None:
        if message.text_area is self.ask_box and not self.is_busy:
            self.bench.reading_ahead.typed(self.ask_box.text)

    def on_ask_box_suggestions_changed(self) -> None:
        self.redraw_lines()

    def on_screen_resize(self) -> None:
        self.redraw_lines()

    def on_trace_pane_step_chosen(self, message: TracePane.StepChosen) -> None:
        if self.bench.view:
            self.bench.view.go_to(message.index)
            self.redraw()

    def on_schema_pane_entry_highlighted(self, message: SchemaPane.EntryHighlighted) -> None:
        session = self.bench.session
        is_open = session is not None and self.tables is session.catalog.tables
        self.panes.column.show(message.entry, session.source if session and is_open else None)

    def on_schema_pane_entry_selected(self, message: SchemaPane.EntrySelected) -> None:
        table, column = message.entry
        if column:
            self.panes.turn_to(self.panes.column)
        else:
            self.attempt(lambda screen: questions.preview(screen, table))
