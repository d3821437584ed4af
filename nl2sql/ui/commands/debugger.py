"""Pause a run, and step forward and back through it."""

from collections.abc import Callable

from textual.app import App

from nl2sql.agent.runtime.debugger import Breakpoint
from nl2sql.errors import UsageError
from nl2sql.trace.steps import Step
from nl2sql.ui.dialogs.menu import pick
from nl2sql.ui.messages import Notifier
from nl2sql.ui.run_tracker import RunTracker

_BREAKPOINTS: dict[Breakpoint, str] = {
    "model": "before each model call",
    "tool": "before each tool call",
    "sql": "before each query is checked and run",
    "failure": "after a failed verdict",
}


def step(runs: RunTracker) -> None:
    """Go forward through what is recorded, and then let the live run take one more action."""
    view, run = runs.require_view(), runs.live
    if run and view.is_at_end:
        run.debugger.step()
    else:
        forward(runs)


def resume(runs: RunTracker) -> None:
    """Go to the end of what is recorded, and let the live run go on."""
    view = runs.require_view()
    view.go_to(len(view.steps))
    if runs.live:
        runs.live.debugger.resume()


def pause(runs: RunTracker, notify: Notifier) -> None:
    if runs.live is None:
        raise UsageError("Nothing is running. Ctrl+T pauses the next run from its start.")
    runs.live.debugger.pause()
    if not runs.live.debugger.is_paused:
        notify.flash("Pausing before the next action.")


def back(runs: RunTracker) -> None:
    view = runs.require_view()
    view.go_to(view.cursor - 1)


def forward(runs: RunTracker) -> None:
    view = runs.require_view()
    view.go_to(view.cursor + 1)


def previous_candidate(runs: RunTracker) -> None:
    _seek(runs, "candidate", lambda step: step.kind == "sql", backwards=True)


def next_candidate(runs: RunTracker) -> None:
    _seek(runs, "candidate", lambda step: step.kind == "sql")


def next_failure(runs: RunTracker) -> None:
    _seek(runs, "failure", _went_wrong)


def _went_wrong(step: Step) -> bool:
    is_doubt = step.verdict is not None and step.verdict.outcome == "doubt"
    return step.kind != "end" and (step.tone == "bad" or is_doubt)


def _seek(
    runs: RunTracker, what: str, wanted: Callable[[Step], bool], backwards: bool = False
) -> None:
    if not runs.require_view().seek(wanted, backwards):
        raise UsageError(f"This run has no {what}.")


async def choose_breakpoint(app: App[None], runs: RunTracker) -> None:
    """Set or clear a breakpoint that the user picks."""
    points = runs.breakpoints
    labels = [f"[{'x' if kind in points else ' '}] {when}" for kind, when in _BREAKPOINTS.items()]
    picked = await pick(app, "Breakpoints", "Pause a run:", labels)
    if picked is not None:
        runs.toggle_breakpoint(list(_BREAKPOINTS)[picked])
