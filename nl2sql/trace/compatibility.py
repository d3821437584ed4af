"""Convert between today's events and those of trace format 1.

Format 1 wrote a wait, a switch of model and an undone revision as skipped verdicts. Its files must
still open, and programs that read a run's events were written against it, so they still get
those three as verdicts, as they do a flat query and its expansion, and a call that picks a tool as
an "act".
"""

from nl2sql.checks.verdict import Verdict
from nl2sql.trace.answer import Clarified
from nl2sql.trace.events import (
    FLAT,
    Event,
    ExpandFinished,
    ExpandRequested,
    ModelRequested,
    ModelSwitched,
    PublicEvent,
    RevisionUndone,
    RunFinished,
    RunStarted,
    VerdictGiven,
    WaitBegan,
)

_Converted = WaitBegan | ModelSwitched | RevisionUndone
_BY_RULE: dict[str, type[_Converted]] = {
    "wait": WaitBegan,
    "switch": ModelSwitched,
    "revision": RevisionUndone,
}
_RULES = {kind: rule for rule, kind in _BY_RULE.items()}
_SHARED_FIELDS = {"seq", "at", "replayed", "candidate"}
# In format 1, only these words told that a choice named a table and not a measure.
_NAMES_A_TABLE = "among the "


def from_format_1(event: Event) -> Event:
    """Return an event of a format 1 trace as it would be written today."""
    if isinstance(event, VerdictGiven) and (kind := _BY_RULE.get(event.verdict.rule)):
        return kind(**event.model_dump(include=_SHARED_FIELDS), message=event.verdict.message)
    if isinstance(event, RunStarted):
        thread = event.thread.model_copy(
            update={"clarified": _with_partial_flags(event.thread.clarified)}
        )
        return event.model_copy(update={"thread": thread})
    if isinstance(event, RunFinished) and (asked := event.answer.clarification):
        is_partial = any(choice.startswith(_NAMES_A_TABLE) for choice in asked.choices)
        changes = {"is_partial": is_partial, "history": _with_partial_flags(asked.history)}
        answer = event.answer.model_copy(update={"clarification": asked.model_copy(update=changes)})
        return event.model_copy(update={"answer": answer})
    return event


def as_public(event: Event) -> PublicEvent:
    """Return an event as Python, HTTP and `--format json` give it."""
    if isinstance(event, _Converted):
        return _as_verdict(event, _RULES[type(event)], event.message)
    if isinstance(event, ExpandRequested):
        return _as_verdict(event, FLAT, f"The flat query is: {event.sql}")
    if isinstance(event, ExpandFinished):
        return _as_verdict(event, FLAT, event.error or " ".join(["It was compiled.", *event.notes]))
    if isinstance(event, ModelRequested) and event.purpose == "look":
        return event.model_copy(update={"purpose": "act"})
    return event


def _as_verdict(event: Event, rule: str, message: str) -> VerdictGiven:
    verdict = Verdict(layer="execution", outcome="skipped", rule=rule, message=message)
    return VerdictGiven(**event.model_dump(include=_SHARED_FIELDS), verdict=verdict)


def _with_partial_flags(steps: list[Clarified]) -> list[Clarified]:
    return [
        step.model_copy(update={"is_partial": step.answer.startswith(_NAMES_A_TABLE)})
        for step in steps
    ]
