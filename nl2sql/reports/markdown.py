"""Write a report as Markdown, for a wiki."""

from collections.abc import Iterator
from pathlib import Path

from nl2sql.presentation.columns import StyledResult
from nl2sql.printable import valid_text
from nl2sql.reports.edition import Edition, Outcome
from nl2sql.reports.tables import rows_left_out, written_rows
from nl2sql.sources.rows.formats import escaped, fenced, table_row


def write_markdown(edition: Edition, path: Path) -> None:
    blocks = [f"# {escaped(edition.title)}", escaped(edition.facts)]
    blocks += [f"**About the source:** {escaped(notice)}" for notice in edition.notices]
    for number, outcome in enumerate(edition.outcomes, 1):
        blocks += [f"## {number}. {escaped(outcome.question)}", *_section(outcome)]
    path.write_text(valid_text("\n\n".join(blocks)) + "\n", encoding="utf-8")


def _section(outcome: Outcome) -> Iterator[str]:
    yield f"**Failed:** {escaped(outcome.error)}" if outcome.error else escaped(outcome.summary)
    if outcome.remarks:
        yield "\n".join(
            f"- **{escaped(label)}:** {escaped(text)}" for label, text in outcome.remarks
        )
    if outcome.shown and outcome.shown.result.rows:
        yield _table(outcome.shown)
        yield from filter(None, [rows_left_out(outcome.shown)])
    yield f"<details><summary>SQL</summary>\n\n{fenced(outcome.sql, 'sql')}\n\n</details>"


def _table(shown: StyledResult) -> str:
    rules = "".join(" ---: |" if style.is_to_the_right else " --- |" for style in shown.styles)
    head = table_row(style.title for style in shown.styles)
    return f"{head}|{rules}\n{''.join(map(table_row, written_rows(shown)))}".rstrip()
