"""Ask a question, preview a table, stop what is running, and start a new conversation."""

import asyncio
from collections.abc import Awaitable, Callable

from nl2sql.agent.question import checked_question
from nl2sql.errors import ModelError, Nl2sqlError, UsageError
from nl2sql.sources.schema import Table
from nl2sql.trace.answer import Answer
from nl2sql.ui.jobs import Jobs
from nl2sql.ui.messages import Notifier
from nl2sql.ui.panes.ask_box import AskBox
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.run_tracker import RunTracker
from nl2sql.ui.state import AppState

_PREVIEWED_ROWS = 200


def ask(typed: str, state: AppState, jobs: Jobs, panes: Panes, ask_box: AskBox) -> None:
    """Ask what was typed, or the suggested question whose number it is."""
    question = checked_question(typed)
    examples = {str(n): example for n, example in enumerate(panes.conversation.examples, 1)}
    question = examples.get(question, question)
    jobs.require_idle()
    ask_box.accept(question, typed)
    shown_before = state.runs.view

    async def answered() -> Answer:
        try:
            request = state.runs.request_for(question, await state.open())
            answer = await (await state.assistant()).ask(request, state.settings.effort)
            if answer.run_id is None:
                raise ModelError(answer.reason)
            return answer
        except (Nl2sqlError, asyncio.CancelledError):
            if state.runs.view is shown_before:  # Nothing ran, so it is still to be asked.
                ask_box.restore(question)
            raise

    start_answering(answered, state.runs, jobs, panes)


def start_answering(
    answered: Callable[[], Awaitable[Answer]], runs: RunTracker, jobs: Jobs, panes: Panes
) -> None:
    """Start a job in view of the conversation, and turn back to that if no rows come of it."""

    async def work() -> None:
        answer = await answered()
        if (answer.status != "answered" or not answer.sql) and not runs.step_mode:
            panes.turn_to(panes.conversation, focus=False)

    jobs.start(work)
    is_hidden = panes.is_hidden(panes.conversation)
    panes.turn_to(panes.results if is_hidden else panes.conversation, focus=False)


def preview(table: Table, state: AppState, jobs: Jobs, panes: Panes) -> None:
    """Show a table's first rows, in a run that leaves no trace."""
    sql = f"SELECT * FROM {table.sql_name} LIMIT {_PREVIEWED_ROWS}"
    names = state.runs.source_names

    async def work() -> None:
        assistant = await state.assistant_on(names)
        await assistant.run_sql(sql, f"Preview {table.full_name}", keep=False)
        if not panes.results.display:
            panes.turn_to(panes.results, focus=False)

    jobs.start(work)


def explain(runs: RunTracker, panes: Panes) -> None:
    """Unfold or fold the steps by which the answer was computed."""
    runs.require_view()
    panes.conversation.fold_or_unfold()
    if not panes.conversation.display:
        panes.turn_to(panes.conversation)


def stop(runs: RunTracker, jobs: Jobs, notify: Notifier) -> None:
    """Cancel the run, or whatever else is going on."""
    if not jobs.stop():
        raise UsageError("Nothing is running. Ctrl+Q quits.")
    if runs.live is None:
        notify.say("cancelled", "warning")
    elif runs.view:
        runs.view.go_to(len(runs.view.steps))


def start_over(state: AppState, jobs: Jobs, panes: Panes, ask_box: AskBox) -> None:
    """Begin a new conversation on the same source."""
    jobs.require_idle()
    state.runs.start_over()
    panes.conversation.start_over(is_demo=not state.names)
    panes.turn_to(panes.conversation, focus=False)
    ask_box.take_focus()
