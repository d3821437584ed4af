"""Change a step and go on from there as a new run. The original stays as it was."""

import json
from contextlib import suppress

from textual.app import App

from nl2sql.agent.question import checked_question
from nl2sql.errors import UsageError
from nl2sql.models.chat import ToolCall
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import (
    Action,
    CheckRequested,
    ExpandRequested,
    Parent,
    ResultChosen,
    ToolRequested,
)
from nl2sql.ui.commands.questions import start_answering
from nl2sql.ui.dialogs.editor import Editor
from nl2sql.ui.jobs import Jobs
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.run_tracker import RunTracker
from nl2sql.ui.run_view import RunView
from nl2sql.ui.state import AppState

_GOES_ON = "The run goes on from here as a new one. Earlier steps are replayed, with no model call."

_Editable = ToolRequested | ExpandRequested | CheckRequested


async def edit_and_fork(app: App[None], state: AppState, jobs: Jobs, panes: Panes) -> None:
    """Let the user edit the selected step, and go on from there as a new run."""
    view = state.runs.require_view()
    if not view.start.prefixes:
        return await edit_sql(app, state, jobs, panes)
    edit = await app.push_screen_wait(_editor(view))
    if edit is not None:
        await _make_way(state.runs, jobs)
        events = list(view.events)
        names = view.start.source_names

        async def forked() -> Answer:
            assistant = await state.assistant_on(names)
            return await assistant.fork(events, edit, state.settings.effort)

        start_answering(forked, state.runs, jobs, panes)
    return None


def _editor(view: RunView) -> Editor[Action | str]:
    step = view.step
    target = _editable(view)
    if isinstance(target, ToolRequested):
        call = target.call

        def read_arguments(typed: str) -> Action:
            edited = ToolCall(name=call.name, arguments=_json_object(typed))
            return target.model_copy(update={"call": edited, "edited": True})

        arguments = json.dumps(call.arguments, ensure_ascii=False)
        return Editor(f"Edit the arguments of {call.name}", _GOES_ON, arguments, read_arguments)
    if target:
        noun = "flat query" if isinstance(target, ExpandRequested) else "SQL"
        sql = step.verdict.sql if step.verdict and step.verdict.sql else target.sql
        return Editor(
            f"Edit the {noun} of candidate {target.candidate}",
            _GOES_ON,
            sql,
            lambda typed: target.model_copy(update={"sql": _some_sql(typed), "edited": True}),
        )
    asked = "It is asked as a new run, linked to this one."
    return Editor("Edit the question", asked, view.start.question, checked_question)


def _editable(view: RunView) -> _Editable | None:
    """Return the step's own action, or the one that it led to, or the query on show."""
    step = view.step
    if step.kind in ("ask", "ground"):
        return None
    if isinstance(step.event, _Editable):
        return step.event
    following = view.events[step.seq + 1 : step.seq + 2]
    if step.kind == "expand" and step.tone == "bad":
        following = view.events[step.seq - 1 : step.seq]  # There is only the flat query to edit.
    if step.kind in ("model", "expand") and following and isinstance(following[0], _Editable):
        return following[0]
    candidate = step.candidate if isinstance(step.event, ResultChosen) else view.moment.candidate
    earlier = reversed(view.events[: step.seq + 1])
    return next(
        (e for e in earlier if isinstance(e, CheckRequested) and e.candidate == candidate), None
    )


def _json_object(typed: str) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(typed, strict=False), dict):
            return arguments
    raise UsageError('The arguments must be a JSON object, such as {"term": "Lyon"}.')


def _some_sql(typed: str) -> str:
    if not typed.strip():
        raise UsageError("The SQL is empty. Write one SELECT statement.")
    return typed.strip()


async def edit_sql(app: App[None], state: AppState, jobs: Jobs, panes: Panes) -> None:
    """Let the user write SQL, starting from the query on show, and run it with no model."""
    view = state.runs.view
    current = (view and view.moment.sql) or ""
    about = "It passes the same guard, and no model is called."
    sql = await app.push_screen_wait(Editor("Run SQL", about, current, _some_sql))
    if sql is None:
        return
    await _make_way(state.runs, jobs)
    is_edit = view is not None and bool(current) and view.is_of_a_question
    parent = Parent(run_id=view.start.run_id, seq=view.step.seq) if view and is_edit else None

    async def answered() -> Answer:
        from nl2sql.agent.conversation import Previous

        title = (
            Previous.of(view.events).again() if view and is_edit else " ".join(sql.split())[:200]
        )
        assistant = await state.assistant_on(view.start.source_names if view else None)
        return await assistant.run_sql(sql, title, parent)

    start_answering(answered, state.runs, jobs, panes)


async def _make_way(runs: RunTracker, jobs: Jobs) -> None:
    """End a run that is still going, paused or not, as cancelled, so that its fork can start."""
    if runs.live:
        await jobs.stop_and_wait()
