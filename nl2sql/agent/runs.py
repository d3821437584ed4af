"""Make each kind of run on a workspace. A run does nothing until it is executed."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from nl2sql.agent.conversation import Request
from nl2sql.agent.efforts import run_options
from nl2sql.agent.prompts.prefix import PrefixBuilder
from nl2sql.agent.question import checked_question
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.replay import Replay
from nl2sql.agent.runtime.run import Run
from nl2sql.agent.runtime.state import RunState
from nl2sql.agent.stages.flow import (
    answer_question,
    answer_with_saved,
    answer_with_sql,
    vote_on_recorded,
)
from nl2sql.agent.stages.ground import Grounder
from nl2sql.agent.stages.why import explain_change
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.knowledge.entries import Term, terms_in
from nl2sql.errors import SourceError
from nl2sql.models.provider import Models
from nl2sql.parameters.swapping import SavedQuery
from nl2sql.semantics.definitions import bind_definitions
from nl2sql.settings import Effort
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import (
    Action,
    Event,
    Grounded,
    ModelRequested,
    Parent,
    RunOptions,
    RunStarted,
    Thread,
)
from nl2sql.trace.files import new_run_id, started, trace_path


def question_run(
    workspace: Workspace,
    request: Request | str,
    models: Models,
    effort: Effort,
    today: date | None = None,
    pipeline: bool = False,
) -> Run:
    """Return a run that puts a question to the models."""
    request = Request(checked_question(request)) if isinstance(request, str) else request
    switches = {"assume": request.assume, "pipeline": pipeline}
    settings = workspace.settings.model_copy(update={k: on for k, on in switches.items() if on})
    if not settings.history:
        request = replace(request, thread=request.thread.model_copy(update={"earlier": []}))
    options = run_options(settings, effort)
    return _with_models(workspace, request, models, options, today or date.today())


def forked_run(
    workspace: Workspace, events: list[Event], edit: Action | str, models: Models
) -> Run:
    """Return a run that repeats `events` up to the edited action, or asks an edited question."""
    origin = started(events)
    parent = Parent(run_id=origin.run_id, seq=0 if isinstance(edit, str) else edit.seq)
    if isinstance(edit, str):
        thread = Thread(run_id=origin.thread.run_id, earlier=origin.thread.earlier)
        request = Request(checked_question(edit), origin.conversation_id, thread)
        return _with_models(workspace, request, models, origin.options, origin.today, parent=parent)
    before = events[: edit.seq]
    calls = {(e.model, e.replayed, e.flat) for e in before if isinstance(e, ModelRequested)}
    return _with_models(
        workspace,
        Request(origin.question, origin.conversation_id, origin.thread),
        models,
        origin.options,
        origin.today,
        Replay(before, edit),
        parent=parent,
        replayed_prefixes=[origin.prefix(*call) for call in sorted(calls)],
    )


def sql_run(
    workspace: Workspace,
    sql: str,
    request: Request | str,
    parent: Parent | None = None,
) -> Run:
    """Return a run of the user's own SQL, under the question or title that `request` gives."""
    request = Request(request) if isinstance(request, str) else request
    start = _start(workspace, request, today=date.today(), parent=parent)
    return _without_models(workspace, start, partial(answer_with_sql, sql=sql))


def saved_run(workspace: Workspace, saved: SavedQuery, request: Request) -> Run:
    """Return a run of the SQL that the user saved for a question."""
    start = _start(workspace, request, today=date.today())
    return _without_models(workspace, start, partial(answer_with_saved, saved=saved))


def analysis_run(workspace: Workspace, question: str, terms: Sequence[Term], today: date) -> Run:
    """Return a run that works out why a figure changed, with these terms alone and no trace."""
    start = _start(workspace, Request(question), today=today)

    async def flow(run: Run) -> Answer:
        await workspace.indexed()  # The question may name stored values.
        catalog = workspace.catalog
        state = RunState(start, catalog, bind_definitions(terms, catalog).bound)
        meanings = {phrase: term.meaning for phrase, term in terms_in(question, terms)}
        state.grounded = Grounded(hints=[], terms=meanings)
        answer = await explain_change(state, Actions(run, state, workspace.source))
        return answer or Answer.failed(question, "It does not ask why a figure changed.")

    return Run(start, flow, None)


def recorded_run(workspace: Workspace, request: Request, replies: Sequence[str]) -> Run:
    """Return a run in which recorded SQL stands in for the model."""
    options = run_options(workspace.settings, Effort.THOROUGH)
    start = _start(workspace, request, today=date.today(), options=options)
    return _without_models(workspace, start, partial(vote_on_recorded, replies=replies))


def _with_models(
    workspace: Workspace,
    request: Request,
    models: Models,
    options: RunOptions,
    today: date,
    replay: Replay | None = None,
    **start_fields: Any,
) -> Run:
    source, catalog = workspace.source, workspace.catalog
    if not catalog.tables:
        raise SourceError(f"{source.name} has no tables. Open another source.")
    knowledge, context = workspace.knowledge.read(), workspace.settings.context_tokens
    definitions = workspace.definitions(knowledge).bound
    builder = PrefixBuilder(catalog, workspace.notes.text, options, context)
    prefixes = builder.build(models)
    start_fields["flat_prefixes"] = builder.flat_beside(prefixes, models, definitions)
    start = _start(
        workspace, request, today=today, options=options, prefixes=prefixes, **start_fields
    )

    async def flow(run: Run) -> Answer:
        state = RunState(start, catalog, definitions)
        actions = Actions(run, state, source, models.fallback)
        grounder = Grounder(state, actions, run.replay, workspace, knowledge, models.embedder)
        return await answer_question(state, actions, models, grounder)

    return Run(start, flow, _path(workspace, start), replay)


def _without_models(
    workspace: Workspace,
    start: RunStarted,
    stages: Callable[[RunState, Actions], Awaitable[Answer]],
) -> Run:
    async def flow(run: Run) -> Answer:
        state = RunState(start, workspace.catalog, workspace.last_definitions.bound)
        return await stages(state, Actions(run, state, workspace.source))

    return Run(start, flow, _path(workspace, start))


def _start(workspace: Workspace, request: Request, **start_fields: Any) -> RunStarted:
    return RunStarted(
        run_id=new_run_id(),
        conversation_id=request.conversation_id,
        question=request.question,
        thread=request.thread,
        source=workspace.source.name,
        source_names=workspace.source.names,
        dialect=workspace.source.dialect,
        tables=workspace.catalog.tables,
        **start_fields,
    )


def _path(workspace: Workspace, start: RunStarted) -> Path:
    return trace_path(workspace.settings.folders.traces, start.run_id)
