"""Show the app's state in the panes, and turn keys into commands."""

import inspect
from collections.abc import Awaitable, Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import App, ComposeResult
from textual.containers import Horizontal
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Static, TextArea

from nl2sql.errors import Nl2sqlError
from nl2sql.settings import Settings
from nl2sql.sources.schema import Table
from nl2sql.ui.commands import questions
from nl2sql.ui.commands.table import COMMANDS, Handler, Parts, bindings, key_of
from nl2sql.ui.content import TONES, text
from nl2sql.ui.jobs import Jobs
from nl2sql.ui.messages import (
    ConversationLineAdded,
    Notifier,
    ProgressReported,
    RunShown,
    StatusFlashed,
)
from nl2sql.ui.panes.ask_box import AskBox
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.panes.schema import Fact, SchemaPane
from nl2sql.ui.panes.status import hint_line, status_line
from nl2sql.ui.panes.trace import TracePane
from nl2sql.ui.remembered import Remembered
from nl2sql.ui.state import AppState
from nl2sql.ui.warm_up import WarmUp
from nl2sql.ui.widgets.entry_box import EntryBox

if TYPE_CHECKING:
    from nl2sql.agent.workspace import Workspace

_STREAM_FRAME_SECONDS = 0.05
_FLASH_SECONDS = 8


class MainScreen(Screen[None]):
    """This is the app's one screen. It owns the state and the panes, and draws one in the other."""

    BINDINGS = bindings()
    AUTO_FOCUS = "AskBox"

    def __init__(
        self,
        app: App[None],
        settings: Settings,
        names: list[str],
        notes: Path | None,
        theme_names: list[str],
        remembered: Remembered,
    ) -> None:
        super().__init__()
        self.theme_names = theme_names
        self.notifier = Notifier(self.post_message)
        self.state = AppState(settings, names, notes, app, self.notifier)
        self.runs = self.state.runs
        self.jobs = Jobs(self, self.notifier)
        self.warm_up = WarmUp(self.state)
        self.panes: Panes = Panes(remembered.panes)
        self.state.report = remembered.report
        self.ask_box: AskBox = AskBox()
        self._parts = Parts(
            app, self.state, self.runs, self.jobs, self.notifier, self.panes, self.ask_box
        )
        self._status, self._hints = Static(id="status"), Static(id="hints")
        self._flashed = ""
        self._is_stale = False

    def compose(self) -> ComposeResult:
        yield self._status
        yield self.panes
        yield Horizontal(Static("Ask > "), self.ask_box, id="ask")
        yield self._hints

    def on_mount(self) -> None:
        self.panes.conversation.key_of = partial(key_of, rebound=self.state.settings.keys)
        self.panes.conversation.start_over(is_demo=not self.state.names)
        self._flash_timer = self.set_interval(_FLASH_SECONDS, lambda: self._flash(""))
        self.set_interval(1, lambda: self.redraw_lines() if self.runs.live else None)
        self.watch(self, "focused", self.redraw_lines)
        self.redraw()

    async def _on_message(self, message: Message) -> None:
        # News can still arrive once the app is closing, when no pane can take it.
        if self.is_attached or not type(message).__module__.startswith("nl2sql."):
            await super()._on_message(message)

    def action_do(self, command: str) -> None:
        self._flash("")
        self.attempt(COMMANDS[command].run)

    def attempt(self, command: Handler) -> None:
        """Run a command. One that waits becomes a worker, and an error goes to the status line."""

        async def finish(waiting: Awaitable[None]) -> None:
            try:
                await waiting
            except Nl2sqlError as error:
                self._flash(str(error))
            self.redraw()

        if not self.is_attached:  # The app is closing.
            return
        try:
            if inspect.isawaitable(waiting := command(self._parts)):
                self.run_worker(finish(waiting))
        except Nl2sqlError as error:
            self._flash(str(error))
        self.redraw()

    def _flash(self, message: str) -> None:
        self._flashed = message
        self._flash_timer.reset()
        self.redraw_lines()

    @property
    def tables(self) -> list[Table]:
        """Return the open source's tables, unless the run on the screen was made on another."""
        workspace, view = self.state.workspace, self.runs.view
        if view and (workspace is None or view.start.source_names != workspace.source.names):
            return view.start.tables
        return workspace.catalog.tables if workspace else []

    @property
    def _shown_workspace(self) -> "Workspace | None":
        """Return the open workspace, if it is its tables that are on the screen."""
        workspace = self.state.workspace
        return workspace if workspace and self.tables is workspace.catalog.tables else None

    def redraw(self) -> None:
        self._is_stale = False
        if not self.is_attached:
            return
        runs, panes, view = self.runs, self.panes, self.runs.view
        is_paused = runs.is_paused
        self.ask_box.tables = self.tables
        workspace = self._shown_workspace
        panes.schema.show(self.tables, self._used_names(), workspace)
        if workspace and workspace.has_unread_knowledge:
            self.run_worker(self.state.read_knowledge())
        panes.conversation.redraw(is_paused)
        panes.results.show(view)
        panes.trace.show(view, is_paused)
        panes.detail.show(view)
        panes.place()
        self.redraw_lines()

    def _used_names(self) -> Collection[tuple[str, str | None]]:
        view = self.runs.view
        if view is None or not view.moment.sql:
            return ()
        from nl2sql.catalog.usage import names_used

        return names_used(view.moment.sql, view.start.dialect, self.tables)

    def redraw_lines(self) -> None:
        width = self.size.width or self.app.size.width
        self._status.update(status_line(self.state, self._flashed, width))
        keys = self.state.settings.keys
        self._hints.update(
            hint_line(
                self.runs,
                self.ask_box,
                self.panes.current.own_keys,
                lambda name: key_of(name, keys),
                width,
            ),
            layout=False,
        )

    def on_state_changed(self) -> None:
        if not self._is_stale:  # Tokens can arrive faster than frames.
            self._is_stale = True
            self.set_timer(_STREAM_FRAME_SECONDS, self.redraw)

    def on_source_switched(self) -> None:
        conversation, workspace = self.panes.conversation, self.state.workspace
        conversation.start_over(is_demo=not self.state.names)
        for notice in workspace.notices() if workspace else ():  # They were just cleared.
            conversation.note(text(notice, TONES["warning"]))
        self.warm_up.typed(self.ask_box.text)
        self.redraw()

    def on_run_shown(self, message: RunShown) -> None:
        self.panes.conversation.begin(message.view)
        self.redraw()

    def on_run_paused(self) -> None:
        if not (self.ask_box.is_in_use and self.ask_box.text):
            self.panes.turn_to(self.panes.trace, focus=self.ask_box.is_in_use)
        self.redraw()

    def on_conversation_line_added(self, message: ConversationLineAdded) -> None:
        self.panes.conversation.note(text(message.text, TONES[message.tone]))
        if message.tone == "bad":
            self.panes.turn_to(self.panes.conversation, focus=False)

    def on_status_flashed(self, message: StatusFlashed) -> None:
        self._flash(message.text)

    def on_progress_reported(self, message: ProgressReported) -> None:
        self.panes.conversation.show_progress(message.progress)

    def on_entry_box_submitted(self, message: EntryBox.Submitted) -> None:
        self._flash("")
        self.attempt(lambda p: questions.ask(message.text, p.state, p.jobs, p.panes, p.ask_box))

    def on_text_area_changed(self, message: TextArea.Changed) -> None:
        if message.text_area is self.ask_box and not self.jobs.is_busy:
            self.warm_up.typed(self.ask_box.text)

    def on_ask_box_suggestions_changed(self) -> None:
        self.redraw_lines()

    def on_resize(self) -> None:
        self.redraw_lines()

    def on_trace_pane_step_chosen(self, message: TracePane.StepChosen) -> None:
        if self.runs.view:
            self.runs.view.go_to(message.index)
            self.redraw()

    def on_schema_pane_entry_highlighted(self, message: SchemaPane.EntryHighlighted) -> None:
        workspace = self._shown_workspace
        self.panes.column.show(message.entry, workspace.source if workspace else None)

    def on_schema_pane_entry_selected(self, message: SchemaPane.EntrySelected) -> None:
        if isinstance(message.entry, Fact) or message.entry[1]:
            self.panes.turn_to(self.panes.column)
        else:
            table = message.entry[0]
            self.attempt(lambda p: questions.preview(table, p.state, p.jobs, p.panes))
