"""Write out the rows that a page or a wiki shows of a result."""

from nl2sql.presentation.columns import StyledResult

_MOST_ROWS = 500
_LONGEST_CELL = 2000


def written_rows(shown: StyledResult) -> list[list[str | None]]:
    """Return the first rows as text, with None for NULL."""

    def cut(text: str) -> str:
        return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}…"

    return [
        [
            None if value is None else cut(style.written(value))
            for style, value in zip(shown.styles, row, strict=True)
        ]
        for row in shown.result.rows[:_MOST_ROWS]
    ]


def rows_left_out(shown: StyledResult) -> str:
    """Return a sentence that says so, if `written_rows` does not have every row."""
    count = len(shown.result.rows)
    said = f"These are the first {_MOST_ROWS} of {count:,} rows. The report as .xlsx has them all."
    return said if count > _MOST_ROWS else ""
