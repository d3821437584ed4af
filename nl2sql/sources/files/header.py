"""Find the row that names the columns, below any title."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from nl2sql.sources.files.data_file import DataFile, shown
from nl2sql.sources.files.grid import STORED_NUMBER
from nl2sql.sources.files.numbers import is_unit
from nl2sql.sources.files.spelling import MISSING

HEAD_ROWS = 120
_DEEPEST_HEADER = 60

_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ T].*)?|\d{4}-\d\d")
_NUMBER = re.compile(r"[-−–+($€£¥ ]*[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?[-)%$€£ \xa0]*")
_YEAR = re.compile(r"(?:19|20)\d\d")
# People write these in place of a figure, so they name no column.
_IN_PLACE_OF_FIGURE = re.compile(
    r".|[<>~≈≤≥].*|(?:about|approx|ca)\b.*\d.*|\d+[.,]\d.*|\d+ ?[-+(].*"
    r"|tb[acd]|pending|unknown|missing|closed|absent|free|cancell?ed|not .*|no data|error",
    re.I,
)

CellKind = Literal["blank", "word", "year", "date", "number"]


class Row(NamedTuple):
    """A row holds the text of its cells, and the number of the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """Return how many cells are not blank."""
        return sum(1 for cell in self.cells if cell.strip())

    def text(self, column: int) -> str:
        """Return a cell without its padding. A short row is blank to its right."""
        return self.cells[column].strip() if column < len(self.cells) else ""

    @property
    def columns(self) -> list[int]:
        """Return the positions of the cells that are not blank."""
        return [column for column, cell in enumerate(self.cells) if cell.strip()]

    @property
    def has_number(self) -> bool:
        return any(kind_of_cell(cell) == "number" for cell in self.cells)

    @property
    def shown(self) -> str:
        """Return the cells as one short quotation, for a message."""
        cells = (cell.strip().removeprefix(STORED_NUMBER) for cell in self.cells)
        return shown(", ".join(filter(None, cells)))


def kind_of_cell(cell: str) -> CellKind:
    return _kind_of_text(cell.strip()[:100])


@lru_cache(maxsize=4096)  # The first rows are looked at many times.
def _kind_of_text(text: str) -> CellKind:
    if not text or text.lower() in MISSING:
        return "blank"
    if _YEAR.fullmatch(text):
        return "year"
    if _DATE.fullmatch(text):
        return "date"
    return "number" if _NUMBER.fullmatch(text.removeprefix(STORED_NUMBER)) else "word"


def could_be_name(cell: str) -> bool:
    """Tell whether a cell over or among figures could name their column."""
    return kind_of_cell(cell) == "word" and not _IN_PLACE_OF_FIGURE.fullmatch(cell.strip())


def figure_columns(rows: Sequence[Row]) -> dict[int, set[CellKind]]:
    """Return the columns that start with numbers or dates alone, and the kinds of their cells."""
    width = max((len(row.cells) for row in rows[:20]), default=0)
    kinds = {column: _kinds_in_column(rows, column) for column in range(width)}
    return {column: found for column, found in kinds.items() if found and "word" not in found}


def after_gaps(rows: Sequence[Row]) -> Iterator[int]:
    """Yield the index of each row past the first two that has an empty one above it."""
    return (index for index in range(2, len(rows)) if rows[index].line > rows[index - 1].line + 1)


def find_header(file: DataFile, head: Sequence[Row]) -> Row | None:
    """Return the row that names the columns, or None if every row is data.

    `head` holds the first rows that are not empty.
    """
    if (line := file.settings.header_row) is not None:
        named = next((row for row in head if row.line == line), None)
        if line and named is None:
            raise file.refusal(f"line {line} holds no names", "Give `--header-row` another line")
        return named
    if index := header_below_title(head):
        return head[index]
    first = head[0]
    match _names_or_data(first, head[1:]):
        case "names":
            return first
        case "data":
            return None
    question = f"line {first.line} ({first.shown}) could be column names or data."
    labels = {str(first.line): "it names the columns", "0": "it is data"}
    return None if file.settle("header_row", question, labels) == "0" else first


def header_below_title(head: Sequence[Row]) -> int:
    """Return the index of a header that has only titles and export details above it, or else 0."""
    found, widest = 0, head[0].filled
    for index, row in enumerate(head[1:_DEEPEST_HEADER], 1):
        follows_gap = row.line > head[index - 1].line + 1
        if (row.filled > widest or follows_gap) and _are_names(row, head[index + 1 :]):
            stands_out = has_word_over_values(row, head[index + 1 :])
            # A lone line may hold any number of separators, being prose.
            is_lone = index == 1 and follows_gap and len(head[0].cells) != len(row.cells)
            titles = (_is_title(above, row, stands_out, follows_gap) for above in head[:index])
            if (is_lone and stands_out) or all(titles):
                found = index
        widest = max(widest, row.filled)
    return found


def has_word_over_values(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether some word in the row has nothing but numbers or dates under it."""
    return any(
        kind_of_cell(cell) == "word"
        and (under := _kinds_in_column(below, column))
        and "word" not in under
        for column, cell in enumerate(row.cells)
    )


def holds_units(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether the row has nothing but units, some of them over figures."""
    filled = {column: cell for column, cell in enumerate(row.cells) if cell.strip()}
    return (
        len(row.cells) > 1
        and all(is_unit(cell) and kind_of_cell(cell) != "number" for cell in filled.values())
        and any(
            (under := _kinds_in_column(below, column)) and "word" not in under for column in filled
        )
    )


def _is_title(above: Row, header: Row, stands_out: bool, follows_gap: bool) -> bool:
    if above.cells[0].lstrip().startswith("# ") and len(above.cells) != len(header.cells):
        return True
    if stands_out or any(kind_of_cell(cell) == "year" for cell in header.cells):
        has_values = any(kind_of_cell(cell) in ("date", "number") for cell in above.cells)
        is_unlike = has_values or len(above.cells) != len(header.cells)
        is_detail = above.cells[0].rstrip().endswith(":") or (is_unlike and above.filled <= 3)
        return above.filled < header.filled or (follows_gap and is_detail and stands_out)
    return 2 * above.filled <= header.filled and (follows_gap or bool(above.cells[0].strip()))


def _are_names(row: Row, below: Sequence[Row]) -> bool:
    return not row.has_number and _names_or_data(row, below) == "names"


def _names_or_data(row: Row, below: Sequence[Row]) -> Literal["names", "data", "either"]:
    values = {
        column: kind
        for column, kind in enumerate(map(kind_of_cell, row.cells))
        if kind not in ("blank", "word")
    }
    if not values or has_word_over_values(row, below):
        return "names"
    # Years or dates may be headings, with figures under them.
    periods = {column: kind for column, kind in values.items() if kind != "number"}
    if periods == values and any(
        _kinds_in_column(below, c) - {kind} or not below for c, kind in periods.items()
    ):
        return "names"
    texts = [row.cells[column].strip() for column in values]
    numbers = [int(text) for text in texts if text.isdecimal() and len(text) < 10]
    could_be_labels = len(numbers) == len(texts) and numbers == sorted(set(numbers))
    return "either" if could_be_labels else "data"


def _kinds_in_column(rows: Sequence[Row], column: int) -> set[CellKind]:
    """Return the kinds of a column's first cells, without the last row, which may be a total."""
    cells = (row.cells[column] for row in rows[:-1][:20] or rows if column < len(row.cells))
    return set(map(kind_of_cell, cells)) - {"blank"}
