"""Turn a run's events into the numbered steps that people read.

A step's title and content are decided here alone. The trace pane, the reports and Langfuse differ
only in how they lay them out.
"""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Literal, assert_never

from nl2sql.checks.verdict import Verdict
from nl2sql.printable import counted
from nl2sql.sources.rows.result import as_text
from nl2sql.trace.events import (
    INTENT,
    REVIEW,
    SAVED,
    SUMMARY,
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
    ModelSwitched,
    Planned,
    ResultChosen,
    RevisionUndone,
    RunFinished,
    RunStarted,
    ToolRequested,
    ToolReturned,
    VerdictGiven,
    WaitBegan,
)
from nl2sql.trace.purposes import task_of

StepKind = Literal[
    "ask",
    "ground",
    "plan",
    "model",
    "retry",
    "tool",
    "flat",
    "expand",
    "sql",
    "check",
    "revise",
    "review",
    "result",
    "end",
]
Tone = Literal["plain", "good", "warning", "bad", "muted"]

TONE_OF: dict[str, Tone] = {
    "high": "good",  # Nothing else is green, since a query that passes its checks may be wrong.
    "medium": "plain",
    "low": "warning",
    "passed": "plain",
    "answered": "plain",
    "mended": "warning",
    "doubt": "warning",
    "failed": "bad",
    "refused": "bad",
    "skipped": "muted",
}
STOPPED = "STOPPED"  # the word of a model call that its run did not wait for
_BY_CHECK = ["", "A check chose this call, and the model reads its result."]
# A verdict of any other rule belongs to its candidate's stage.
_VERDICT_STAGES = {INTENT: None, REVIEW: task_of("review").stage, SUMMARY: task_of("explain").stage}


@dataclass(frozen=True)
class Passage:
    """A passage is one part of a step's content."""

    lines: Sequence[str]
    heading: str = ""
    # These lines stand in where stored values must stay on the machine. None withholds them all.
    without_values: Sequence[str] | None = None


@dataclass(frozen=True)
class Step:
    """A step is one line of the trace, with the content that the line leaves out."""

    kind: StepKind
    title: str
    event: Event
    content: Sequence[Passage] = ()
    finished: ActionFinished | None = None  # how its action came out, once it has
    verdict: Verdict | None = None
    word: str = ""  # PASSED, FAILED and so on, so that colour is never the only sign
    tone: Tone = "plain"
    seconds: float | None = None
    candidate: int | None = None
    stage: str | None = None  # the group that Langfuse shows it in

    @property
    def seq(self) -> int:
        """Return the number of the last event that had happened when this step was over."""
        return (self.finished or self.event).seq

    @property
    def is_pending(self) -> bool:
        """Return whether the step waits for a model or a tool."""
        is_open = isinstance(self.event, Action) and self.finished is None
        return is_open and not self._is_query and self.word != STOPPED

    @property
    def _is_query(self) -> bool:
        return self.kind in ("sql", "flat")

    @property
    def label(self) -> str:
        """Return the title, led by the step's word."""
        return f"{self.word} {self.title}".strip()

    @property
    def heading(self) -> str:
        """Return the label to put above the content, in which a query need not be repeated."""
        named = f"{self.word} candidate {self.candidate}".strip()
        return named if self._is_query else self.label

    @property
    def body(self) -> str:
        """Return the content as plain text."""
        lines: list[str] = []
        for passage in self.content:
            lines += [passage.heading, *passage.lines] if passage.heading else passage.lines
        return "\n".join(lines)


def steps_of(events: Sequence[Event]) -> list[Step]:
    """Return the steps that are listed. A grounding that found nothing is not one of them."""
    steps: list[Step] = []
    for step, following in steps_with_next_event(events):
        if step.title or step.kind != "ground":
            steps.append(step)
        if isinstance(step.event, CheckRequested) and isinstance(following, CheckFinished):
            steps += verdict_steps(step.event, following)
            steps += _note_steps(step.event, following)
    return steps


def steps_with_next_event(events: Sequence[Event]) -> Iterator[tuple[Step, Event | None]]:
    """Yield the step that each event begins, with the event after it."""
    is_saved = any(isinstance(e, VerdictGiven) and e.verdict.rule == SAVED for e in events[:2])
    for event, following in zip(events, [*events[1:], None], strict=False):
        if step := _step_of(event, following):
            yield (
                replace(step, word="SAVED") if is_saved and step.kind == "sql" else step,
                following,
            )


def verdict_steps(request: CheckRequested, finished: CheckFinished) -> list[Step]:
    """Return a step for each verdict on a query."""
    return [_verdict_step(request, verdict, finished) for verdict in finished.verdicts]


def _note_steps(request: CheckRequested, finished: CheckFinished) -> Iterator[Step]:
    for note in finished.data_notes:
        step = Step("check", note, request, _text(note), finished, word="NOTE")
        yield _for_candidate(request.candidate, step)


def _step_of(event: Event, following: Event | None) -> Step | None:
    match event:
        case RunStarted():
            return Step("ask", _squeezed(event.question), event, _text(event.question))
        case Grounded():
            title, content = _grounding_title(event), _grounding_content(event)
            return Step("ground", title, event, content, seconds=event.seconds)
        case Planned():
            title = f"{event.candidate}: {', '.join(event.plan.tables)}"
            return _for_candidate(
                event.candidate, Step("plan", title, event, _text(str(event.plan)))
            )
        case ModelRequested() if isinstance(following, RunFinished):
            said = following.unfinished.text if following.unfinished else ""
            return replace(
                _model_step(event, None), content=_text(said), word=STOPPED, tone="warning"
            )
        case ModelRequested():
            return _model_step(event, following if isinstance(following, ModelReplied) else None)
        case WaitBegan():
            return _remark_step(event, "retry", "WAIT", "warning")
        case ModelSwitched():
            return _remark_step(event, "retry", "SWITCH", "warning")
        case ToolRequested():
            return _tool_step(event, following if isinstance(following, ToolReturned) else None)
        case ExpandRequested():
            return _query_step("flat", event)
        case ExpandFinished():
            return _expansion_step(event)
        case CheckRequested():
            return _query_step("sql", event)
        case VerdictGiven():
            return _verdict_step(event, event.verdict, None)
        case RevisionUndone():
            return _remark_step(event, "revise", "UNDONE", "muted")
        case ResultChosen():
            return _result_step(event)
        case RunFinished():
            return _end_step(event)
        case ModelReplied() | ToolReturned() | CheckFinished():
            return None  # Each is a part of its action's step.
        case _:
            assert_never(event)


def _for_candidate(candidate: int, step: Step) -> Step:
    return replace(step, candidate=candidate, stage=f"candidate {candidate}")


def _text(text: str) -> list[Passage]:
    return [Passage([text])] if text else []


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _grounding_title(event: Grounded) -> str:
    found: dict[str, Sized] = {
        "table": event.kept,
        "term": event.terms,
        "proposal": event.proposed,
        "period": event.periods,
        "value": event.hints,
        "column": event.columns,
        "note": event.notes,
        "example": [*event.saved, *event.examples],
        "assumption": event.assumptions,
        "doubt": event.doubts,
    }
    counts = [counted(len(each), noun) for noun, each in found.items() if each]
    return ", ".join(["follow-up", *counts] if event.follows else counts)


def _grounding_content(event: Grounded) -> list[Passage]:
    saved = [f"-- {each.question}\n{each.sql}" for each in event.saved]
    matched_by = "meaning" if event.by_meaning else "words"
    passages = [
        Passage([*event.assumptions, *map(str, event.periods), *event.hints]),
        Passage(event.columns, without_values=event.columns),
        Passage([doubt.message for doubt in event.doubts]),
        Passage(
            [str(each) for each in event.kept],
            "Tables kept, of a schema too large to send:",
            without_values=[each.table for each in event.kept],
        ),
        Passage([f"{phrase}: {meaning}" for phrase, meaning in event.terms.items()], "Terms:"),
        Passage([f"{word}: {sql}" for word, sql in event.proposed.items()], "Proposed measures:"),
        Passage(event.notes, "From the notes:"),
        Passage(saved, "Confirmed examples:"),
        Passage(event.examples, f"Examples, matched by {matched_by}:", event.examples),
    ]
    return [passage for passage in passages if passage.lines]


def _model_step(event: ModelRequested, replied: ModelReplied | None) -> Step:
    task = task_of(event.purpose)
    manner = ", on the flat view" if event.flat else ", thinking" if event.sampling.think else ""
    is_busy = replied is not None and bool(replied.busy)
    return Step(
        "model",
        task.title.format(event.candidate) + manner,
        event,
        _text(replied.reply.text if replied else ""),
        replied,
        word="BUSY" if is_busy else "",
        tone="warning" if is_busy else "plain",
        seconds=replied.seconds if replied else None,
        candidate=event.candidate,
        stage=task.stage.format(event.candidate),
    )


def _tool_step(event: ToolRequested, returned: ToolReturned | None) -> Step:
    arguments = _squeezed(" ".join(map(as_text, event.call.arguments.values())))
    remark = [Passage(_BY_CHECK, without_values=_BY_CHECK)] if event.by_check else []
    step = Step(
        "tool",
        f"{event.call.name or '(unreadable call)'} {arguments}",
        event,
        [*_text(returned.observation if returned else ""), *remark],
        returned,
        word="EDITED" if event.edited else "",
        seconds=returned.seconds if returned else None,
    )
    if returned and not returned.ok:
        step = replace(step, word="FAILED", tone="bad")
    return _for_candidate(event.candidate, step)


def _query_step(kind: StepKind, event: ExpandRequested | CheckRequested) -> Step:
    title = f"{event.candidate}: {_squeezed(event.sql)}"
    word = "EDITED" if event.edited else ""
    return _for_candidate(event.candidate, Step(kind, title, event, _text(event.sql), word=word))


def _expansion_step(event: ExpandFinished) -> Step:
    if event.sql is None:
        error = event.error or ""
        step = Step("expand", error, event, _text(error), word="FAILED", tone="bad")
    else:
        title = " ".join(event.notes) or "compiled for the real tables"
        step = Step("expand", title, event, [Passage([*event.notes, event.sql])])
    return _for_candidate(event.candidate, replace(step, seconds=event.seconds))


def _remark_step(
    event: WaitBegan | ModelSwitched | RevisionUndone, kind: StepKind, word: str, tone: Tone
) -> Step:
    step = Step(kind, event.message, event, _text(event.message), word=word, tone=tone)
    return _for_candidate(event.candidate, step)


def _verdict_step(
    event: CheckRequested | VerdictGiven, verdict: Verdict, finished: CheckFinished | None
) -> Step:
    is_timed = verdict.outcome == "passed" or verdict.is_failure
    headline = verdict.message.partition("\n")[0]
    only_ran = (verdict.rule, verdict.outcome) == ("run", "passed")
    needs_no_rule = verdict.rule == REVIEW or only_ran
    return Step(
        "review" if verdict.rule == REVIEW else "check",
        headline if needs_no_rule else f"{verdict.rule}: {headline}",
        event,
        _text(verdict.message),
        finished,
        verdict,
        word="RAN" if only_ran else verdict.outcome.upper(),
        tone=TONE_OF[verdict.outcome],
        seconds=finished.seconds if finished and is_timed else None,
        candidate=event.candidate,
        stage=_VERDICT_STAGES.get(verdict.rule, f"candidate {event.candidate}"),
    )


def _result_step(event: ResultChosen) -> Step:
    title = f"candidate {event.candidate}"
    title += f", replaces {event.replaces}" if event.replaces else ""
    title += "" if event.provisional or event.agreement.of == 1 else f"; {event.agreement}"
    word = "PROVISIONAL" if event.provisional else "CHOSEN"
    return Step("result", title, event, word=word, candidate=event.candidate)


def _end_step(event: RunFinished) -> Step:
    answer = event.answer
    doubts = (f"Doubt: {doubt.message}" for doubt in answer.doubts)
    notes = (f"Note: {note}" for note in answer.data_notes)
    sure = answer.confidence
    others = (f"{other}\n{other.sql}" for other in answer.alternatives)
    said = [answer.reason, str(sure or "")]
    return Step(
        "end",
        sure.heading.lower() if sure else "",
        event,
        [Passage([*filter(None, said), *doubts, *notes, *others])],
        word=answer.status.upper().replace("_", " "),
        tone=TONE_OF.get(sure.level if sure else answer.status, "warning"),
        seconds=event.seconds,
    )


def duration(seconds: float | None) -> str:
    """Return a time in a few characters, such as "45ms" or "3.2s"."""
    if seconds is None:
        return ""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 99.95 else f"{seconds:.0f}s"
