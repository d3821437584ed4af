"""Pause, step and rewind a run, and open a past one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from nl2sql.agent.runtime.debugger import Breakpoint
from nl2sql.errors import UsageError
from nl2sql.trace.files import read_trace
from nl2sql.trace.steps import Step
from nl2sql.ui.dialogs.menu import Choice
from nl2sql.ui.dialogs.past_runs import PastRuns
from nl2sql.ui.run_view import RunView

if TYPE_CHECKING:
    from nl2sql.ui.main_screen import MainScreen

_BREAKPOINTS: dict[Breakpoint, str] = {
    "model": "before each model call",
    "tool": "before each tool call",
    "sql": "before each query is checked and run",
    "failure": "after a failed verdict",
}


def shown_run(screen: "MainScreen") -> RunView:
    if screen.bench.view is None:
        raise UsageError("There is no run yet. Ask a question, or open a past run with Ctrl+R.")
    return screen.bench.view


def toggle_step_mode(screen: "MainScreen") -> None:
    bench = screen.bench
    bench.step_mode = not bench.step_mode
    if bench.run:
        (bench.run.gate.pause if bench.step_mode else bench.run.gate.resume)()


def step(screen: "MainScreen") -> None:
    """Forward through what is recorded, and then into what is not."""
    view, run = shown_run(screen), screen.bench.run
    if run and view.is_at_end:
        run.gate.step()
    else:
        forward(screen)


def resume(screen: "MainScreen") -> None:
    view = shown_run(screen)
    view.go_to(len(view.steps))
    if screen.bench.run:
        screen.bench.run.gate.resume()


def pause(screen: "MainScreen") -> None:
    if screen.bench.run is None:
        raise UsageError("Nothing is running. Ctrl+T pauses the next run from its start.")
    screen.bench.run.gate.pause()
    if not screen.bench.run.gate.is_paused:
        screen.notice("Pausing before the next action.")


def back(screen: "MainScreen") -> None:
    view = shown_run(screen)
    view.go_to(view.cursor - 1)


def forward(screen: "MainScreen") -> None:
    view = shown_run(screen)
    view.go_to(view.cursor + 1)


def previous_candidate(screen: "MainScreen") -> None:
    _seek(screen, "candidate", lambda step: step.kind == "sql", backwards=True)


def next_candidate(screen: "MainScreen") -> None:
    _seek(screen, "candidate", lambda step: step.kind == "sql")


def next_failure(screen: "MainScreen") -> None:
    _seek(screen, "failure", lambda s: s.kind != "end" and (s.tone == "bad" or s.word == "DOUBT"))


def _seek(
    screen: "MainScreen", what: str, wanted: Callable[[Step], bool], backwards: bool = False
) -> None:
    if not shown_run(screen).seek(wanted, backwards):
        raise UsageError(f"This run has no {what}.")


async def choose_breakpoint(screen: "MainScreen") -> None:
    points = screen.bench.breakpoints
    labels = [f"[{'x' if kind in points else ' '}] {when}" for kind, when in _BREAKPOINTS.items()]
    picked = await screen.app.push_screen_wait(Choice("Breakpoints", "Pause a run:", labels))
    if picked is not None:
        points ^= {list(_BREAKPOINTS)[picked]}


async def past_runs(screen: "MainScreen") -> None:
    screen.require_idle()
    bench = screen.bench
    if path := await screen.app.push_screen_wait(PastRuns(bench.settings.folders.traces)):
        await bench.load_libraries()
        bench.show(read_trace(path))
        screen.panes.turn_to(screen.panes.trace)
        screen.notice("R resumes this run's conversation.")
