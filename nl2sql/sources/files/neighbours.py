"""Tell where one table on a page ends, and another begins above, below or beside it."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from nl2sql.sources.files.header import (
    HEAD_ROWS,
    Row,
    could_be_name,
    figure_columns,
    has_word_over_values,
    kind_of_cell,
)

_MOST_TITLES = 3
_LOOKED_AT_ROWS = 20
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
    rows: Iterator[Row], header: Row, titles: Sequence[Row], on_next: Callable[[int], None]
) -> Iterator[Row]:
    """Yield the rows under a header until another table starts, and give `on_next` its line.

    One is looked for after each empty row, and anywhere among the first rows.
    """
    seen: list[Row] = []
    ahead: deque[Row] = deque()
    line, has_gaps = header.line, False
    while row := ahead.popleft() if ahead else next(rows, None):
        gap = row.line - line - 1
        if (gap or row.line < HEAD_ROWS) and seen and not _has_number(row):
            ahead.extend(islice(rows, _LOOKED_AT_ROWS - len(ahead)))
            if _starts_table([row, *ahead], _Table(titles, header, seen, has_gaps), gap):
                on_next(row.line)
                return
        if gap and seen:
            has_gaps = True
        if len(seen) < _LOOKED_AT_ROWS:
            seen.append(row)
        line = row.line
        yield row


class _Table(NamedTuple):
    titles: Sequence[Row]
    header: Row
    rows: Sequence[Row]  # the first few
    has_gaps: bool  # Empty rows have stood among its rows.


def _starts_table(rows: list[Row], table: _Table, gap: int) -> bool:
    """Tell whether `rows` start with a header, perhaps under a title, that is not this table's."""
    count = next((i for i, row in enumerate(rows[: _MOST_TITLES + 1]) if row.filled > 1), None)
    if count is None or count + 1 == len(rows):
        return False
    header, below = rows[count], rows[count + 1]
    if _has_number(header) or below.line > header.line + 2 or below.filled < 2:
        return False
    if header.cells == table.header.cells:  # With no title of its own, it is a new page.
        said = {title.shown for title in rows[:count]} - {title.shown for title in table.titles}
        return bool(said) and not any(map(_PAGE_NUMBER.search, said))
    is_set_apart = gap > 1 or (gap > 0 and count > 0)
    figures = figure_columns([*table.rows, table.rows[-1]])
    labels = [column for column in header.columns if column in figures]
    if not labels:
        known = {column for row in (table.header, *table.rows) for column in row.columns}
        is_wider = not known.issuperset(header.columns) and known.isdisjoint(below.columns[-1:])
        is_other = header.columns != table.header.columns and is_set_apart and not table.has_gaps
        has_figures = has_word_over_values(header, rows[count + 1 :])
        is_names = all(could_be_name(header.text(column)) for column in header.columns)
        return gap > 0 and is_names and (is_wider or has_figures or (is_other and count > 0))
    years = [c for c in header.columns if kind_of_cell(header.text(c)) == "year"]
    steps = {int(header.text(b)) - int(header.text(a)) for a, b in pairwise(years)}
    for column in labels:
        kind = kind_of_cell(header.text(column))
        is_like_header = kind == kind_of_cell(table.header.text(column))
        is_period = is_like_header or kind == "date" or steps in ({1}, {-1})
        if kind == "word":
            if not could_be_name(header.text(column)):
                return False
        elif kind == "blank" or kind in figures[column] or not is_period:
            return False
    # One word in place of a figure may be a slip, so it takes an empty row or a title too.
    is_strong = len({header.text(column) for column in labels}) > 1
    if gap:
        return is_strong or is_set_apart or not table.has_gaps
    return _has_number(below) and (count > 0 or (is_strong and len(table.rows) > 1))


def _has_number(row: Row) -> bool:
    return any(kind_of_cell(cell) == "number" for cell in row.cells)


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
    if len(first) < 2 or len(second) < 2 or _has_number(first[0]) or _has_number(second[0]):
        return None
    # In a single table, the left side labels each row.
    if sum(row.line > left[-1].line for row in second) > 1:
        return True
    figures = [figure_columns(rows[1:]) for rows in (first, second)]
    starts = [rows[0].columns[0] for rows in (first, second)]
    if "number" in figures[1].get(starts[1], ()) or not second[1].text(starts[1]):
        names = [rows[0].text(start) for rows, start in zip((first, second), starts, strict=True)]
        is_keyed = names[0] == names[1] or names[1].lower().endswith("id")
        if not is_keyed or not second[1].text(starts[1]):
            return None  # The right side has no labels of its own.
    is_unbroken = second[-1].line - second[0].line == len(second) - 1
    is_shorter = first[-1].line > right[-1].line and is_unbroken
    has_titles = left[0].filled == right[0].filled == 1
    is_alike = first[0].text(starts[0]) == second[0].text(starts[1])
    if first[0].line != second[0].line and is_unbroken and is_sheet:
        return True
    if (is_shorter and (is_sheet or bool(figures[1]))) or is_alike or (has_titles and figures[1]):
        return True
    return False if all(figures) and starts[1] not in figures[1] else None
