"""Divide a sheet or a text file into the tables that it holds."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, dropwhile, islice, takewhile

from nl2sql.sources.files.data_file import DataFile
from nl2sql.sources.files.grid import Grid
from nl2sql.sources.files.header import HEAD_ROWS, Row, after_gaps
from nl2sql.sources.files.layout import Layout, Surroundings
from nl2sql.sources.files.neighbours import Seam, first_seam
from nl2sql.sources.files.tall_header import Merges

_ALL = range(sys.maxsize)
_MOST_BANDS = 4


@dataclass(frozen=True)
class Page:
    """A page is a sheet or a text file, or the part of one that some lines and columns mark out."""

    read_rows: Callable[[], Iterator[Row]]  # all of them, anew each time
    facts: list[str]
    is_sheet: bool = False
    merges: Merges = field(default_factory=dict)
    lines: range = _ALL
    columns: range = _ALL

    def grid(self, file: DataFile) -> Grid:
        return self.layout(file).grid

    def layout(self, file: DataFile) -> Layout:
        """Return the page's main table. Its grid lists the parts that hold any others."""
        rows = self._own_rows()
        head, filled = [], []
        for row in islice(rows, 2 * HEAD_ROWS):
            head.append(row)
            if any(map(str.strip, row.cells)):
                file.check_columns(len(row.cells))
                filled.append(row)
        seam, end = self._seam(filled) if file.settings.header_row is None else (None, None)
        if seam is None:
            return self._stacked(file, chain(head, rows))
        band = self._lines(self.lines.start, end or self.lines.stop)
        column = self.columns.start + seam.column
        others = [replace(band, columns=range(column, self.columns.stop))]
        if seam.is_sure:
            layout = replace(band, columns=range(self.columns.start, column)).layout(file)
            others += [self._lines(end, self.lines.stop)] if end else []
        else:
            layout = self._stacked(file, chain(head, rows))
            others = others if self.is_sheet else []
            layout.grid.notices.append(
                "an empty column divides its table, so its rows may pair two unrelated ones. "
                f"It is read whole{', and its right side is a table too' if others else ''}."
            )
        layout.grid.following += [other.grid for other in others]
        return layout

    def _seam(self, head: list[Row]) -> tuple[Seam | None, int | None]:
        """Find tables side by side. If a wider one is under them, also return its first line."""
        whole = first_seam(head, self.is_sheet)
        if whole and whole.is_sure:
            return whole, None
        for index in islice(after_gaps(head), _MOST_BANDS):
            if (seam := first_seam(head[:index], self.is_sheet)) and seam.is_sure:
                is_crossed = any(row.text(seam.column - 1) for row in head)
                return seam, head[index].line if is_crossed else None
        return whole, None

    def _stacked(self, file: DataFile, rows: Iterator[Row]) -> Layout:
        def part(start: int | None, stop: int | None) -> Callable[[DataFile], Grid]:
            return self._lines(start or self.lines.start, stop or self.lines.stop).grid

        shift = self.columns.start
        merges = {
            line: [range(each.start - shift, each.stop - shift) for each in own]
            for line, spans in self.merges.items()
            if (own := [span for span in spans if span.start in self.columns])
        }
        return Layout(file, rows, list(self.facts), Surroundings(self.is_sheet, merges, part))

    def _lines(self, start: int, stop: int) -> "Page":
        return replace(self, lines=range(start, stop))

    def _own_rows(self) -> Iterator[Row]:
        rows = self.read_rows()
        if self.lines != _ALL:
            rows = dropwhile(lambda row: row.line < self.lines.start, rows)
            rows = takewhile(lambda row: row.line < self.lines.stop, rows)
        if self.columns != _ALL:
            rows = (Row(r.line, r.cells[self.columns.start : self.columns.stop]) for r in rows)
        return rows
