"""Open a past run, and take up its conversation."""

from textual.app import App

from nl2sql.settings import Settings
from nl2sql.trace.events import Event
from nl2sql.trace.files import TraceError, read_trace, started, trace_path
from nl2sql.ui.dialogs.past_runs import PastRuns
from nl2sql.ui.jobs import Jobs
from nl2sql.ui.messages import Notifier
from nl2sql.ui.panes.ask_box import AskBox
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.state import AppState, load_libraries

_RUNS_SHOWN = 10


async def past_runs(
    app: App[None], state: AppState, jobs: Jobs, panes: Panes, notify: Notifier
) -> None:
    """Let the user pick a past run, and show it."""
    jobs.require_idle()
    if path := await app.push_screen_wait(PastRuns(state.settings.folders.traces)):
        await load_libraries()
        state.runs.show(read_trace(path))
        panes.turn_to(panes.trace)
        notify.flash("R resumes this run's conversation.")


def resume_conversation(
    state: AppState, jobs: Jobs, panes: Panes, ask_box: AskBox, notify: Notifier
) -> None:
    """Show the runs that led to the one on the screen, and have the next question follow it."""
    runs = [state.runs.require_view().events]

    async def work() -> None:
        await state.open(started(runs[0]).source_names)
        while len(runs) < _RUNS_SHOWN and (before := _before(state.settings, runs[0])):
            runs.insert(0, before)
        panes.conversation.start_over(is_demo=False)
        for events in runs:
            state.runs.show(events)
        state.runs.follow_up(runs[-1])
        panes.turn_to(panes.conversation, focus=False)
        ask_box.take_focus()
        notify.flash("Resumed. Your next question follows this one.")

    jobs.start(work)


def _before(settings: Settings, events: list[Event]) -> list[Event] | None:
    folder, run_id = settings.folders.traces, started(events).thread.run_id
    try:
        return read_trace(trace_path(folder, run_id)) if run_id else None
    except TraceError:  # It has been pruned.
        return None
