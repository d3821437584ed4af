"""Keep track of the run that is going, the one on the screen, and the one to follow up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from nl2sql.agent.runtime.debugger import Breakpoint, Debugger
from nl2sql.errors import UsageError
from nl2sql.settings import Settings
from nl2sql.trace.events import Event, RunStarted
from nl2sql.trace.langfuse.courier import Courier
from nl2sql.trace.live import Notice, PauseChanged, Update
from nl2sql.trace.marks import read_mark
from nl2sql.ui.messages import Notifier, RunPaused, RunShown
from nl2sql.ui.run_view import RunView

if TYPE_CHECKING:
    from nl2sql.agent.conversation import Previous, Request
    from nl2sql.agent.runtime.run import Run
    from nl2sql.agent.workspace import Workspace


class RunTracker:
    """Commands read these fields, and change them only through the methods. It draws nothing."""

    def __init__(self, settings: Settings, courier: Courier, notify: Notifier) -> None:
        self.live: Run | None = None  # while one is going
        self.view: RunView | None = None  # of the run on the screen
        self.previous: Previous | None = None  # the run that the next question follows
        self.step_mode = False
        self.breakpoints: set[Breakpoint] = set()
        self._settings = settings
        self._courier = courier
        self._notify = notify
        self._is_kept = False  # whether the live run has a trace, unlike a table's preview

    @property
    def is_paused(self) -> bool:
        return self.live is not None and self.live.debugger.is_paused

    @property
    def source_names(self) -> list[str] | None:
        """Return the source of the run on the screen, which may not be the open one."""
        return self.view.start.source_names if self.view else None

    def require_view(self) -> RunView:
        """Return the run on the screen, or refuse to go on without one."""
        if self.view is None:
            raise UsageError("There is no run yet. Ask a question, or open a past run with Ctrl+R.")
        return self.view

    def watch(self, run: "Run") -> None:
        """Show a run that is about to start, and pause it where the user has asked."""
        if run.start.prefixes:  # The user's own SQL is one action, which they have just seen.
            run.debugger = Debugger(self.step_mode, self.breakpoints)
        run.subscribe(self._apply)
        self.live, self._is_kept = run, run.path is not None

    def finish(self, run: "Run") -> None:
        """Note that the live run is over, and have the next question follow it."""
        self.live = None
        if self._is_kept:
            self.follow_up(run.events)
        self._notify.changed()

    def show(self, events: Sequence[Event], is_live: bool = False) -> RunView:
        """Put a run on the screen, in place of the one that is there."""
        if self.view:
            self.view.release_rows()
        view = self.view = RunView(events, is_live)
        self.read_mark_and_link()
        self._notify.post(RunShown(view))
        return view

    def read_mark_and_link(self) -> None:
        """Bring the mark and the Langfuse link of the run on the screen up to date."""
        if view := self.view:
            view.mark = read_mark(self._settings, view.start.run_id)
            view.link = self._courier.link(view.start.run_id)

    def follow_up(self, events: Sequence[Event]) -> None:
        """Have the next question follow this run."""
        from nl2sql.agent.conversation import Previous

        self.previous = Previous.of(events)

    def drop_question_back(self) -> None:
        """Take the user's next words as a question, and not as an answer to what was asked back."""
        if self.previous:
            self.previous = replace(self.previous, answer=None)

    def start_over(self) -> None:
        """Begin a new conversation."""
        self.view = self.previous = None

    def request_for(self, typed: str, workspace: "Workspace") -> "Request":
        """Return what the typed words ask, given the conversation so far."""
        from nl2sql.agent.conversation import Request

        last = self.previous
        return last.then(typed) if last and workspace.is_own(last) else Request(typed)

    def toggle_step_mode(self) -> None:
        self.step_mode = not self.step_mode
        if self.live:
            (self.live.debugger.pause if self.step_mode else self.live.debugger.resume)()

    def toggle_breakpoint(self, kind: Breakpoint) -> None:
        self.breakpoints ^= {kind}  # in place, since the live run's debugger shares the set

    def _apply(self, update: Update) -> None:
        if isinstance(update, Notice):
            self._notify.flash(update.message)  # The assistant also adds it to the conversation.
        elif isinstance(update, PauseChanged):
            if update.paused:
                self._notify.post(RunPaused())
        elif isinstance(update, RunStarted):
            self.show([update], is_live=True)
        elif self.view:
            self.view.apply(update)
        self._notify.changed()
