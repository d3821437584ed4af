"""A run as a Markdown report."""

from nl2sql.printable import counted
from nl2sql.sources.rows.formats import escaped, fenced, table_head, table_row
from nl2sql.trace.events import Event, ModelReplied
from nl2sql.trace.files import started
from nl2sql.trace.moment import Moment
from nl2sql.trace.reports.mermaid import mermaid_report
from nl2sql.trace.reports.plain import run_facts, step_body
from nl2sql.trace.steps import duration, steps_of

_SHOWN_ROWS = 20


def markdown_report(events: list[Event]) -> str:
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
        label = f"candidate {step.candidate}" if step.kind == "sql" else step.word or step.title
        label = step.label if step.kind in ("tool", "result") else label
        blocks.append(f"**{number}. {step.kind}** {escaped(label)}{took}")
        body = (
            step.outcome.reply.text if isinstance(step.outcome, ModelReplied) else step_body(step)
        )
        if body and step.kind not in ("ask", "end"):
            blocks.append(fenced(body, "sql" * (step.kind == "sql")))
    return "\n\n".join(blocks)


def _answer(moment: Moment) -> list[str]:
    if moment.finished is None:
        return ["The run did not finish."]
    answer = moment.finished.answer
    blocks = [f"**{answer.status}**: {escaped(answer.reason)}"]
    if answer.agreement:
        blocks.append(f"Agreement: {answer.agreement}.")
    blocks += [f"Doubt: {escaped(doubt.message)}" for doubt in answer.doubts]
    if answer.sql:
        blocks.append(fenced(answer.sql, "sql"))
    if answer.status == "answered" and (rows := moment.rows):
        shown = rows.rows[:_SHOWN_ROWS]
        blocks.append((table_head(rows.columns) + "".join(map(table_row, shown))).rstrip())
        if len(shown) < rows.count or rows.truncated:
            total = ("over " if rows.truncated else "") + counted(rows.count, "row")
            blocks.append(f"These are the first {len(shown)} of {total}.")
    return blocks
