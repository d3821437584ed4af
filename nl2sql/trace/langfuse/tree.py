"""A run's events as one tree: the agent, its stages, and what each stage did."""

from collections.abc import Sequence
from itertools import groupby
from typing import assert_never

from nl2sql.trace.events import (
    CheckFinished,
    CheckRequested,
    Event,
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
from nl2sql.trace.langfuse.actions import observe_action, observe_verdict
from nl2sql.trace.langfuse.disclosure import Disclosure
from nl2sql.trace.langfuse.ids import trace_id
from nl2sql.trace.langfuse.observation import Level, Observation
from nl2sql.trace.steps import Step, described

_LEVELS: dict[str, Level] = {
    "failed": "ERROR",
    "refused": "ERROR",
    "cancelled": "WARNING",
    "unfinished": "WARNING",
}


def observation_tree(events: Sequence[Event], shown: Disclosure) -> Observation:
    root = _root(events, shown)
    for stage, steps in groupby(described(events), key=lambda pair: pair[0].stage):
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
        level=_LEVELS.get(status, "DEFAULT"),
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
    event = step.event
    match event:
        case ModelRequested() | ToolRequested() | CheckRequested():
            observation = observe_action(step, event, following, shown)
        case VerdictGiven():
            observation = observe_verdict(str(event.seq), step, event.at, shown)
        case ResultChosen():
            observation = _result(event, shown)
        case Grounded():
            observation = _grounding(step, event, shown)
        case Remark():
            name, output = step.word.lower() or step.kind, "\n".join(shown.content(step))
            observation = Observation(
                str(event.seq), name, "event", event.at, event.at, output=output
            )
        case RunStarted() | RunFinished() | ModelReplied() | ToolReturned() | CheckFinished():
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
