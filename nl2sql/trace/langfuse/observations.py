"""Turn a run's events into the tree that Langfuse draws: the run, its stages, and their steps.

"Observation" is Langfuse's word for a node of that tree. It does not mean a tool's result here.
Throughout, `shown` gives each text in the form that may leave the machine.
"""

import json
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, assert_never

from nl2sql.models.chat import Message
from nl2sql.trace.events import (
    Action,
    ActionFinished,
    CheckFinished,
    CheckRequested,
    Event,
    ExpandFinished,
    ExpandRequested,
    Grounded,
    ModelReplied,
    ModelRequested,
    Remark,
    ResultChosen,
    RunFinished,
    RunStarted,
    ToolRequested,
    ToolReturned,
    VerdictGiven,
)
from nl2sql.trace.langfuse.destination import trace_id
from nl2sql.trace.langfuse.disclosure import Disclosure
from nl2sql.trace.steps import Step, steps_with_next_event, verdict_steps

Kind = Literal[
    "agent", "chain", "retriever", "generation", "tool", "guardrail", "evaluator", "event"
]
Level = Literal["DEFAULT", "WARNING", "ERROR"]
_STATUS_LEVELS: dict[str, Level] = {
    "failed": "ERROR",
    "refused": "ERROR",
    "cancelled": "WARNING",
    "unfinished": "WARNING",
}
_VERDICT_LEVELS: dict[str, Level] = {"doubt": "WARNING", "failed": "ERROR", "refused": "ERROR"}
_UNNAMED_TOOL = "unknown tool"


@dataclass
class Observation:
    """An observation is one node of a Langfuse trace, before it is encoded."""

    key: str  # unique in its run, and the same each time that the run is read
    name: str
    kind: Kind
    start: float
    end: float
    input: Any = None
    output: Any = None
    level: Level = "DEFAULT"
    status: str | None = None
    metadata: dict[str, str | int | bool | None] = field(default_factory=dict)
    model: str | None = None
    model_parameters: dict[str, Any] | None = None
    usage: dict[str, int] | None = None
    children: list["Observation"] = field(default_factory=list)


def observation_tree(events: Sequence[Event], shown: Disclosure) -> Observation:
    """Return the root of a run's tree, with consecutive steps of a stage grouped under it."""
    root = _root(events, shown)
    for stage, steps in groupby(steps_with_next_event(events), key=lambda pair: pair[0].stage):
        inside = [each for step, following in steps if (each := _observed(step, following, shown))]
        if stage is None:
            root.children += inside
        else:
            key, start, end = f"stage {inside[0].key}", inside[0].start, inside[-1].end
            root.children.append(Observation(key, stage, "chain", start, end, children=inside))
    return root


def _root(events: Sequence[Event], shown: Disclosure) -> Observation:
    start, last = shown.start, events[-1]
    answer = last.answer if isinstance(last, RunFinished) else None
    status = answer.status if answer else "unfinished"
    root = Observation(
        "run",
        "question" if start.prefixes else "sql",
        "agent",
        start.at,
        max(start.at, last.at),
        input=shown.question(),
        output={"status": status},
        level=_STATUS_LEVELS.get(status, "DEFAULT"),
        status=None if status == "answered" else status,
        metadata={
            "run_id": start.run_id,
            "status": status,
            "source": start.source,
            "dialect": start.dialect,
            "model": start.model_name,
            "effort": start.options.effort.value if start.prefixes else None,
        },
    )
    if parent := start.parent:
        root.metadata |= {
            "parent_run_id": parent.run_id,
            "parent_trace_id": trace_id(parent.run_id),
            "forked_at_event": parent.seq,
        }
    if answer and answer.sql:
        root.output["sql"] = shown.sql(answer.sql)
    if answer and status == "answered":
        root.output["summary"] = shown.text(answer.summary or "")
    elif answer:
        root.output["reason"] = shown.text(answer.reason)
    return root


def _observed(step: Step, following: Event | None, shown: Disclosure) -> Observation | None:
    """Return a step's observation, or None if the step is shown as part of another."""
    event = step.event
    match event:
        case ModelRequested() | ToolRequested() | ExpandRequested() | CheckRequested():
            observation = _action(step, event, following, shown)
        case VerdictGiven():
            observation = _verdict(str(event.seq), step, event.at, shown)
        case ResultChosen():
            observation = _result(event, shown)
        case Grounded():
            observation = _grounding(step, event, shown)
        case Remark():
            name, output = step.word.lower() or step.kind, "\n".join(shown.content(step))
            observation = Observation(
                str(event.seq), name, "event", event.at, event.at, output=output
            )
        case (
            RunStarted()
            | RunFinished()
            | ModelReplied()
            | ToolReturned()
            | ExpandFinished()
            | CheckFinished()
        ):
            return None  # Each is a part of the root, or of its action's observation.
        case _:
            assert_never(event)
    observation.metadata["title"] = shown.text(step.label)
    return observation


def _grounding(step: Step, event: Grounded, shown: Disclosure) -> Observation:
    start = event.at if event.replayed else max(shown.start.at, event.at - event.seconds)
    return Observation(
        str(event.seq),
        "ground",
        "retriever",
        start,
        event.at,
        shown.question(),
        shown.content(step),
    )


def _result(event: ResultChosen, shown: Disclosure) -> Observation:
    return Observation(
        str(event.seq),
        "provisional result" if event.provisional else "result",
        "event",
        event.at,
        event.at,
        output={"sql": shown.sql(event.sql), **shown.rows(event.rows)},
        metadata={
            "candidate": event.candidate,
            "replaces": event.replaces,
            "agreement": str(event.agreement),
        },
    )


def _action(step: Step, action: Action, following: Event | None, shown: Disclosure) -> Observation:
    """Return an action's observation. `following` finishes it, unless the run ended there."""
    end = max(action.at, following.at) if following else action.at
    observation = Observation(str(action.seq), "", "event", action.at, end)
    if not isinstance(following, ActionFinished):
        observation.level, observation.status = "WARNING", "It did not finish."
    elif not action.replayed:
        # A pause in step mode comes after the announcement, and is not part of the action.
        observation.start = max(action.at, end - following.seconds)
    observation.metadata = {"candidate": action.candidate, "replayed": action.replayed}
    match action:
        case ModelRequested():
            _add_model_call(observation, action, following, shown)
        case ToolRequested():
            _add_tool_call(observation, action, step, shown)
        case ExpandRequested():
            _add_expansion(observation, action, following, shown)
        case CheckRequested():
            _add_check(observation, action, following, shown)
        case _:
            assert_never(action)
    return observation


def _verdict(key: str, step: Step, at: float, shown: Disclosure) -> Observation:
    """Return the observation of a step that holds a verdict."""
    verdict = step.verdict
    assert verdict
    level = _VERDICT_LEVELS.get(verdict.outcome, "DEFAULT")
    message = shown.text(step.body)
    return Observation(
        key,
        f"{verdict.rule}: {verdict.outcome}",
        "evaluator",
        at,
        at,
        input=shown.sql(verdict.sql) if verdict.sql else None,
        output={"outcome": verdict.outcome, "message": message},
        level=level,
        status=None if level == "DEFAULT" else message,
        metadata={"layer": verdict.layer, "rule": verdict.rule},
    )


def _add_model_call(
    observation: Observation, action: ModelRequested, following: Event | None, shown: Disclosure
) -> None:
    observation.kind, observation.name = "generation", action.purpose
    observation.model = action.model
    observation.model_parameters = action.sampling.model_dump(
        include={"temperature", "max_tokens", "think", "seed"}, exclude_none=True
    )
    prefix = shown.start.prefix_of(action)
    asked = (*prefix.worked, *action.messages)
    observation.input = [{"role": "system", "content": shown.system(prefix)}, *_chat(asked, shown)]
    if prefix.tools and not action.without_tools:
        observation.metadata["tools"] = ", ".join(tool.name for tool in prefix.tools)
    # Zeros are spelt out, or Langfuse would count the tokens of the text itself.
    observation.usage = {"input": 0, "output": 0}
    if isinstance(following, RunFinished) and following.unfinished:
        begun = Message(role="assistant", content=following.unfinished.text)
        observation.output = _chat((*asked, begun), shown)[-1]
    if not isinstance(following, ModelReplied):
        return
    reply = following.reply
    said = Message(role="assistant", content=reply.text, tool_calls=reply.tool_calls)
    observation.output = _chat((*asked, said), shown)[-1]
    if reply.thinking:
        observation.output["thinking"] = [
            {"type": "thinking", "content": shown.text(reply.thinking)}
        ]
    if reply.cut_short:
        observation.level, observation.status = "WARNING", "The reply was cut short."
    if not action.replayed:
        observation.usage = {"input": reply.prompt_tokens, "output": reply.reply_tokens}


def _chat(messages: Sequence[Message], shown: Disclosure) -> list[dict[str, Any]]:
    """Return messages in OpenAI's form, which Langfuse draws as a conversation.

    It draws plain JSON instead if any call lacks an id.
    """
    turns: list[dict[str, Any]] = []
    unanswered: deque[str] = deque()
    for number, message in enumerate(messages):
        turn: dict[str, Any] = {"role": message.role, "content": shown.turn(message)}
        for index, call in enumerate(map(shown.call, message.tool_calls)):
            unanswered.append(f"call-{number}-{index}")
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            function = {"name": call.name or _UNNAMED_TOOL, "arguments": arguments}
            made = {"id": unanswered[-1], "type": "function", "function": function}
            turn.setdefault("tool_calls", []).append(made)
        if message.role == "tool" and unanswered:
            turn["tool_call_id"] = unanswered.popleft()
        turns.append(turn)
    return turns


def _add_tool_call(
    observation: Observation, action: ToolRequested, step: Step, shown: Disclosure
) -> None:
    call = shown.call(action.call)
    observation.kind, observation.name = "tool", call.name or _UNNAMED_TOOL
    observation.input = call.arguments
    observation.metadata |= {
        "round": action.round,
        "edited": action.edited,
        "by_check": action.by_check,
    }
    if isinstance(step.finished, ToolReturned):
        observation.output = shown.text(step.body)
        if not step.finished.ok:
            observation.level, observation.status = "ERROR", "The call failed."


def _add_expansion(
    observation: Observation, action: ExpandRequested, following: Event | None, shown: Disclosure
) -> None:
    observation.kind, observation.name = "tool", "expand"
    observation.input = shown.sql(action.sql)
    observation.metadata |= {"attempt": action.attempt, "edited": action.edited}
    if isinstance(following, ExpandFinished) and following.sql:
        notes = shown.text(" ".join(following.notes))
        observation.output = {"sql": shown.sql(following.sql), "notes": notes}
    elif isinstance(following, ExpandFinished):
        observation.level, observation.status = "ERROR", shown.text(following.error or "")


def _add_check(
    observation: Observation, action: CheckRequested, following: Event | None, shown: Disclosure
) -> None:
    observation.kind, observation.name = "guardrail", "check"
    observation.input = shown.sql(action.sql)
    observation.metadata |= {"attempt": action.attempt, "edited": action.edited}
    if isinstance(following, CheckFinished):
        rows = shown.rows(following.rows) if following.rows else {}
        observation.output = {"sql": shown.sql(following.sql), **rows}
        observation.children = [
            _verdict(f"{action.seq}.{position}", step, observation.end, shown)
            for position, step in enumerate(verdict_steps(action, following))
        ]
        if following.rows is None:
            observation.level, observation.status = "ERROR", "The query did not run."
