"""Find a header of two or three rows, and join its cells into names such as "2025 Revenue"."""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise

from nl2sql.sources.files.grid import STORED_NUMBER
from nl2sql.sources.files.header import (
    Row,
    after_gaps,
    could_be_name,
    figure_columns,
    holds_units,
    kind_of_cell,
)

# For each line of a sheet that has merged cells, these are the columns that each of them covers.
Merges = Mapping[int, Sequence[range]]

_MOST_ROWS = 3


def header_rows(head: Sequence[Row], header: Row, merges: Merges) -> list[Row]:
    """Return `header` with the rows right above and below it that are part of the names."""
    start = head.index(header)
    end = start + 1
    for last in range(start + _MOST_ROWS, start + 1, -1):
        rows, body = head[start:last], _before_gap(head[last:])
        is_unbroken = body and rows[-1].line - header.line == len(rows) - 1
        if is_unbroken and all(_continues(a, b, body) for a, b in pairwise(rows)):
            end = last
            break
    while start and end - start < _MOST_ROWS and head[start - 1].line == head[start].line - 1:
        if not _groups_columns(head[start - 1], head[start:end], merges):
            break
        start -= 1
    return list(head[start:end])


def joined_names(rows: Sequence[Row], merges: Merges) -> list[str]:
    """Return each column's labels from the top down. A label reaches across its group."""
    if len(rows) == 1:
        return [cell.removeprefix(STORED_NUMBER) for cell in rows[0].cells]
    columns = zip(*_spread(rows, merges), strict=True)
    labels = (dict.fromkeys(filter(None, column)) for column in columns)
    return [" ".join(label.removeprefix(STORED_NUMBER) for label in own) for own in labels]


def _before_gap(rows: Sequence[Row]) -> Sequence[Row]:
    """Return the rows up to an empty one after the first two, since another table may follow it."""
    return rows[: next(after_gaps(rows), None)]


def _continues(upper: Row, lower: Row, body: Sequence[Row]) -> bool:
    """Tell whether `lower` holds more of the names that `upper` began, and not data."""
    if lower.has_number:
        return False
    figures = figure_columns(body)
    labels = [c for c in lower.columns if c in figures and kind_of_cell(lower.text(c)) != "blank"]
    if any(kind_of_cell(lower.text(column)) in figures[column] for column in labels):
        return False
    upper_texts = [upper.text(column) for column in upper.columns]
    unnamed = [c for c in lower.columns if upper_texts.count(upper.text(c)) != 1]
    first = min(upper.columns + lower.columns)
    lacks_label = lower.text(first) in ("", upper.text(first)) and bool(body[0].text(first))
    if not labels:  # Over text, only a gap in each row that the other fills is a sign.
        has_values = any(kind_of_cell(cell) not in ("word", "blank") for cell in lower.cells)
        is_grouped = any(upper.text(c - 1) and lower.text(c - 1) for c in unnamed if c > first)
        return lacks_label and is_grouped and not has_values
    if set(labels) & set(unnamed):
        return len({lower.text(column) for column in labels}) > 1 or lacks_label
    if holds_units(lower, body) or not all(could_be_name(lower.text(c)) for c in labels):
        return False
    others = [column for column in upper.columns if column not in figures]
    has_no_data = all(lower.text(column) in ("", upper.text(column)) for column in others)
    return has_no_data and (len(labels) > 1 or (bool(others) and lacks_label))


def _groups_columns(above: Row, rows: Sequence[Row], merges: Merges) -> bool:
    """Tell whether the row above a header labels groups of its columns, and is not a title."""
    texts = [above.text(column) for column in above.columns]
    if above.has_number or any(text.endswith(":") or text.startswith("# ") for text in texts):
        return False
    names, longer = joined_names(rows, merges), joined_names([above, *rows], merges)
    named = [column for column, name in enumerate(names) if name.strip()]
    if len(longer) > len(names):
        return False
    if len({longer[c] for c in named}) > len({names[c].strip() for c in named}):
        return len(texts) > 1 or above.columns[0] > named[0]  # It tells repeated names apart.
    spread = _spread([above, *rows], merges)[0]
    groups = sum(1 for label, run in groupby(spread) if label and len(list(run)) > 1)
    if any(rows[0].text(column) in ("", above.text(column)) for column in above.columns[:1]):
        return len(texts) > 1 and groups > 0  # It names the first column.
    if above.columns[0] <= named[0]:
        return groups > 1 and (above.line in merges or len(set(texts)) < len(texts))
    return groups > 1 or len(rows) > 1 or (len(texts) > 1 and above.columns == named[1:])


def _spread(rows: Sequence[Row], merges: Merges) -> list[list[str]]:
    """Return the rows' cells, with each label of a group repeated over all its columns."""
    width = max(len(row.cells) for row in rows)
    spread: list[list[str]] = []
    for index, row in enumerate(rows):
        cells = [row.text(column) for column in range(width)]
        if below := rows[index + 1 :]:
            found = merges.get(row.line) or _repeated_groups(row, below)
            for group in found or _groups_by_gaps(row, below, spread, width):
                label = next(filter(None, map(row.text, group)), "")
                for column in range(max(group.start, 0), min(group.stop, width)):
                    cells[column] = label
        spread.append(cells)
    return spread


def _repeated_groups(row: Row, lower: Sequence[Row]) -> list[range]:
    """Return the runs of the same names in the next row, if one label stands anywhere over each."""
    below, last = lower[0], lower[-1]
    names = [below.text(column) for column in range(len(below.cells))]
    start = next((c for c, name in enumerate(names) if name and name in names[c + 1 :]), None)
    if start is None:
        return []
    size = names.index(names[start], start + 1) - start
    runs = (range(left, left + size) for left in range(start, len(names), size))
    groups = [run for run in runs if below.text(run.start) == names[start]]
    if any(sum(1 for column in run if row.text(column)) != 1 for run in groups):
        return []
    return [range(r.start, max(filter(last.text, r), default=r.start) + 1) for r in groups]


def _groups_by_gaps(
    row: Row, below: Sequence[Row], above: list[list[str]], width: int
) -> list[range]:
    """Let each label reach right to the next label, an empty column or the end of its own group."""

    def has_more(column: int) -> bool:
        return any(lower.text(column) not in ("", row.text(column)) for lower in below)

    groups = []
    for start in filter(has_more, row.columns):
        end = start + 1
        while end < width and not row.text(end) and has_more(end):
            if any(upper[end] != upper[start] for upper in above):
                break
            end += 1
        groups.append(range(start, end))
    return groups
