"""A run's events as one tree: the agent, its stages, and what each stage did."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from nl2sql.trace.events import (
    INTENT,
    Action,
    Event,
    Grounded,
    ModelRequested,
    Planned,
    ResultChosen,
    RunFinished,
    VerdictGiven,
)
from nl2sql.trace.langfuse.actions import observe_action, observe_verdict
from nl2sql.trace.langfuse.disclosure import Disclosure
from nl2sql.trace.langfuse.ids import trace_id
from nl2sql.trace.langfuse.observation import Level, Observation

_LEVELS: dict[str, Level] = {
    "failed": "ERROR",
    "refused": "ERROR",
    "cancelled": "WARNING",
    "unfinished": "WARNING",
}
_OWN_STAGES = {"review": "review", "explain": "explain", "summary": "explain", INTENT: None}


def observation_tree(events: Sequence[Event], shown: Disclosure) -> Observation:
    root = _root(events, shown)
    for stage, steps in groupby(_steps(events, shown), key=lambda step: step[0]):
        inside = [observation for _, observation in steps]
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


def _steps(events: Sequence[Event], shown: Disclosure) -> Iterator[tuple[str | None, Observation]]:
    """Each with the stage that it belongs to, if any."""
    for event, following in zip(events, [*events[1:], None], strict=True):
        if isinstance(event, Action):
            purpose = event.purpose if isinstance(event, ModelRequested) else ""
            yield _stage(purpose, event.candidate), observe_action(event, following, shown)
        elif isinstance(event, VerdictGiven):
            verdict = observe_verdict(str(event.seq), event.verdict, event.at, shown)
            yield _stage(event.verdict.rule, event.candidate), verdict
        elif isinstance(event, Grounded):
            yield None, _grounding(event, shown)
        elif isinstance(event, Planned):
            plan = shown.text(str(event.plan))
            planned = Observation(str(event.seq), "plan", "event", event.at, event.at, output=plan)
            yield _stage("plan", event.candidate), planned
        elif isinstance(event, ResultChosen):
            yield None, _result(event, shown)


def _stage(topic: str, candidate: int) -> str | None:
    return _OWN_STAGES.get(topic, f"candidate {candidate}")


def _grounding(event: Grounded, shown: Disclosure) -> Observation:
    start = event.at if event.replayed else max(shown.start.at, event.at - event.seconds)
    hints = [shown.text(hint) for hint in event.hints] + event.columns + event.examples
    hints += [each.table for each in event.kept]
    hints += [shown.text(f"{phrase}: {meaning}") for phrase, meaning in event.terms.items()]
    return Observation(
        str(event.seq), "ground", "retriever", start, event.at, shown.question(), hints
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
