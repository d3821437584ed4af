"""A run as plain text."""

import textwrap
from datetime import datetime

from nl2sql.printable import one_line
from nl2sql.trace.events import (
    CheckRequested,
    Event,
    Grounded,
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
        case Grounded(hints=hints, columns=columns, examples=examples, by_meaning=by_meaning):
            heading = f"Examples, matched by {'meaning' if by_meaning else 'words'}:"
            return "\n".join([*hints, *columns, *([heading, *examples] if examples else [])])
        case RunFinished(answer=answer):
            doubts = (f"Doubt: {doubt.message}" for doubt in answer.doubts)
            others = (f"{other}\n{other.sql}" for other in answer.alternatives)
            return "\n".join([answer.reason, *doubts, *others])
    return ""
