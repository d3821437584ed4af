"""Draw a result's rows as a table, formatting only the cells that are in view."""

from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from textual.binding import Binding
from textual.content import Content

from nl2sql.printable import one_line
from nl2sql.sources.rows.result import QueryResult, Row
from nl2sql.ui.content import CURSOR, QUIET, cell, text
from nl2sql.ui.widgets.line_list import LineList

if TYPE_CHECKING:
    from nl2sql.presentation.columns import ColumnStyle, StyledResult

NULL = "∅ NULL"

_WIDEST_TEXT = 40
_MEASURED_ROWS = 200


class ResultGrid(LineList):
    """This list has a row on each line, and a cursor that also moves between columns."""

    BINDINGS = [
        Binding("left,h", "column(-1)", id="left"),
        Binding("right,l", "column(1)", id="right"),
    ]
    header_lines = 1

    def __init__(self) -> None:
        super().__init__()
        self.result = QueryResult([], [], [])
        self.rows: list[Row] = []  # as sorted and filtered
        self.column = 0
        self.sorted_by: tuple[int, bool] | None = None  # a column, and whether descending
        self._first_column = 0
        self._widths: list[int] = []
        self._styles: list[ColumnStyle] = []

    def show(self, shown: "StyledResult | None") -> None:
        self.result = shown.result if shown else QueryResult([], [], [])
        self._styles, self.sorted_by = shown.styles if shown else [], None
        self.column = self._first_column = 0
        self._widths = [cell_len(one_line(s.heading, _WIDEST_TEXT)) + 2 for s in self._styles]
        self.set_rows(self.result.rows)

    @property
    def whole_width(self) -> int:
        """Return the width at which no column is cut, with room for the scrollbar."""
        return sum(self._widths) + 3 * len(self._widths) - 2

    def set_rows(self, rows: list[Row]) -> None:
        self.rows = rows
        self._widen(rows[:_MEASURED_ROWS] + rows[-_MEASURED_ROWS:])
        self.set_lines(len(rows))

    def _widen(self, rows: list[Row]) -> None:
        for row in rows:
            cells = map(_shown, row, self._styles)
            self._widths = list(map(max, self._widths, map(cell_len, cells)))

    def action_move(self, by: int) -> None:
        super().action_move(by)
        self._widen(self.rows[max(self.cursor - 50, 0) : self.cursor + 50])

    @property
    def value(self) -> Any:
        return self.rows[self.cursor][self.column]

    @property
    def cursor_style(self) -> str:
        return "on $primary 12%" if self.has_focus else ""

    def line(self, index: int, width: int) -> Content:
        parts: list[Content] = []
        for position in range(self._first_column, len(self._widths)):
            room = min(self._widths[position], width)
            if room < 1:
                break
            part = self._cell(index, position, room)
            if (index, position) == (self.cursor, self.column) and self.has_focus:
                part = part.stylize(f"bold underline {CURSOR}")
            parts.append(part)
            width -= room + 3
        joined = text(" │ ", QUIET).join(parts)
        return joined.stylize_before("bold on $panel") if index < 0 else joined

    def _cell(self, index: int, position: int, width: int) -> Content:
        style = self._styles[position]
        right = style.is_to_the_right
        if index < 0:
            arrow = {(position, False): " ▲", (position, True): " ▼"}.get(
                self.sorted_by or (-1, True)
            )
            return cell(style.heading + (arrow or ""), width, right=right)
        value = self.rows[index][position]
        return cell(_shown(value, style), width, f"italic {QUIET}" if value is None else "", right)

    def action_column(self, by: int) -> None:
        self.column = max(min(self.column + by, len(self._widths) - 1), 0)
        self._first_column = min(self._first_column, self.column)
        room = self.scrollable_content_region.width + 3
        while self._first_column < self.column and room < sum(
            width + 3 for width in self._widths[self._first_column : self.column + 1]
        ):
            self._first_column += 1
        self.refresh()
        self.post_message(self.Moved(self.cursor))


def _shown(value: Any, style: "ColumnStyle") -> str:
    return NULL if value is None else one_line(style.written(value), _WIDEST_TEXT + 1)
