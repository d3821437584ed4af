"""Pick the table out of a page that a person laid out, and report whatever is left out."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from nl2sql.printable import counted
from nl2sql.sources.files.data_file import DataFile
from nl2sql.sources.files.grid import Cells, Grid
from nl2sql.sources.files.header import (
    HEAD_ROWS,
    Row,
    figure_columns,
    find_header,
    holds_units,
    kind_of_cell,
)
from nl2sql.sources.files.neighbours import holds_table, up_to_next_table
from nl2sql.sources.files.tall_header import Merges, header_rows, joined_names
from nl2sql.sources.files.totals import is_labelled_total, should_drop_total

_TAIL_ROWS = 20


class NoRows(Exception):
    """The file or sheet is empty."""


class Surroundings(NamedTuple):
    """This is what a layout needs to know about the page that its rows are from."""

    is_sheet: bool
    merges: Merges
    # It returns a reader of the page between two lines, where None stands for an end of the page.
    part: Callable[[int | None, int | None], Callable[[DataFile], Grid]]


class Layout:
    """A layout finds the table among a page's rows, and offers it as `grid`.

    It leaves out titles, units, repeated headers, closing notes and totals. Any table above or
    below is added to the grid's `following`, unless the user has named the header's line.
    """

    def __init__(
        self,
        file: DataFile,
        rows: Iterable[Row],
        facts: list[str],
        page: Surroundings | None = None,
    ) -> None:
        self._file = file
        self._empty = 0
        self.grid = Grid([], self._body(), facts, is_laid_out=True)
        self._rest = self._without_empty(rows)
        head = list(islice(self._rest, HEAD_ROWS))
        if not head:
            raise NoRows
        header = find_header(file, head)
        self._header_rows = [header] if header else []
        merges = page.merges if page else {}
        is_free = page is not None and file.settings.header_row is None
        if header and is_free:
            self._header_rows = header_rows(head, header, merges)
        above = head[: head.index(self._header_rows[0])] if header else []
        self._head = head[len(above) + len(self._header_rows) :]
        if header and page and is_free:
            above = self._leave_other_tables(above, page)
        has_units = header and self._head and holds_units(self._head[0], self._head[1:])
        units = self._head.pop(0) if has_units else None
        names = joined_names(self._header_rows, merges) if header else [""] * len(head[0].cells)
        self._widths = self._regular_widths(names)
        self._named = len(names) if header else max(self._widths)
        self.grid.headers = names + [""] * (max(self._widths) - len(names))
        self._report_header(head[0], above, units)
        # Nothing stands above a plain table, and its first rows are all alike.
        self.is_plain = (
            [row.line for row in self._header_rows] == [1]
            and units is None
            and len(self._widths) == 1
        )

    def _leave_other_tables(self, above: list[Row], page: Surroundings) -> list[Row]:
        """End the table where the next one starts, and return the rows above that are titles."""
        if holds_table(above, page.is_sheet):
            last = max(index for index, row in enumerate(above) if row.filled > 1)
            above = above[last + 1 :]
            self.grid.following.append(page.part(None, (above or self._header_rows)[0].line))

        def on_next(row: Row, is_sure: bool) -> None:
            if is_sure:
                self.grid.following.append(page.part(row.line, None))
            else:
                self.grid.notices.append(
                    f"line {row.line} ({row.shown}) stands apart, and is read as one more row. "
                    "If it starts another table, move that to a sheet or file of its own."
                )

        rows = chain(self._head, self._rest)
        self._rest = up_to_next_table(rows, self._header_rows[-1], above, page.is_sheet, on_next)
        self._head = list(islice(self._rest, HEAD_ROWS))
        return above

    def _report_header(self, first: Row, above: list[Row], units: Row | None) -> None:
        notices, lines = self.grid.notices, [row.line for row in self._header_rows]
        if units:
            notices.append(f"line {units.line} ({units.shown}) is left out, as a row of units.")
        if not lines:
            notices.append(
                f"line {first.line} is read as data, so the columns are numbered. "
                f"If it names them, use `--header-row {first.line}`."
            )
        elif len(lines) > 1:
            self.grid.facts.append(f"header on lines {lines[0]} to {lines[-1]}")
            notices.append(
                f"lines {lines[0]} to {lines[-1]} are joined into the columns' names. "
                "If one line names them, use `--header-row`."
            )
        elif above:
            self.grid.facts.append(f"header on line {lines[0]}")
        if above:
            titles = [row for row in above if row.filled == 1]
            self.grid.title = titles[-1].text(titles[-1].columns[0]) if titles else ""
            notices.append(
                f"the header is line {lines[0]}. Above it, {counted(len(above), 'line')} "
                f"left out as a title: {above[0].shown}. If that is wrong, use `--header-row`."
            )

    def _without_empty(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if any(map(str.strip, row.cells)):
                self._file.check_columns(len(row.cells))
                yield row
            else:
                self._empty += 1

    def _regular_widths(self, names: list[str]) -> set[int]:
        """Return the header's width, and the rows' too if they differ by a trailing separator."""
        widths = Counter(len(row.cells) for row in self._head)
        usual = max(widths, key=lambda w: (widths[w], w == len(names)), default=len(names))
        beyond = [*names[usual:], *(c for row in self._head for c in row.cells[len(names) :])]
        return {len(names)} if "".join(beyond).strip() else {len(names), usual}

    def _body(self) -> Iterator[Cells]:
        """Yield the table's rows, holding the last few back until notes and totals are dropped."""
        self._ragged: list[int] = []
        self._keeps_ragged = False
        self._repeats: list[int] = []
        self._padded: list[int] = []
        tail: deque[Row] = deque()
        for row in chain(self._head, self._rest):
            tail.append(row)
            if len(tail) > _TAIL_ROWS and self._is_kept(row := tail.popleft()):
                yield row.cells
        last = list(tail)
        self._drop_ending(last)
        for row in filter(self._is_kept, last):
            yield row.cells
        self._report_left_out()

    def _is_kept(self, row: Row) -> bool:
        for header in self._header_rows:
            if row.cells == header.cells and row.filled > 1:
                self._repeats.append(row.line)
                return False
        width = len(row.cells)
        if width == self._named or (
            width in self._widths and not "".join(row.cells[self._named :]).strip()
        ):
            return True
        if width > self._named and self._ends_in_separator(row):
            self._padded.append(row.line)
            del row.cells[self._named :]
            return True
        if not self._ragged:
            question = (
                f"line {row.line} ({row.shown}) has {counted(width, 'field')} where the table has "
                f"{self._named}, so its values may be in the wrong columns."
            )
            labels = {"skip": "leave such rows out", "keep": "fill the columns from the left"}
            self._keeps_ragged = self._file.settle("ragged_rows", question, labels) == "keep"
        self._ragged.append(row.line)
        if self._keeps_ragged:
            self.grid.headers += [""] * (width - len(self.grid.headers))
        return self._keeps_ragged

    def _ends_in_separator(self, row: Row) -> bool:
        """Tell whether a long row has only more separators at its end, and no value has moved.

        In `1,Lee, Ann,` a value has moved into a last column that was empty.
        """
        figures = self._full_rows_figures
        if figures is None or row.columns[-1] != self._named - 1:
            return False
        return not any(kind_of_cell(row.text(column)) == "word" for column in figures)

    @cached_property
    def _full_rows_figures(self) -> list[int] | None:
        """Return the columns of figures, or None if the last column is ever empty at the start."""
        regular = [row for row in self._head if len(row.cells) in self._widths]
        is_full = regular and all(row.text(self._named - 1) for row in regular)
        return list(figure_columns(regular)) if is_full else None

    def _drop_ending(self, last: list[Row]) -> None:
        """Remove from the `last` rows any notes under the table, and then any totals."""
        end = len(last)
        while end and last[end - 1].filled == 1 and kind_of_cell(last[end - 1].cells[0]) == "word":
            end -= 1
        if 0 < end < len(last) and self._starts_notes(last[end], last[:end]):
            notes = counted(len(last) - end, "line")
            self.grid.notices.append(
                f"{notes} left out as a note under the table, "
                f"from line {last[end].line}: {last[end].shown}."
            )
            del last[end:]
        while len(last) > 1 and is_labelled_total(last[-1], last[:-1]):
            which = f"line {last[-1].line} ({last[-1].shown})"
            if not should_drop_total(self._file, which):
                break
            self.grid.notices.append(f"{which} is left out, as a total.")
            last.pop()

    def _starts_notes(self, row: Row, above: list[Row]) -> bool:
        is_apart = row.line > above[-1].line + 1 or len(row.cells) == 1
        is_under_values = all(
            kind_of_cell(other.cells[0]) != "word" for other in above[:-1] or above
        )
        return above[-1].filled > 1 and (is_apart or is_under_values)

    def _report_left_out(self) -> None:
        if self._empty:
            self.grid.facts.append(f"{counted(self._empty, 'empty row')} passed over")
        if self._ragged:
            lines = ", ".join(map(str, self._ragged[:5])) + ("…" if len(self._ragged) > 5 else "")
            self.grid.notices.append(
                f"{counted(len(self._ragged), 'row')} with too many or too few fields "
                f"{'kept' if self._keeps_ragged else 'left out'} (line {lines})."
            )
        if self._padded:
            self.grid.notices.append(
                f"separators at the end of {counted(len(self._padded), 'row')} are left out, "
                f"from line {self._padded[0]}."
            )
        if self._repeats:
            self.grid.notices.append(
                f"{counted(len(self._repeats), 'line')} left out for repeating the header, "
                f"from line {self._repeats[0]}."
            )
