"""Write: the model calls tools while rounds are left (ReAct), and then writes SQL or declines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from pydantic import BaseModel

from nl2sql.agent.prompts import messages, templates
from nl2sql.agent.replies.drafts import Draft, draft_of
from nl2sql.agent.replies.parts import first_valid
from nl2sql.agent.runtime.actions import Actions, Shape
from nl2sql.agent.runtime.state import RunState
from nl2sql.agent.stages.ground import Grounder
from nl2sql.agent.tools import TOOL_SPECS, call_schema, tools_for
from nl2sql.models.chat import ChatModel, Message, Reply, Sampling, ToolCall, ToolSpec
from nl2sql.models.provider import Models
from nl2sql.trace.answer import Decomposition
from nl2sql.trace.events import Planned
from nl2sql.trace.purposes import Purpose

_REPLY_TOKENS = 700
_SHORTER_REPLIES = {"plan": 300, "look": 150}  # tokens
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
    # Given only a fence, a model may fill it with an apology. Given SELECT, it cannot write WITH.
    first_word: str = "SELECT"

    @property
    def direct(self) -> "Method":
        """Return the same method with no thinking and no plan."""
        return replace(self, think=False, plan=False)


_PLAIN = Method(temperature=0)


class Writer:
    """The writer asks for every query of a run. What its tool rounds find serves all candidates."""

    def __init__(
        self, state: RunState, actions: Actions, models: Models, grounder: Grounder
    ) -> None:
        self.grounder = grounder
        self.model = models.main
        self.findings = ""  # what a look found before the first query
        self._plans: dict[int, list[Message]] = {}  # by candidate
        self._tool_turns: list[Message] = []
        self._state = state
        self._actions = actions
        self._models = models
        self._rounds = 0  # in which the model chose the calls
        self._round_numbers = count(1)
        self._is_exploring = True  # until the model first stops calling tools

    def turns(self, method: Method = _PLAIN) -> list[Message]:
        """Return the question and the tool rounds, which every later turn follows."""
        state = self._state
        question = messages.question_turn(
            state.question, state.grounded, method.columns, method.examples, self.findings
        )
        return [*messages.answered_turns(state.earlier), question, *self._tool_turns]

    async def draft(
        self,
        candidate: int,
        method: Method,
        purpose: Purpose,
        tail: Sequence[Message] = (),
        may_decline: bool = False,
    ) -> Draft:
        """Ask for a query. `tail` holds this candidate's failed queries and their errors.

        Unless it `may_decline`, the reply is started for the model where its server allows that.
        """
        main, react = self._models.main, self._models.react
        ask = partial(self._ask, purpose=purpose, candidate=candidate, prefill=not may_decline)
        if method.plan:
            tail = [*await self._planned(candidate, method), *tail]
        while self.has_rounds and (self._is_exploring or react is main):
            reply = await ask(react, tail=tail, method=method)
            if calls := self._draft_of(reply).calls:
                await self._run_round(candidate, calls)
                continue
            self._is_exploring = False
            if react is main:
                return await self._draft_or_insist(reply, candidate, method, tail)
        if self._tool_turns and not tail:
            return await self.insist(candidate, method, tail, self._answer_now)
        reply = await ask(main, tail=tail, method=method)
        return await self._draft_or_insist(reply, candidate, method, tail)

    async def pick_tool(self, candidate: int, method: Method, tail: Sequence[Message]) -> Draft:
        """Spend a round on having the model pick a tool, which `tail` ends by asking for."""
        self._rounds += 1
        shape, react = call_schema(self.tools), self._models.react
        return self._draft_of(await self._ask(react, "look", candidate, tail, method.direct, shape))

    @property
    def tools(self) -> list[ToolSpec]:
        return tools_for(self._state.start.prefixes[0].is_pruned)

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
    def has_rounds(self) -> bool:
        """Return whether the model may still choose tool calls."""
        return self._rounds < self._state.options.tool_rounds

    @property
    def _answer_now(self) -> str:
        return templates.ANSWER_NOW.format(question=self._state.question)

    async def call_tools(
        self,
        candidate: int,
        calls: Sequence[ToolCall],
        seen: Sequence[ToolCall],
        by_check: bool = False,
    ) -> list[tuple[ToolCall, str]]:
        """Make one round of calls, and return each with its observation."""
        number, made = next(self._round_numbers), []
        for call in calls:
            made.append(await self._actions.call_tool(candidate, number, call, seen, by_check))
            seen = [*seen, made[-1][0]]
        return made

    async def _run_round(self, candidate: int, calls: Sequence[ToolCall]) -> None:
        self._rounds += 1
        seen = [call for turn in self._tool_turns for call in turn.tool_calls]
        made = await self.call_tools(candidate, calls, seen)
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
        if draft.calls:
            return await self.insist(candidate, method.direct, tail, self._answer_now)
        if thinking := _unfinished_thinking(reply):
            demand = templates.STOP_THINKING.format(thinking=thinking[-_THINKING_RECALLED:])
            return await self.insist(candidate, method.direct, tail, demand)
        return draft

    async def insist(
        self, candidate: int, method: Method, tail: Sequence[Message], demand: str
    ) -> Draft:
        """Ask for the SQL in a way that leaves the model nothing else to reply.

        Any tools stay in the prefix, for the server's cache, unless it calls one even now.
        """
        main, tail = self._models.main, [*tail, messages.user(demand)]
        shape = None if self._thinks(main, method) else Query
        reply = await self._ask(main, "answer", candidate, tail, method, shape)
        draft = self._draft_of(reply)
        if not draft.sql and not draft.decline and (draft.calls or not reply.text):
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
        shape: Shape | None = None,
        without_tools: bool = False,
        prefill: bool = False,
    ) -> Reply:
        thinks = self._thinks(model, method)
        prefix = self._state.start.prefix(model.info.name)
        prefill &= not (thinks or prefix.tools or "tools" in prefix.parts)
        tokens = _SHORTER_REPLIES.get(purpose, _REPLY_TOKENS)
        sampling = Sampling(
            temperature=max(method.temperature, _THINKING_TEMPERATURE if thinks else 0),
            max_tokens=tokens + (_THINKING_TOKENS if thinks else 0),
            think=thinks,
            one_block=shape is None,
            prefill=prefill,
            first_word=method.first_word if prefill else "",
        )
        turns = [*self.turns(method), *tail]
        return await self._actions.call_model(
            model, purpose, candidate, turns, sampling, shape, without_tools
        )

    def _thinks(self, model: ChatModel, method: Method) -> bool:
        return method.think and model.info.thinking and self._state.budget.thinks

    def _draft_of(self, reply: Reply) -> Draft:
        state = self._state
        return draft_of(reply, state.question, state.catalog.dialect, list(TOOL_SPECS.values()))


def _unfinished_thinking(reply: Reply) -> str:
    """Return the thinking of a reply that never got to its answer.

    Some models think in the reply itself although told not to, until they are cut at the cap.
    """
    if not reply.text:
        return reply.thinking
    is_prose = not reply.text.upper().startswith(("```", "{", "SELECT", "WITH"))
    return reply.text if reply.cut_short and is_prose else ""
