"""Write a run out for people to read: as plain text, as Markdown, or as a Mermaid flowchart."""

import re
import textwrap
from datetime import datetime

from nl2sql.printable import counted, one_line
from nl2sql.sources.rows.formats import escaped, fenced, table_head, table_row
from nl2sql.trace.events import Event, RunFinished, RunStarted
from nl2sql.trace.files import started
from nl2sql.trace.moment import Moment
from nl2sql.trace.steps import Step, duration, steps_of

_SHOWN_ROWS = 20
_SHAPES = {"ask": '(["{}"])', "end": '(["{}"])', "tool": '[["{}"]]', "check": '{{{{"{}"}}}}'}
_STROKES = {"good": "#1c7038", "warning": "#b87a00", "bad": "#b3261e"}


def plain_report(events: list[Event]) -> str:
    """Return a run's steps as the lines that `nl2sql trace show` prints."""
    start = started(events)
    lines = [f"Run {start.run_id}", run_facts(start), ""]
    for number, step in enumerate(steps_of(events), 1):
        label = one_line(step.heading, 60)
        # The steps after a model's reply show what it wrote.
        body = "" if step.kind == "model" and step.finished else step.body
        if isinstance(step.event, RunFinished):
            body = "\n".join([body, *step.event.answer.explanation])
        lines.append(f"{number:3} {step.kind:6} {label:60} {duration(step.seconds):>6}".rstrip())
        if body and body not in label:
            lines.append(textwrap.indent(body, " " * 13))
    if not isinstance(events[-1], RunFinished):
        lines.append("\nThe trace ends here: the run is still going, or its process was ended.")
    return "\n".join(lines)


def run_facts(start: RunStarted) -> str:
    """Return one line that says when a run began, on which source and with which model."""
    facts = [f"{datetime.fromtimestamp(start.at):%Y-%m-%d %H:%M:%S}", start.source]
    facts += [start.model_name, start.options.effort] if start.model_name else ["no model"]
    if start.parent:
        facts.append(f"forked from {start.parent.run_id}")
    return " · ".join(facts)


def markdown_report(events: list[Event]) -> str:
    """Return a run's answer, a flowchart and every step as a Markdown document."""
    start = started(events)
    blocks = [
        f"# {escaped(start.question)}",
        escaped(f"Run {start.run_id} · {run_facts(start)}"),
        "## Answer",
        *_answer(Moment.after(start, events)),
        "## Steps",
        fenced(mermaid_report(events), "mermaid"),
    ]
    for number, step in enumerate(steps_of(events), 1):
        took = f" ({duration(step.seconds)})" if step.seconds is not None else ""
        blocks.append(f"**{number}. {step.kind}** {escaped(_markdown_label(step))}{took}")
        if step.body and step.kind not in ("ask", "end"):
            blocks.append(fenced(step.body, "sql" if step.kind == "sql" else ""))
    return "\n\n".join(blocks)


def _markdown_label(step: Step) -> str:
    if step.kind == "sql":
        return f"candidate {step.candidate}"
    return step.label if step.kind in ("tool", "result") else step.word or step.title


def _answer(moment: Moment) -> list[str]:
    if moment.finished is None:
        return ["The run did not finish."]
    answer = moment.finished.answer
    blocks = [f"**{answer.status}**: {escaped(answer.reason)}"]
    if answer.confidence:
        blocks.append(escaped(str(answer.confidence)))
    if answer.agreement:
        blocks.append(f"Agreement: {answer.agreement}.")
    blocks += [f"Doubt: {escaped(doubt.message)}" for doubt in answer.doubts]
    blocks += [f"Note: {escaped(note)}" for note in answer.data_notes]
    if answer.sql:
        blocks.append(fenced(answer.sql, "sql"))
    if answer.status == "answered" and (rows := moment.rows):
        shown = rows.rows[:_SHOWN_ROWS]
        blocks.append((table_head(rows.columns) + "".join(map(table_row, shown))).rstrip())
        if len(shown) < rows.count or rows.truncated:
            total = ("over " if rows.truncated else "") + counted(rows.count, "row")
            blocks.append(f"These are the first {len(shown)} of {total}.")
    return blocks


def mermaid_report(events: list[Event]) -> str:
    """Return a run's steps as a Mermaid flowchart."""
    steps = steps_of(events)
    lines = ["flowchart TD"]
    for number, step in enumerate(steps, 1):
        label = _mermaid_escaped(
            f"{number} {step.kind}: {one_line(step.label, 70)} {duration(step.seconds)}"
        )
        tone = f":::{step.tone}" if step.tone in _STROKES else ""
        node = _SHAPES.get(step.kind, '["{}"]').format(label)
        lines.append(f"    s{number}{node}{tone}")
    lines += [f"    s{number} --> s{number + 1}" for number in range(1, len(steps))]
    lines += [
        f"    classDef {tone} stroke:{hue},stroke-width:2px" for tone, hue in _STROKES.items()
    ]
    return "\n".join(lines)


def _mermaid_escaped(text: str) -> str:
    """Write as an entity each character that could end a label, or start HTML or a directive."""
    return re.sub(r"[^\w ,.=()*?'-]", lambda match: f"#{ord(match[0])};", text.strip())
