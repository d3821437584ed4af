"""Take a run's actions: call a model, call a tool, expand a flat query, and check a query."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from pydantic import BaseModel

from nl2sql.agent.own_sql import check_own_sql, check_with_consent
from nl2sql.agent.prompts import messages
from nl2sql.agent.replies.parts import without_thinking
from nl2sql.agent.runtime.retry import BusyRetry
from nl2sql.agent.runtime.run import Run
from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.agent.tools import run_tool
from nl2sql.catalog.knowledge.meanings import without_remark
from nl2sql.checks.checked import Checked
from nl2sql.checks.execution import check_query
from nl2sql.checks.same_rows import digest
from nl2sql.checks.subject import QuestionContext
from nl2sql.checks.verdict import Layer, Outcome, Verdict
from nl2sql.models.chat import ChatModel, ChatRequest, Message, ModelBusy, Reply, Sampling, ToolCall
from nl2sql.semantics.compiler.expand import expand
from nl2sql.semantics.things import NotExpressibleError
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.source import Source
from nl2sql.trace.events import (
    KEPT_ROWS,
    CheckFinished,
    CheckRequested,
    Event,
    ExpandFinished,
    ExpandRequested,
    ModelReplied,
    ModelRequested,
    RowSample,
    ToolRequested,
    ToolReturned,
    VerdictGiven,
)
from nl2sql.trace.live import Notice, RowsFetched
from nl2sql.trace.purposes import Purpose

_REPEATED = "You already made this call, and its result is above. Use it, or write the SQL."
Shape = type[BaseModel] | dict[str, Any]  # the form of a reply, or its JSON schema


class Actions:
    """The stages reach models and run their queries through this, so a run can pause or replay.

    It remembers only what saves repeating an action: the queries checked, and their rows.
    """

    def __init__(
        self, run: Run, state: RunState, source: Source, fallback: ChatModel | None = None
    ) -> None:
        self._run = run
        self._state = state
        self._source = source
        self._retry = BusyRetry(run, fallback)
        self._checked: dict[str, CheckFinished] = {}
        self._results: dict[str, QueryResult] = {}

    async def call_model(
        self,
        model: ChatModel,
        purpose: Purpose,
        candidate: int,
        turns: Sequence[Message],
        sampling: Sampling,
        shape: Shape | None = None,
        without_tools: bool = False,
        flat: bool = False,
    ) -> Reply:
        """Return a model's reply. Thinking and `shape` are asked for only if it supports them."""

        async def send(model: ChatModel) -> ModelReplied:
            prefix = self._run.start.prefix(model.info.name, flat=flat)
            has_tools = bool(prefix.tools) and not without_tools
            schema = shape.model_json_schema() if isinstance(shape, type) else shape
            seed = self._state.options.seed
            adapted = {
                "think": sampling.think and model.info.thinking,
                "reply_schema": schema if model.info.structured_output else None,
                "seed": None if seed is None else seed + candidate,
            }
            action = ModelRequested(
                model=model.info.name,
                purpose=purpose,
                candidate=candidate,
                messages=tuple(turns) if has_tools else messages.as_text_turns(turns),
                sampling=sampling.model_copy(update=adapted),
                without_tools=without_tools,
                flat=flat,
            )
            _, replied = await self._run.perform(action, partial(self._chat, model))
            if action.model == self._run.start.model_name:
                self._state.rate = max(self._state.rate, replied.reply.tokens_per_second)
            return replied

        return await self._retry.reply(model, send, candidate)

    async def _chat(self, model: ChatModel, action: ModelRequested) -> ModelReplied:
        prefix = self._run.start.prefix(model.info.name, flat=action.flat)
        request = ChatRequest(
            messages=(prefix.system, *prefix.worked, *action.messages),
            tools=() if action.without_tools else prefix.tools,
            sampling=action.sampling,
            context_tokens=prefix.context_tokens,
            prefix_messages=1 + len(prefix.worked),
        )
        try:
            return ModelReplied(reply=without_thinking(await model.chat(request, self._run.tell)))
        except ModelBusy as busy:
            return ModelReplied(reply=Reply(), busy=str(busy), retry_after=busy.retry_after)

    async def call_tool(
        self, candidate: int, round: int, call: ToolCall, seen: Sequence[ToolCall], by_check: bool
    ) -> tuple[ToolCall, str]:
        """Call a tool, and return the call (which a fork may have edited) and its observation.

        `seen` holds the calls whose results the model has before it already.
        """

        async def observe(action: ToolRequested) -> ToolReturned:
            if action.call in seen:
                return ToolReturned(observation=_REPEATED, ok=False)
            text, ok = await self._source.use(
                lambda c: run_tool(c, self._state.catalog, action.call)
            )
            return ToolReturned(observation=text, ok=ok)

        proposed = ToolRequested(candidate=candidate, round=round, call=call, by_check=by_check)
        action, returned = await self._run.perform(proposed, observe)
        return action.call, returned.observation

    @property
    def may_look(self) -> bool:
        """Return whether a look may come next. A fork follows a run that went on without one."""
        recorded = self._run.replay.upcoming
        is_other = isinstance(recorded, ModelRequested) and recorded.purpose != "look"
        return self._state.options.tool_rounds > 0 and not is_other

    async def expand(
        self, candidate: int, attempt: int, sql: str, as_written: bool = False
    ) -> tuple[ExpandRequested, ExpandFinished]:
        """Compile a flat query, and return it (as a fork may have edited it) with the outcome.

        With `as_written` the query is our own. The question's words bear neither on that, nor on
        one that the user edited.
        """

        async def compiled(action: ExpandRequested) -> ExpandFinished:
            view = self._state.flat_view
            question = "" if as_written or action.edited else self._state.question
            try:
                expansion = await asyncio.to_thread(expand, action.sql, view, question)
            except NotExpressibleError as error:
                return ExpandFinished(candidate=candidate, error=str(error))
            except Exception as error:  # A fault of ours must not keep it from the real tables.
                fault = f"The compiler hit a fault of its own ({type(error).__name__})."
                return ExpandFinished(candidate=candidate, error=fault)
            return ExpandFinished(candidate=candidate, **asdict(expansion))

        proposed = ExpandRequested(candidate=candidate, attempt=attempt, sql=sql)
        return await self._run.perform(proposed, compiled)

    async def check(
        self, candidate: int, attempt: int, sql: str, edited: bool = False, compiled: bool = False
    ) -> Candidate:
        """Check and run a query. With `edited` it is the user's own, and runs as written."""
        proposed = CheckRequested(candidate=candidate, attempt=attempt, sql=sql, edited=edited)
        action, finished = await self._run.perform(proposed, partial(self._check, compiled))
        facts = finished.sql, finished.verdicts, finished.rows, action.edited, attempt
        return Candidate(candidate, *facts, data_notes=finished.data_notes, misfit=finished.misfit)

    async def run(self, candidate: int, sql: str, edited: bool = False) -> Candidate:
        """Guard and run a query of our own, which needs no mends and no doubts."""

        async def ran(action: CheckRequested) -> CheckFinished:
            return await self._check(True, action.model_copy(update={"edited": True}))

        proposed = CheckRequested(candidate=candidate, attempt=0, sql=sql, edited=edited)
        action, finished = await self._run.perform(proposed, ran)
        return Candidate(candidate, finished.sql, finished.verdicts, finished.rows, action.edited)

    async def _check(self, compiled: bool, action: CheckRequested) -> CheckFinished:
        # Candidates often repeat one another, and a slow query should cost its time once.
        if action.sql in self._checked and not action.edited:
            return self._checked[action.sql]

        checked = await self._checked_now(action, compiled)
        rows = (
            await asyncio.to_thread(_sample, checked.result, checked.sql)
            if checked.result
            else None
        )
        if checked.result:
            self._results[checked.sql] = checked.result
        finished = CheckFinished(
            sql=checked.sql,
            verdicts=checked.verdicts,
            rows=rows,
            data_notes=[*checked.data_notes],
            misfit=checked.misfit,
        )
        return finished if action.edited else self._checked.setdefault(action.sql, finished)

    async def _checked_now(self, action: CheckRequested, compiled: bool) -> Checked:
        if action.edited:
            return await check_own_sql(
                self._source, action.sql, self._run.confirm, self._state.catalog
            )
        check = partial(
            check_query,
            catalog=self._state.catalog,
            question=self._state.question,
            sql=action.sql,
            mends=self._state.options.mends,
            doubts=self._state.options.doubts,
            context=QuestionContext(
                self._state.grounded.periods,
                "".join(t.sql for t in self._state.earlier[-1:]),
                compiled,
                {phrase: without_remark(it) for phrase, it in self._state.grounded.terms.items()},
            ),
        )
        if self._results:  # With rows in hand, an expensive query is not worth anyone's time.
            return await self._source.use(check)
        return await check_with_consent(self._source, check, self._run.confirm)

    async def all_rows(self, sql: str, sample: RowSample) -> QueryResult:
        """Return a query's whole result. A replayed one runs again only if its event was cut."""
        if sql not in self._results:
            if sample.count == len(sample.rows):
                return sample.as_result()
            # It was allowed when it first ran, whatever it costs.
            self._results[sql] = await self._source.use(lambda c: c.run(sql), allowed=sql)
        return self._results[sql]

    def emit(self, event: Event) -> None:
        """Add an event that is no action to the run's trace."""
        self._run.emit(event)

    def tell(self, update: Notice | RowsFetched) -> None:
        """Tell those who watch the run something that its trace does not keep."""
        self._run.tell(update)

    def judge(
        self, candidate: int, layer: Layer, outcome: Outcome, rule: str, message: str
    ) -> Verdict:
        """Record and return a verdict that does not come from running a query."""
        verdict = Verdict(layer=layer, outcome=outcome, rule=rule, message=message)
        self._run.emit(VerdictGiven(candidate=candidate, verdict=verdict))
        return verdict


def _sample(result: QueryResult, sql: str) -> RowSample:
    return RowSample(
        columns=result.columns,
        kinds=result.kinds,
        rows=result.rows[:KEPT_ROWS],
        count=len(result.rows),
        truncated=result.truncated,
        digest=digest(result, sql),
    )
