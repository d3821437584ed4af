"""A run's model calls, tool calls, checks and verdicts, as observations."""

import json
from typing import Any, assert_never

from nl2sql.models.chat import Message
from nl2sql.trace.events import (
    Action,
    ActionFinished,
    CheckFinished,
    CheckRequested,
    Event,
    ModelReplied,
    ModelRequested,
    ToolRequested,
    ToolReturned,
)
from nl2sql.trace.langfuse.disclosure import Disclosure
from nl2sql.trace.langfuse.observation import Level, Observation
from nl2sql.trace.steps import Step, verdict_steps

_LEVELS: dict[str, Level] = {"doubt": "WARNING", "failed": "ERROR", "refused": "ERROR"}
_UNNAMED_TOOL = "unknown tool"


def observe_action(
    step: Step, action: Action, following: Event | None, shown: Disclosure
) -> Observation:
    """Return an action's observation. `following` finishes it, unless the run ended there."""
    end = max(action.at, following.at) if following else action.at
    observation = Observation(str(action.seq), "", "event", action.at, end)
    if not isinstance(following, ActionFinished):
        observation.level, observation.status = "WARNING", "It did not finish."
    elif not action.replayed:
        # The action was announced before any pause in step mode.
        observation.start = max(action.at, end - following.seconds)
    observation.metadata = {"candidate": action.candidate, "replayed": action.replayed}
    match action:
        case ModelRequested():
            _add_model_call(observation, action, following, shown)
        case ToolRequested():
            _add_tool_call(observation, action, step, shown)
        case CheckRequested():
            _add_check(observation, action, following, shown)
        case _:
            assert_never(action)
    return observation


def observe_verdict(key: str, step: Step, at: float, shown: Disclosure) -> Observation:
    """Return the observation of a step that holds a verdict."""
    verdict = step.verdict
    assert verdict
    level = _LEVELS.get(verdict.outcome, "DEFAULT")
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
    observation.input = [
        {"role": "system", "content": shown.system(prefix)},
        *(_chat_message(message, shown) for message in (*prefix.worked, *action.messages)),
    ]
    if prefix.tools and not action.without_tools:
        observation.metadata["tools"] = ", ".join(tool.name for tool in prefix.tools)
    # Zeros are spelt out, or Langfuse would count the tokens of the text itself.
    observation.usage = {"input": 0, "output": 0}
    if not isinstance(following, ModelReplied):
        return
    reply = following.reply
    said = Message(role="assistant", content=reply.text, tool_calls=reply.tool_calls)
    observation.output = _chat_message(said, shown)
    if reply.thinking:
        observation.output["thinking"] = shown.text(reply.thinking)
    if reply.cut_short:
        observation.level, observation.status = "WARNING", "The reply was cut short."
    if not action.replayed:
        observation.usage = {"input": reply.prompt_tokens, "output": reply.reply_tokens}


def _chat_message(message: Message, shown: Disclosure) -> dict[str, Any]:
    """In OpenAI's form, which Langfuse draws as a conversation."""
    written: dict[str, Any] = {"role": message.role, "content": shown.turn(message)}
    if message.tool_calls:
        written["tool_calls"] = [
            {
                "type": "function",
                "function": {
                    "name": call.name or _UNNAMED_TOOL,
                    "arguments": json.dumps(call.arguments, ensure_ascii=False),
                },
            }
            for call in map(shown.call, message.tool_calls)
        ]
    return written


def _add_tool_call(
    observation: Observation, action: ToolRequested, step: Step, shown: Disclosure
) -> None:
    call = shown.call(action.call)
    observation.kind, observation.name = "tool", call.name or _UNNAMED_TOOL
    observation.input = call.arguments
    observation.metadata |= {"round": action.round, "edited": action.edited}
    if isinstance(step.finished, ToolReturned):
        observation.output = shown.text(step.body)
        if not step.finished.ok:
            observation.level, observation.status = "ERROR", "The call failed."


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
            observe_verdict(f"{action.seq}.{position}", step, observation.end, shown)
            for position, step in enumerate(verdict_steps(action, following))
        ]
        if following.rows is None:
            observation.level, observation.status = "ERROR", "The query did not run."
