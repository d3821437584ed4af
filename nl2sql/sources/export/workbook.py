"""Export as an Excel workbook, in which numbers and dates are typed and text stays text."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from nl2sql.errors import UsageError
from nl2sql.printable import valid_text
from nl2sql.sources.export.text import Batch
from nl2sql.sources.rows.result import NUMERIC_KINDS, Kind, QueryResult, as_text, number_in

MOST_ROWS = 1_048_576
LONGEST_TEXT = 32_767
HEADING = {"bold": True, "bottom": 1, "bg_color": "#E8EDF4"}

_MOST_COLUMNS = 16_384
_EXACT_BELOW = 10**15  # Excel keeps 15 digits.
_EARLIEST = datetime(1900, 3, 1)  # Before this, Excel's calendar is off by a day, or has no date.
_DATE_FORMATS: dict[Kind, str] = {"date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd hh:mm:ss"}


class Workbook:
    """A workbook writes plain values as typed cells. No text becomes a formula or a link."""

    def __init__(self, book: Any) -> None:
        self.book = book
        self._formats: dict[object, Any] = {}

    def look(self, **properties: Any) -> Any:
        """Return the format with these properties. It is shared, as a file holds only so many."""
        key = tuple(sorted(properties.items()))
        if key not in self._formats:
            self._formats[key] = self.book.add_format(properties)
        return self._formats[key]

    def text(self, sheet: Any, row: int, column: int, text: str, **look: Any) -> None:
        """Write text, cut with an ellipsis where a cell cannot hold it all."""
        text = valid_text(text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 1] + "…")
        if text.startswith("<r>") and text.endswith("</r>"):  # The library would take it for XML.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], self.look(**look))
        else:
            sheet.write_string(row, column, text, self.look(**look))

    def cell(self, sheet: Any, row: int, column: int, value: Any, kind: Kind, **look: Any) -> None:
        """Write a value in its own type, or as text where Excel would not keep it exactly."""
        number = number_in(value, kind) if kind in NUMERIC_KINDS or kind == "other" else None
        if value is None:
            return
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif number is not None and _is_kept(number):
            sheet.write_number(row, column, float(number), self.look(**look))
        elif kind in _DATE_FORMATS and (moment := _moment(value)):
            shown = self.look(**{"num_format": _DATE_FORMATS[kind], **look})
            sheet.write_datetime(row, column, moment, shown)
        else:
            self.text(sheet, row, column, as_text(value))


def _is_kept(number: Any) -> bool:
    return math.isfinite(number) if isinstance(number, float) else abs(number) < _EXACT_BELOW


def _moment(value: str) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(value)
        return moment if moment.tzinfo is None and moment >= _EARLIEST else None
    return None


@contextmanager
def new_workbook(path: Path, row_by_row: bool = False) -> Iterator[Workbook]:
    """Yield a workbook that is saved when the block ends well. `row_by_row` keeps memory low."""
    book = xlsxwriter.Workbook(path, {"constant_memory": row_by_row, "tmpdir": path.parent})
    try:
        yield Workbook(book)
    except BaseException:
        for sheet in book.worksheets() if row_by_row else ():
            sheet.fh.close()
        raise
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError, which the caller explains


def write_workbook(batches: Iterable[Batch], path: Path) -> None:
    with new_workbook(path, row_by_row=True) as workbook:
        sheet, written = workbook.book.add_worksheet("Result"), 1
        sheet.freeze_panes(1, 0)
        for number, (columns, fetched) in enumerate(batches):
            result = QueryResult.of(columns, fetched)
            _require_room(result, written)
            for index, name in enumerate(columns if number == 0 else ()):
                sizes = (len(as_text(row[index])) for row in result.rows[:200])
                sheet.set_column(index, index, min(max([len(name), *sizes]) + 2, 50))
                workbook.text(sheet, 0, index, name, **HEADING)
            for row in result.rows:
                for index, value in enumerate(row):
                    workbook.cell(sheet, written, index, value, result.kinds[index])
                written += 1


def _require_room(result: QueryResult, written: int) -> None:
    texts = (value for row in result.rows for value in row if isinstance(value, str | list | dict))
    if written + len(result.rows) > MOST_ROWS or len(result.columns) > _MOST_COLUMNS:
        limit = f"{MOST_ROWS - 1:,} rows of {_MOST_COLUMNS:,} columns"
    elif any(len(as_text(value)) > LONGEST_TEXT for value in texts):
        limit = f"{LONGEST_TEXT:,} characters in a cell"
    else:
        return
    raise UsageError(f"A sheet holds only {limit}. Export this result as .csv or .parquet.")
