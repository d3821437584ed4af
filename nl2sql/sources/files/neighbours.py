"""Tell where one table on a page ends, and another begins above, below or beside it."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from nl2sql.sources.files.header import (
    HEAD_ROWS,
    CellKind,
    Row,
    could_be_name,
    figure_columns,
    has_word_over_values,
    kind_of_cell,
)
from nl2sql.sources.files.totals import is_labelled_total

_MOST_TITLES = 3
_LOOKED_AT_ROWS = 20
_USUAL_NAME = re.compile(
    r"(?:\w+[ _])?(?:name|id|code)|key|type|category|status|description|meaning|notes?|title|role"
    r"|team|department|email|phone|address|city|town|country|region|product|item|customer",
    re.I,
)
_PAGE_NUMBER = re.compile(r"\b(?:page|seite|página|continued)\b", re.I)


def holds_table(rows: Sequence[Row], is_sheet: bool) -> bool:
    """Tell whether the rows above a header are a table, and more than titles and details."""
    for header, *body in _unbroken_blocks([row for row in rows if row.filled > 1]):
        kinds = [kind_of_cell(cell) for cell in header.cells]
        has_labels = any(row.text(row.columns[0]).endswith(":") for row in (header, *body))
        if "number" in kinds or has_labels or len(body) < (1 if is_sheet else 2):
            continue
        is_even = len(body) > 1 and all(row.columns == header.columns for row in body)
        has_figures = has_word_over_values(header, [*body, body[-1]]) or kinds.count("year") > 1
        if has_figures or (is_even and header.filled > 2):
            return True
    return False


def up_to_next_table(
    rows: Iterator[Row],
    header: Row,
    titles: Sequence[Row],
    is_sheet: bool,
    on_next: Callable[[Row, bool], None],
) -> Iterator[Row]:
    """Yield the rows under a header until another table starts.

    One is looked for after each empty row, and anywhere among the first rows. `on_next` is given
    its first row, and whether that is sure. If it is not, the rows go on.
    """
    seen: list[Row] = []
    ahead: deque[Row] = deque()
    last, has_gaps = header, False
    while row := ahead.popleft() if ahead else next(rows, None):
        gap = row.line - last.line - 1
        if gap and not is_sheet:  # In a text, a cell may take several lines.
            gap = max(0, gap - sum(cell.count("\n") for cell in last.cells))
        if (gap or row.line < HEAD_ROWS) and seen and not row.has_number:
            ahead.extend(islice(rows, _LOOKED_AT_ROWS - len(ahead)))
            table = _Table(titles, header, seen, last, has_gaps)
            if (is_sure := _starts_table([row, *ahead], table, gap)) is not None:
                on_next(row, is_sure)
                if is_sure:
                    return
        if gap and seen:
            has_gaps = True
        if len(seen) < _LOOKED_AT_ROWS:
            seen.append(row)
        last = row
        yield row


class _Table(NamedTuple):
    titles: Sequence[Row]
    header: Row
    rows: Sequence[Row]  # the first few
    last: Row
    has_gaps: bool  # Empty rows have stood among its rows.


def _starts_table(rows: list[Row], table: _Table, gap: int) -> bool | None:
    """Tell whether `rows` start with the header of another table, perhaps under a title.

    Return True if they do, False if they may, and None if not. `gap` counts the empty rows above.
    """
    count = next((i for i, row in enumerate(rows[: _MOST_TITLES + 1]) if row.filled > 1), None)
    if count is None or count + 1 == len(rows):
        return None
    titles, (header, *body) = rows[:count], rows[count:]
    if header.has_number or body[0].line > header.line + 2 or body[0].filled < 2:
        return None
    if header.cells == table.header.cells:  # With no title or total between, it is a new page.
        said = {title.shown for title in titles} - {title.shown for title in table.titles}
        has_title = bool(said) and not any(map(_PAGE_NUMBER.search, said))
        return has_title or (gap > 0 and is_labelled_total(table.last, [])) or None
    is_set_apart = gap > 1 or (gap > 0 and count > 0)
    figures = figure_columns([*table.rows, table.rows[-1]])
    if not (labels := [column for column in header.columns if column in figures]):
        return _starts_under_text(header, body, table, is_set_apart) if gap else None
    if not all(_names_figures(header, column, figures[column], table) for column in labels):
        return None
    # One word in place of a figure may be a slip, so it takes an empty row or a title too.
    is_strong = len({header.text(column) for column in labels}) > 1
    if gap:
        return is_strong or is_set_apart or not table.has_gaps or None
    return (body[0].has_number and (count > 0 or (is_strong and len(table.rows) > 1))) or None


def _names_figures(row: Row, column: int, above: set[CellKind], table: _Table) -> bool:
    """Tell whether a cell is a name or a period, and not one more of the figures above it."""
    kind = kind_of_cell(row.text(column))
    if kind == "word":
        return could_be_name(row.text(column))
    years = [int(cell) for cell in row.cells if kind_of_cell(cell) == "year"]
    are_in_order = {later - earlier for earlier, later in pairwise(years)} in ({1}, {-1})
    is_period = kind in ("date", kind_of_cell(table.header.text(column))) or are_in_order
    return is_period and kind != "blank" and kind not in above


def _starts_under_text(
    header: Row, body: list[Row], table: _Table, is_set_apart: bool
) -> bool | None:
    """Judge a row that has only text above it, where a header looks much like any other row."""
    names = [header.text(column) for column in header.columns]
    if not all(map(could_be_name, names)):
        return None
    known = {column for row in (table.header, *table.rows) for column in row.columns}
    is_wider = not known.issuperset(header.columns) and body[0].columns[-1] not in known
    are_usual = 2 * sum(1 for name in names if _USUAL_NAME.fullmatch(name)) >= len(names)
    is_new = not any(row.text(c) == header.text(c) for row in table.rows for c in header.columns)
    if is_wider or has_word_over_values(header, body) or (is_new and are_usual):
        return True
    return False if is_set_apart and is_new and not table.has_gaps else None


def _unbroken_blocks(rows: Sequence[Row]) -> Iterator[list[Row]]:
    for _, block in groupby(enumerate(rows), key=lambda pair: pair[1].line - pair[0]):
        yield [row for _, row in block]


class Seam(NamedTuple):
    """A seam is the column at which another table starts, to the right of an empty one."""

    column: int
    is_sure: bool  # If not, the empty column may be mere spacing.


def first_seam(head: Sequence[Row], is_sheet: bool) -> Seam | None:
    """Return the first place at which the rows hold two tables side by side."""
    used = sorted({column for row in head for column in row.columns})
    for before, column in pairwise(used):
        if column == before + 1:
            continue
        left, right = _part(head, slice(column)), _part(head, slice(column, None))
        if (is_sure := _are_apart(left, right, is_sheet)) is not None:
            return Seam(column, is_sure)
    return None


def _part(rows: Sequence[Row], columns: slice) -> list[Row]:
    return [part for row in rows if (part := Row(row.line, row.cells[columns])).filled]


def _are_apart(left: list[Row], right: list[Row], is_sheet: bool) -> bool | None:
    """Return True for two tables, False for what may be two, and None for one."""
    first, second = ([row for row in side if row.filled > 1] for side in (left, right))
    if len(first) < 2 or len(second) < 2 or first[0].has_number or second[0].has_number:
        return None
    # In a single table, the left side labels each row.
    unlabelled = sum(row.line > left[-1].line for row in second)
    if unlabelled > 1:
        return True
    within = range(second[0].line, second[-1].line + 1)
    is_unbroken = {row.line for row in first if row.line in within} <= {row.line for row in right}
    is_shorter = first[-1].line > right[-1].line and is_unbroken
    left_figures, figures = figure_columns(first[1:]), figure_columns(second[1:])
    left_name, name = (rows[0].text(rows[0].columns[0]) for rows in (first, second))
    has_labels = any("number" not in figures.get(column, ()) for column in second[1].columns)
    if not (has_labels or name == left_name or name.lower().endswith("id")):
        return False if is_shorter and is_sheet else None
    is_lower = first[0].line != second[0].line and is_unbroken
    has_titles = left[0].filled == right[0].filled == 1
    if is_sheet and (is_shorter or is_lower or unlabelled):
        return True
    if (figures and (is_shorter or has_titles)) or (name == left_name and has_labels):
        return True
    return False if left_figures and figures and second[1].columns[0] not in figures else None
