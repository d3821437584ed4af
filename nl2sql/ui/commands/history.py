"""Take up a past conversation."""

from typing import TYPE_CHECKING

from nl2sql.trace.events import Event
from nl2sql.trace.files import TraceError, read_trace, started, trace_path
from nl2sql.ui.commands.debugger import shown_run
from nl2sql.ui.commands.sources import open_settled

if TYPE_CHECKING:
    from nl2sql.ui.main_screen import MainScreen

_RUNS_SHOWN = 10


def resume_conversation(screen: "MainScreen") -> None:
    bench, runs = screen.bench, [shown_run(screen).events]

    async def work() -> None:
        await open_settled(screen, started(runs[0]).source_names)
        while len(runs) < _RUNS_SHOWN and (before := _before(screen, runs[0])):
            runs.insert(0, before)
        screen.panes.conversation.start_over(is_demo=False)
        for events in runs:
            bench.show(events)
        bench.follow_up(runs[-1])
        screen.panes.turn_to(screen.panes.conversation, focus=False)
        screen.set_focus(screen.ask_box)
        screen.notice("Resumed. Your next question follows this one.")

    screen.start_job(work)


def _before(screen: "MainScreen", events: list[Event]) -> list[Event] | None:
    folder, run_id = screen.bench.settings.folders.traces, started(events).thread.run_id
    try:
        return read_trace(trace_path(folder, run_id)) if run_id else None
    except TraceError:  # It has been pruned.
        return None
