"""A run as the numbered steps that people read, on the screen and on the command line."""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Literal

from nl2sql.checks.verdict import Verdict
from nl2sql.printable import counted
from nl2sql.sources.rows.result import as_text
from nl2sql.trace.events import (
    SWITCH,
    WAIT,
    Action,
    CheckFinished,
    CheckRequested,
    Event,
    Grounded,
    ModelReplied,
    ModelRequested,
    Outcome,
    Planned,
    ResultChosen,
    RunFinished,
    RunStarted,
    ToolRequested,
    ToolReturned,
    VerdictGiven,
)

StepKind = Literal[
    "ask", "ground", "plan", "model", "tool", "sql", "check", "review", "result", "end"
]
Tone = Literal["plain", "good", "warning", "bad", "muted"]

_TONES: dict[str, Tone] = {
    "passed": "good",
    "answered": "good",
    "mended": "warning",
    "doubt": "warning",
    "failed": "bad",
    "refused": "bad",
    "skipped": "muted",
}
_PURPOSES = {
    "act": "candidate {}",
    "answer": "candidate {}",
    "repair": "repair candidate {}",
    "revise": "revise candidate {}",
    "review": "review candidate {}",
    "fix": "fix, as candidate {}",
    "explain": "summary",
    "plan": "plan candidate {}",
}


@dataclass(frozen=True)
class Step:
    kind: StepKind
    title: str
    event: Event
    outcome: Outcome | None = None  # of an action that has one
    verdict: Verdict | None = None
    word: str = ""  # PASSED, FAILED and so on, so that colour is never the only sign
    tone: Tone = "plain"
    seconds: float | None = None
    candidate: int | None = None

    @property
    def seq(self) -> int:
        """The last event that had happened when this step was over."""
        return (self.outcome or self.event).seq

    @property
    def is_pending(self) -> bool:
        return isinstance(self.event, Action) and self.outcome is None and self.kind != "sql"

    @property
    def label(self) -> str:
        return f"{self.word} {self.title}".strip()


def steps_of(events: Sequence[Event]) -> list[Step]:
    steps: list[Step] = []
    for event, following in zip(events, [*events[1:], None], strict=False):
        steps += _steps(event, following)
    return steps


def _steps(event: Event, following: Event | None) -> Iterator[Step]:
    match event:
        case RunStarted():
            yield Step("ask", " ".join(event.question.split()), event)
        case Grounded() if title := _found(event):
            yield Step("ground", title, event, seconds=event.seconds)
        case Planned():
            title = f"{event.candidate}: {', '.join(event.plan.tables)}"
            yield Step("plan", title, event, candidate=event.candidate)
        case ModelRequested():
            yield _model_step(event, following if isinstance(following, ModelReplied) else None)
        case ToolRequested():
            yield _tool_step(event, following if isinstance(following, ToolReturned) else None)
        case CheckRequested():
            title = f"{event.candidate}: {' '.join(event.sql.split())}"
            yield Step("sql", title, event, word="EDITED" * event.edited, candidate=event.candidate)
            if isinstance(following, CheckFinished):
                for verdict in following.verdicts:
                    yield _verdict_step(event, verdict, following)
        case VerdictGiven():
            yield _verdict_step(event, event.verdict, None)
        case ResultChosen():
            word = "PROVISIONAL" if event.provisional else "CHOSEN"
            title = f"candidate {event.candidate}"
            title += f", replaces {event.replaces}" if event.replaces else ""
            title += "" if event.provisional or event.agreement.of == 1 else f"; {event.agreement}"
            yield Step("result", title, event, word=word, candidate=event.candidate)
        case RunFinished():
            status = event.answer.status
            word, tone = status.upper().replace("_", " "), _TONES.get(status, "warning")
            yield Step("end", "", event, word=word, tone=tone, seconds=event.seconds)


def _found(event: Grounded) -> str:
    found: dict[str, Sized] = {
        "table": event.kept,
        "term": event.terms,
        "period": event.periods,
        "value": event.hints,
        "column": event.columns,
        "note": event.notes,
        "example": [*event.saved, *event.examples],
        "assumption": event.assumptions,
        "doubt": event.doubts,
    }
    counts = [counted(len(each), noun) for noun, each in found.items() if each]
    return ", ".join([*["follow-up"] * event.follows, *counts])


def _model_step(event: ModelRequested, replied: ModelReplied | None) -> Step:
    title = _PURPOSES[event.purpose].format(event.candidate)
    title += ", thinking" if event.sampling.think else ""
    seconds = replied.seconds if replied else None
    step = Step("model", title, event, replied, seconds=seconds, candidate=event.candidate)
    return replace(step, word="BUSY", tone="warning") if replied and replied.busy else step


def _tool_step(event: ToolRequested, returned: ToolReturned | None) -> Step:
    arguments = " ".join(" ".join(map(as_text, event.call.arguments.values())).split())
    failed = returned is not None and not returned.ok
    return Step(
        "tool",
        f"{event.call.name or '(unreadable call)'} {arguments}",
        event,
        returned,
        word="FAILED" if failed else "EDITED" * event.edited,
        tone="bad" if failed else "plain",
        seconds=returned.seconds if returned else None,
        candidate=event.candidate,
    )


def _verdict_step(
    event: CheckRequested | VerdictGiven, verdict: Verdict, finished: CheckFinished | None
) -> Step:
    is_timed = verdict.outcome == "passed" or verdict.is_failure
    headline = verdict.message.partition("\n")[0]
    if verdict.rule in (WAIT, SWITCH):
        word = verdict.rule.upper()
        return Step("check", headline, event, None, verdict, word, "warning", None, event.candidate)
    is_named = verdict.rule == "review" or (verdict.rule, verdict.outcome) == ("run", "passed")
    return Step(
        "review" if verdict.rule == "review" else "check",
        headline if is_named else f"{verdict.rule}: {headline}",
        event,
        finished,
        verdict,
        verdict.outcome.upper(),
        _TONES[verdict.outcome],
        finished.seconds if finished and is_timed else None,
        event.candidate,
    )


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 99.95 else f"{seconds:.0f}s"
