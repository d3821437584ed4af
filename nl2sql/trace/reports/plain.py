"""A run as plain text."""

import textwrap
from collections.abc import Sequence
from datetime import datetime

from nl2sql.printable import one_line
from nl2sql.trace.events import (
    CheckRequested,
    Event,
    Grounded,
    Planned,
    RunFinished,
    RunStarted,
    ToolReturned,
)
from nl2sql.trace.files import started
from nl2sql.trace.steps import Step, duration, steps_of


def plain_report(events: list[Event]) -> str:
    start = started(events)
    lines = [f"Run {start.run_id}", run_facts(start), ""]
    for number, step in enumerate(steps_of(events), 1):
        body = step_body(step)
        label = step.label if step.kind != "sql" else f"{step.word} candidate {step.candidate}"
        label = one_line(label.strip(), 60)
        lines.append(f"{number:3} {step.kind:6} {label:60} {duration(step.seconds):>6}".rstrip())
        if body and body not in label:
            lines.append(textwrap.indent(body, " " * 13))
    if not isinstance(events[-1], RunFinished):
        lines.append("\nThe trace ends here: the run is still going, or its process was ended.")
    return "\n".join(lines)


def run_facts(start: RunStarted) -> str:
    facts = [f"{datetime.fromtimestamp(start.at):%Y-%m-%d %H:%M:%S}", start.source]
    facts += [start.model_name, start.options.effort] if start.model_name else ["no model"]
    facts += [f"forked from {start.parent.run_id}"] if start.parent else []
    return " · ".join(facts)


def step_body(step: Step) -> str:
    """What a step's one line leaves out."""
    if step.verdict:
        return step.verdict.message
    match step.outcome or step.event:
        case RunStarted(question=text) | CheckRequested(sql=text) | ToolReturned(observation=text):
            return text
        case Grounded() as grounded:
            return "\n".join(grounding_lines(grounded))
        case Planned(plan=plan):
            return str(plan)
        case RunFinished(answer=answer):
            doubts = (f"Doubt: {doubt.message}" for doubt in answer.doubts)
            others = (f"{other}\n{other.sql}" for other in answer.alternatives)
            return "\n".join([answer.reason, *answer.explanation, *doubts, *others])
    return ""


def grounding_lines(grounded: Grounded) -> list[str]:
    sections: dict[str, Sequence[object]] = {
        "Tables kept, of a schema too large to send:": grounded.kept,
        "Terms:": [f"{phrase}: {meaning}" for phrase, meaning in grounded.terms.items()],
        "From the notes:": grounded.notes,
        "Confirmed examples:": [f"-- {each.question}\n{each.sql}" for each in grounded.saved],
        f"Examples, matched by {'meaning' if grounded.by_meaning else 'words'}:": grounded.examples,
    }
    lines = [*grounded.assumptions, *grounded.periods, *grounded.hints, *grounded.columns]
    lines += [doubt.message for doubt in grounded.doubts]
    for heading, items in sections.items():
        lines += [heading, *map(str, items)] if items else []
    return list(map(str, lines))
