"""The three things that a run can do outside itself: call a model, call a tool, check a query."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel

from nl2sql.agent.own_sql import check_own_sql, check_with_consent
from nl2sql.agent.prompts import messages
from nl2sql.agent.replies.thinking import without_thinking
from nl2sql.agent.runtime.retry import Patience
from nl2sql.agent.runtime.run import Run
from nl2sql.agent.tools import run_tool
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.staleness import without_remark
from nl2sql.checks.checked import Checked
from nl2sql.checks.execution import check_query
from nl2sql.checks.subject import QuestionContext
from nl2sql.checks.verdict import Doubt, Layer, Outcome, Verdict
from nl2sql.checks.vote import digest
from nl2sql.models.chat import ChatModel, ChatRequest, Message, ModelBusy, Reply, Sampling, ToolCall
from nl2sql.sources.query_error import EXPENSIVE
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.source import Connection, Source
from nl2sql.trace.answer import Answer, Decomposition, Turn
from nl2sql.trace.events import (
    KEPT_ROWS,
    CheckFinished,
    CheckRequested,
    Grounded,
    ModelReplied,
    ModelRequested,
    Purpose,
    RowSample,
    ToolRequested,
    ToolReturned,
    VerdictGiven,
)

_REPEATED = "You already made this call, and its result is above. Use it, or write the SQL."


@dataclass(frozen=True)
class Candidate:
    """A query that has been through the execution checks."""

    number: int
    sql: str
    verdicts: list[Verdict]
    rows: RowSample | None  # None when it did not run
    edited: bool = False
    attempt: int = 0
    decline: Answer | None = None  # the reason that the model gave in place of a query

    @property
    def is_expensive(self) -> bool:
        return any(verdict.rule == EXPENSIVE for verdict in self.verdicts)

    @property
    def doubts(self) -> list[Doubt]:
        return [
            Doubt(rule=v.rule, message=v.message) for v in self.verdicts if v.outcome == "doubt"
        ]


class Actions:
    def __init__(
        self, run: Run, source: Source, catalog: Catalog, fallback: ChatModel | None = None
    ) -> None:
        self.run = run
        self._patience = Patience(run, fallback)
        self.catalog = catalog
        self.question = run.start.question
        self.options = run.start.options
        self.source = source
        self.grounded = Grounded(hints=[])
        self.assumptions: list[str] = []  # made since the grounding
        self.plan: Decomposition | None = None
        self._calls: list[ToolCall] = []
        self._checked: dict[str, CheckFinished] = {}
        self._results: dict[str, QueryResult] = {}

    def adopt(self, grounded: Grounded) -> None:
        self.grounded, self.question = grounded, grounded.question or self.question
        self.run.emit(grounded)

    @property
    def earlier(self) -> list[Turn]:
        """The answers that the question builds on."""
        thread = self.run.start.thread
        return thread.earlier if self.grounded.follows or thread.is_follow_up else []

    async def call_model(
        self,
        model: ChatModel,
        purpose: Purpose,
        candidate: int,
        turns: Sequence[Message],
        sampling: Sampling,
        shape: type[BaseModel] | None = None,
        without_tools: bool = False,
    ) -> Reply:
        """Thinking and `shape` are asked for only where the model has them."""

        async def send(model: ChatModel) -> ModelReplied:
            has_tools = bool(self.run.start.prefix(model.info.name).tools) and not without_tools
            schema = shape.model_json_schema() if shape and model.info.structured_output else None
            seed = self.options.seed
            adapted = {
                "think": sampling.think and model.info.thinking,
                "reply_schema": schema,
                "seed": None if seed is None else seed + candidate,
            }
            action = ModelRequested(
                model=model.info.name,
                purpose=purpose,
                candidate=candidate,
                messages=tuple(turns) if has_tools else messages.as_text_turns(turns),
                sampling=sampling.model_copy(update=adapted),
                without_tools=without_tools,
            )
            return (await self.run.perform(action, partial(self._chat, model)))[1]

        tell = partial(self.judge, candidate, "execution", "skipped")
        return await self._patience.reply(model, send, tell)

    async def _chat(self, model: ChatModel, action: ModelRequested) -> ModelReplied:
        prefix = self.run.start.prefix(model.info.name)
        request = ChatRequest(
            messages=(prefix.system, *prefix.worked, *action.messages),
            tools=() if action.without_tools else prefix.tools,
            sampling=action.sampling,
            context_tokens=prefix.context_tokens,
        )
        try:
            return ModelReplied(reply=without_thinking(await model.chat(request, self.run.tell)))
        except ModelBusy as busy:
            return ModelReplied(reply=Reply(), busy=str(busy), retry_after=busy.retry_after)

    async def call_tool(self, candidate: int, round: int, call: ToolCall) -> tuple[ToolCall, str]:
        """The call as it was made, which a fork may have edited, and its observation."""

        async def observe(action: ToolRequested) -> ToolReturned:
            if action.call in self._calls:
                return ToolReturned(observation=_REPEATED, ok=False)
            text, ok = await self.source.use(lambda c: run_tool(c, self.catalog, action.call))
            return ToolReturned(observation=text, ok=ok)

        proposed = ToolRequested(candidate=candidate, round=round, call=call)
        action, outcome = await self.run.perform(proposed, observe)
        self._calls.append(action.call)
        return action.call, outcome.observation

    async def check(
        self, candidate: int, attempt: int, sql: str, edited: bool = False
    ) -> Candidate:
        proposed = CheckRequested(candidate=candidate, attempt=attempt, sql=sql, edited=edited)
        action, outcome = await self.run.perform(proposed, self._check)
        return Candidate(
            candidate, outcome.sql, outcome.verdicts, outcome.rows, action.edited, attempt
        )

    async def _check(self, action: CheckRequested) -> CheckFinished:
        # Candidates often repeat one another, and a slow query should cost its time once.
        if action.sql in self._checked and not action.edited:
            return self._checked[action.sql]

        checked = await self._checked_now(action)
        rows = (
            await asyncio.to_thread(_sample, checked.result, checked.sql)
            if checked.result
            else None
        )
        if checked.result:
            self._results[checked.sql] = checked.result
        outcome = CheckFinished(sql=checked.sql, verdicts=checked.verdicts, rows=rows)
        return self._checked.setdefault(action.sql, outcome) if not action.edited else outcome

    async def _checked_now(self, action: CheckRequested) -> Checked:
        if action.edited:
            return await check_own_sql(self.source, action.sql, self.run.confirm, self.catalog)
        check = partial(
            check_query,
            catalog=self.catalog,
            question=self._spelt_out,
            sql=action.sql,
            mends=self.options.mends,
            doubts=self.options.doubts,
            context=QuestionContext(
                self.grounded.periods, "".join(t.sql for t in self.earlier[-1:])
            ),
        )
        if self._results:  # With rows in hand, an expensive query is not worth anyone's time.
            return await self.source.use(check)
        return await check_with_consent(self.source, check, self.run.confirm)

    @property
    def _spelt_out(self) -> str:
        """The question with its terms' meanings, so that the checks hold a query to those."""
        question = self.question
        for phrase, meaning in self.grounded.terms.items():
            question = question.replace(phrase, without_remark(meaning))
        return question

    async def all_rows(self, sql: str, sample: RowSample) -> QueryResult:
        """A replayed result is run again only where its event did not keep every row."""
        if sql not in self._results:
            if sample.count == len(sample.rows):
                return sample.as_result()

            def again(connection: Connection) -> QueryResult:
                connection.allowed = sql  # It was allowed when it first ran.
                return connection.run(sql)

            self._results[sql] = await self.source.use(again)
        return self._results[sql]

    def judge(
        self, candidate: int, layer: Layer, outcome: Outcome, rule: str, message: str
    ) -> Verdict:
        verdict = Verdict(layer=layer, outcome=outcome, rule=rule, message=message)
        self.run.emit(VerdictGiven(candidate=candidate, verdict=verdict))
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
