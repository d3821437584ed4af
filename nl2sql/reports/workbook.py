"""Write a report as an Excel workbook: an overview, and a sheet with a chart for each section."""

import math
import re
from bisect import bisect_left
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from nl2sql.presentation.charts import column_names
from nl2sql.presentation.columns import ColumnStyle, StyledResult
from nl2sql.presentation.plots import COLOURS, Plot
from nl2sql.printable import one_line, printable
from nl2sql.reports.edition import Edition, Outcome
from nl2sql.sources.export.workbook import HEADING, MOST_ROWS, Workbook, new_workbook
from nl2sql.sources.rows.result import number_in

_TEXT_WIDTH = 110  # characters, over which a sheet's opening lines run
_SPARE_WIDTH = 10  # of a column to the right of the table
_CHART_COLUMNS, _CHART_ROWS = 9, 19
_LINE_HEIGHT, _TALLEST_ROW = 15, 409  # points
_MOST_MARKERS = 60  # on a line. More would hide it.
_MEASURED_ROWS = 200
_TITLE = {"bold": True, "font_size": 14}
_QUIET = {"font_color": "#565F6B"}
_WARNING = {"bg_color": "#FDF5E1"}
_FAILED = {"font_color": "#B3261E", "bold": True}
_CODE = {"font_name": "Consolas", "font_size": 9, **_QUIET}
_TYPES = {
    "bar": {"type": "bar"},
    "line": {"type": "line"},
    "scatter": {"type": "scatter"},
    "histogram": {"type": "column"},
}


def write_workbook(edition: Edition, path: Path) -> None:
    with new_workbook(path) as workbook:
        workbook.book.set_properties({"title": one_line(edition.title, 250)})
        overview = _Sheet(workbook, "Overview", [_TEXT_WIDTH])
        overview.paragraph(edition.title, **_TITLE)
        overview.paragraph(edition.facts, **(_FAILED if edition.failed else _QUIET))
        for notice in edition.notices:
            overview.paragraph(f"About the source: {notice}", **_QUIET)
        for number, outcome in enumerate(edition.outcomes, 1):
            sheet = _Sheet(workbook, _sheet_name(number, outcome.question), _widths(outcome.shown))
            _write_section(sheet, outcome, edition)
            overview.row += 1
            overview.link(f"{number}. {outcome.question}", sheet)
            _write_answer(overview, outcome, only_warnings=True)


def _sheet_name(number: int, question: str) -> str:
    """Return a name of words alone, within the 31 units of UTF-16 that Excel allows."""
    name = " ".join([str(number), *re.findall(r"[^\W_]+", question.replace("'", ""))])
    return name.encode("utf-16-le")[:62].decode("utf-16-le", "ignore").strip()


class _Sheet:
    """A sheet is written from the top down. `widths` are those of its table's columns."""

    def __init__(self, workbook: Workbook, name: str, widths: list[int]) -> None:
        self.workbook, self.name, self.row = workbook, name, 0
        self.sheet = workbook.book.add_worksheet(name)
        self.sheet.hide_gridlines(2)
        self.sheet.set_landscape()
        self.sheet.fit_to_pages(1, 0)
        widths = [*widths, *[_SPARE_WIDTH] * (_TEXT_WIDTH // _SPARE_WIDTH)]
        for index, width in enumerate(widths):
            self.sheet.set_column(index, index, width)
        self._last_text_column = bisect_left(list(accumulate(widths)), _TEXT_WIDTH)

    def paragraph(self, text: str, **look: Any) -> None:
        """Write text across the sheet, in a row that is tall enough for all of it."""
        look |= {"text_wrap": True, "valign": "top"}
        scale, text = look.get("font_size", 11) / 11, printable(text)
        lines = sum(math.ceil(len(line) * scale / _TEXT_WIDTH) or 1 for line in text.split("\n"))
        if self._last_text_column:
            corners = self.row, 0, self.row, self._last_text_column
            self.sheet.merge_range(*corners, "", self.workbook.look(**look))
        self.workbook.text(self.sheet, self.row, 0, text, **look)
        self.sheet.set_row(self.row, min(lines * _LINE_HEIGHT * scale + 3, _TALLEST_ROW))
        self.row += 1

    def link(self, text: str, target: "_Sheet") -> None:
        self.sheet.write_url(self.row, 0, f"internal:'{target.name}'!A1")
        self.paragraph(text, bold=True, font_color=COLOURS[0])


def _widths(shown: StyledResult | None) -> list[int]:
    widths = []
    for index, style in enumerate(shown.styles if shown else ()):
        cells = (row[index] for row in shown.result.rows[:_MEASURED_ROWS]) if shown else ()
        sizes = (len(style.written(cell)) for cell in cells if cell is not None)
        widths.append(min(max([len(style.title), *sizes]) + 4, 50))
    return widths


def _write_answer(sheet: _Sheet, outcome: Outcome, only_warnings: bool = False) -> None:
    if outcome.error:
        sheet.paragraph(f"Failed: {outcome.error}", **_FAILED)
    else:
        sheet.paragraph(outcome.summary)
    for remark in outcome.remarks:
        if remark.is_warning or not only_warnings:
            look = _WARNING if remark.is_warning else _QUIET
            sheet.paragraph(f"{remark.label}: {remark.text}", **look)


def _write_section(sheet: _Sheet, outcome: Outcome, edition: Edition) -> None:
    sheet.paragraph(outcome.question, **_TITLE)
    _write_answer(sheet, outcome)
    sheet.paragraph(edition.facts, **_QUIET)
    sheet.row += 1
    if shown := outcome.shown:
        top = sheet.row
        _write_table(sheet, shown)
        if outcome.plot:
            _write_chart(sheet, outcome, top)
            sheet.row = max(sheet.row, top + _CHART_ROWS + 1)
        sheet.row += 1
    sheet.paragraph("SQL", bold=True)
    sheet.paragraph(outcome.sql, **_CODE)


def _number_format(style: ColumnStyle) -> dict[str, str]:
    """Return the format that shows a cell as the screen does, while the cell keeps its value."""
    if not style.is_figure:
        return {"num_format": "yyyy-mm-dd"} if style.is_midnight else {}
    digits = "0.000E+00" if style.places is None else f"#,##0.{'0' * style.places}".rstrip(".")
    # The first multiplies by 100 as it shows a number, and the second only adds the sign.
    unit = "%" if style.scale == 100 else '"%"' if style.is_percent else ""
    return {"num_format": digits + unit}


def _write_table(sheet: _Sheet, shown: StyledResult) -> None:
    workbook, top = sheet.workbook, sheet.row
    room = MOST_ROWS - top - 10
    for index, style in enumerate(shown.styles):
        align = "right" if style.is_to_the_right else "left"
        workbook.text(sheet.sheet, top, index, style.title, align=align, **HEADING)
        look = {"align": align, **_number_format(style)}
        for number, row in enumerate(shown.result.rows[:room], top + 1):
            workbook.cell(sheet.sheet, number, index, row[index], style.kind, **look)
    sheet.row += min(len(shown.result.rows), room) + 1
    if len(shown.result.rows) > room:
        sheet.paragraph(f"A sheet holds only these first {room:,} rows.", **_WARNING)


def _write_chart(sheet: _Sheet, outcome: Outcome, top: int) -> None:
    """Add a native chart. It reads the table, or a block of its own where that must be pivoted."""
    assert outcome.shown and outcome.plot
    plot, left = outcome.plot, len(outcome.shown.styles) + 1
    columns = _table_columns(outcome, plot)
    if columns is None:
        columns = _write_chart_data(sheet, plot, top, left + _CHART_COLUMNS + 1)
    chart, (across, *values) = sheet.workbook.book.add_chart(_TYPES[plot.kind]), columns
    for colour, column in zip(COLOURS, values, strict=False):
        cells = {
            "name": [sheet.name, top, column],
            "categories": [sheet.name, top + 1, across, top + len(plot.labels), across],
            "values": [sheet.name, top + 1, column, top + len(plot.labels), column],
        }
        chart.add_series(cells | _series_look(plot, colour))
    labels, numbers = _axes(plot, has_dates=across < left and plot.x.kind in ("date", "timestamp"))
    if plot.kind == "bar":  # Its bars lie on their sides, and the first is to be at the top.
        chart.set_y_axis(labels | {"reverse": True, "crossing": "max"})
        chart.set_x_axis(numbers)
    else:
        chart.set_x_axis(labels)
        chart.set_y_axis(numbers)
    chart.set_title({"none": True})
    chart.set_legend({"position": "bottom"} if plot.series[1:] else {"none": True})
    chart.set_size({"width": 75 * _CHART_COLUMNS, "height": 20 * _CHART_ROWS})
    sheet.sheet.insert_chart(top, left, chart, {"description": one_line(plot.title, 200)})
    sheet.workbook.text(sheet.sheet, top + _CHART_ROWS, left, plot.left_out, **_QUIET)


def _axes(plot: Plot, has_dates: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the settings of the axis of labels, and of the axis of values."""
    labels: dict[str, Any] = {"name": _axis_name(plot.x_title), "label_position": "low"}
    if has_dates:
        has_days = plot.x.kind == "date" or plot.x.is_midnight
        labels["num_format"] = "yyyy-mm-dd" if has_days else "yyyy-mm-dd hh:mm"
        labels["date_axis" if has_days and plot.kind == "line" else "text_axis"] = True
    is_large = max(map(abs, plot.values), default=0) * plot.y.scale >= 10 and plot.y.places
    numbers: dict[str, Any] = {
        "name": _axis_name(plot.y_title),
        "major_gridlines": {"visible": True, "line": {"color": "#DDE1E6"}},
        **_number_format(replace(plot.y, places=0) if is_large else plot.y),
    }
    if plot.kind in ("bar", "histogram") and min(plot.values, default=0) >= 0:
        numbers["min"] = 0  # Excel would start higher where the bars are alike.
    return labels, numbers


def _axis_name(title: str) -> str:
    return one_line(title, 60).replace("!", "ǃ")  # The library takes `a!B2` for a cell's address.


def _series_look(plot: Plot, colour: str) -> dict[str, Any]:
    paint = {"fill": {"color": colour}, "border": {"color": colour}}
    marker = {"marker": {"type": "circle", "size": 5, **paint}}
    if plot.kind == "line":
        has_room = len(plot.labels) <= _MOST_MARKERS
        return {"line": {"color": colour, "width": 2}, **(marker if has_room else {})}
    return marker if plot.kind == "scatter" else paint | {"gap": 60 if plot.kind == "bar" else 5}


def _table_columns(outcome: Outcome, plot: Plot) -> list[int] | None:
    """Return the table's columns of labels and of values, if they hold the plot just as it is."""
    shown, chart = outcome.shown, outcome.chart
    assert shown and chart
    names, rows = column_names(shown.result), shown.result.rows[: len(plot.labels)]
    if chart.series or chart.kind == "histogram" or not {chart.x, *chart.y} <= {*names}:
        return None
    x, *ys = map(names.index, [chart.x, *chart.y])

    def numbers(index: int) -> list[float | None]:
        found = (number_in(row[index], shown.styles[index].kind) for row in rows)
        return [None if number is None else float(number) for number in found]

    labels = [shown.styles[x].written(row[x]) for row in rows]
    is_same = [numbers(y) for y in ys] == [series.values for series in plot.series]
    return [x, *ys] if is_same and labels == plot.labels else None


def _write_chart_data(sheet: _Sheet, plot: Plot, top: int, left: int) -> list[int]:
    workbook, is_numbered = sheet.workbook, plot.kind == "scatter"
    sheet.sheet.set_column(left, left + len(plot.series), 18)
    workbook.text(sheet.sheet, top - 1, left, "The chart's data", **_QUIET)
    workbook.text(sheet.sheet, top, left, plot.x_title, **HEADING)
    for row, label in enumerate(plot.positions if is_numbered else plot.labels, top + 1):
        workbook.cell(sheet.sheet, row, left, label, "float" if is_numbered else "text")
    for column, series in enumerate(plot.series, left + 1):
        workbook.text(sheet.sheet, top, column, series.name, align="right", **HEADING)
        for row, value in enumerate(series.values, top + 1):
            workbook.cell(sheet.sheet, row, column, value, "float", **_number_format(plot.y))
    return list(range(left, left + len(plot.series) + 1))
