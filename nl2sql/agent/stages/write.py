"""Write: the model calls tools while rounds are left (ReAct), and then writes SQL or declines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from nl2sql.agent.prompts import messages, templates
from nl2sql.agent.replies.parts import find_decline, first_valid
from nl2sql.agent.replies.sql_text import find_sql
from nl2sql.agent.replies.tool_calls import text_tool_calls
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.state import RunState
from nl2sql.agent.stages.ground import Grounder
from nl2sql.agent.tools import TOOL_SPECS
from nl2sql.models.chat import ChatModel, Message, Reply, Sampling, ToolCall
from nl2sql.models.provider import Models
from nl2sql.trace.answer import Answer, Decomposition
from nl2sql.trace.events import Planned
from nl2sql.trace.purposes import Purpose

_REPLY_TOKENS = 700
_PLAN_TOKENS = 300
_THINKING_TOKENS = 2000
_THINKING_TEMPERATURE = 0.6  # at least. Colder thinking goes round in circles.
_THINKING_RECALLED = 1500  # characters of unfinished thinking that are shown back to the model


# A reply's shape has no docstring, since that would be sent to the model's server.
class Query(BaseModel):  # noqa: D101
    sql: str


@dataclass(frozen=True)
class Method:
    """A method is one way to prompt for a candidate.

    Methods differ in their prompts, since samples that differ only in temperature repeat mistakes.
    """

    temperature: float
    think: bool = False
    plan: bool = False
    examples: bool = False  # whether it is shown the nearest patterns
    columns: bool = False  # whether it is shown the columns that the question names

    @property
    def direct(self) -> "Method":
        """Return the same method with no thinking and no plan."""
        return replace(self, think=False, plan=False)


_PLAIN = Method(temperature=0)


@dataclass(frozen=True)
class Draft:
    """A draft is what a reply held, before any check: a query, a decline, or neither."""

    sql: str | None
    decline: Answer | None
    text: str


class Writer:
    """The writer asks for every query of a run. What its tool rounds find serves all candidates."""

    def __init__(
        self, state: RunState, actions: Actions, models: Models, grounder: Grounder
    ) -> None:
        self.grounder = grounder
        self._plans: dict[int, list[Message]] = {}  # by candidate
        self._tool_turns: list[Message] = []
        self._state = state
        self._actions = actions
        self._models = models
        self._rounds = 0
        self._is_exploring = True  # until the model first stops calling tools

    def turns(self, method: Method = _PLAIN) -> list[Message]:
        """Return the question and the tool rounds, which every later turn follows."""
        state = self._state
        question = messages.question_turn(
            state.question, state.grounded, method.columns, method.examples
        )
        return [*messages.answered_turns(state.earlier), question, *self._tool_turns]

    async def draft(
        self, candidate: int, method: Method, purpose: Purpose, tail: Sequence[Message] = ()
    ) -> Draft:
        """Ask for a query. `tail` holds this candidate's failed queries and their errors."""
        main, react = self._models.main, self._models.react
        if method.plan:
            tail = [*await self._planned(candidate, method), *tail]
        while self._has_rounds and (self._is_exploring or react is main):
            reply = await self._ask(react, purpose, candidate, tail, method)
            if calls := self._calls_in(reply):
                await self._run_round(candidate, calls)
                continue
            self._is_exploring = False
            if react is main:
                return await self._draft_or_insist(reply, candidate, method, tail)
        if self._rounds and not tail:
            return await self._insist(candidate, method, tail, self._answer_now)
        reply = await self._ask(main, purpose, candidate, tail, method)
        return await self._draft_or_insist(reply, candidate, method, tail)

    async def _planned(self, candidate: int, method: Method) -> list[Message]:
        """Return the turns in which the candidate's plan is made and its SQL asked for."""
        if candidate not in self._plans:
            state, actions, asked = self._state, self._actions, messages.user(templates.PLAN)
            main = self._models.main
            reply = await self._ask(main, "plan", candidate, [asked], method, Decomposition)
            self._plans[candidate] = []
            if plan := first_valid(reply.text, Decomposition):
                state.plan = plan
                actions.emit(Planned(candidate=candidate, plan=plan))
                said = Message(role="assistant", content=reply.text)
                ask_for_sql = messages.user(templates.COMPILE.format(question=state.question))
                self._plans[candidate] = [asked, said, ask_for_sql]
            else:
                message = "The model's plan could not be read, so the SQL is written without one."
                actions.judge(candidate, "meaning", "skipped", "plan", message)
        return self._plans[candidate]

    @property
    def _has_rounds(self) -> bool:
        return self._rounds < self._state.options.tool_rounds

    @property
    def _answer_now(self) -> str:
        return templates.ANSWER_NOW.format(question=self._state.question)

    async def _run_round(self, candidate: int, calls: Sequence[ToolCall]) -> None:
        self._rounds += 1
        made = [await self._actions.call_tool(candidate, self._rounds, call) for call in calls]
        self._tool_turns.append(
            Message(role="assistant", tool_calls=tuple(call for call, _ in made))
        )
        self._tool_turns += [
            Message(role="tool", tool_name=call.name or "the call", content=observation)
            for call, observation in made
        ]

    async def _draft_or_insist(
        self, reply: Reply, candidate: int, method: Method, tail: Sequence[Message]
    ) -> Draft:
        """Return a reply's draft, asking again if the model only thought or called a tool."""
        draft = self._draft_of(reply)
        if draft.sql or draft.decline:
            return draft
        if self._calls_in(reply):
            return await self._insist(candidate, method.direct, tail, self._answer_now)
        if reply.thinking and not reply.text:
            demand = templates.STOP_THINKING.format(thinking=reply.thinking[-_THINKING_RECALLED:])
            return await self._insist(candidate, method.direct, tail, demand)
        return draft

    async def _insist(
        self, candidate: int, method: Method, tail: Sequence[Message], demand: str
    ) -> Draft:
        """Ask for the SQL in a way that leaves the model nothing else to reply.

        The tools stay in the prefix, for the server's cache, unless it calls one even now.
        """
        main, tail = self._models.main, [*tail, messages.user(demand)]
        shape = None if method.think and main.info.thinking else Query
        reply = await self._ask(main, "answer", candidate, tail, method, shape)
        draft = self._draft_of(reply)
        if not draft.sql and not draft.decline and (self._calls_in(reply) or not reply.text):
            reply = await self._ask(main, "answer", candidate, tail, method.direct, Query, True)
            return self._draft_of(reply)
        return draft

    async def _ask(
        self,
        model: ChatModel,
        purpose: Purpose,
        candidate: int,
        tail: Sequence[Message],
        method: Method,
        shape: type[BaseModel] | None = None,
        without_tools: bool = False,
    ) -> Reply:
        thinks = method.think and model.info.thinking
        tokens = _PLAN_TOKENS if purpose == "plan" else _REPLY_TOKENS
        sampling = Sampling(
            temperature=max(method.temperature, _THINKING_TEMPERATURE if thinks else 0),
            max_tokens=tokens + (_THINKING_TOKENS if thinks else 0),
            think=thinks,
        )
        turns = [*self.turns(method), *tail]
        return await self._actions.call_model(
            model, purpose, candidate, turns, sampling, shape, without_tools
        )

    def _calls_in(self, reply: Reply) -> list[ToolCall]:
        return list(reply.tool_calls) or text_tool_calls(reply.text, list(TOOL_SPECS.values()))

    def _draft_of(self, reply: Reply) -> Draft:
        dialect, calls = self._state.catalog.dialect, self._calls_in(reply)
        # With no round left to run it in, a query that the model wanted to try is its answer.
        tried = [str(call.arguments.get("sql", "")) for call in calls if call.name == "run_query"]
        written = reply.text if not calls or "```sql" in reply.text else "".join(tried[-1:])
        sql = find_sql(written, dialect)
        if sql and reply.cut_short and reply.text.rstrip().endswith(sql):
            sql = None  # The start of a query may run, and answer a different question.
        decline = None if sql else find_decline(reply.text, self._state.question)
        return Draft(sql, decline, reply.text)
