"""Draw a plot in text. plotext draws whatever has two axes; bars are lines with their figures."""

import re
from itertools import groupby, pairwise

import plotext
from rich.cells import cell_len
from textual.content import Content

from nl2sql.presentation.plots import Plot
from nl2sql.presentation.ticks import Axis
from nl2sql.printable import one_line
from nl2sql.ui.content import QUIET, cell, lines, text

_COLOURS = (
    "$primary",
    "$warning",
    "$success",
    "$accent",
    "$error",
    "$foreground",
    "$secondary",
    "$primary 55%",
)
# Each series has a sign of its own too, for a screen with no colour.
_POINTS = "●■▲◆○□△◇"
_FILLS = "█▓▒░#=+:"
_EIGHTHS = " ▏▎▍▌▋▊▉"
_SMALLEST = (24, 6)
_NARROWEST_WITH_FIGURES = 40
_MOST_MARKED_POINTS = 40
_MOST_TICKS = 9
_AXIS_LINES = 2  # under the canvas: the x axis and its labels
_COLOUR_CODE = re.compile(r"\x1b\[(?:38;5;(\d+)|[\d;]*)m")

plotext.terminal.limit(False, False)


def drawn(plot: Plot, width: int, height: int, most_bars: int | None = None) -> Content:
    """Return a plot in so many cells. With `most_bars`, bars may run on past the height."""
    if width < _SMALLEST[0] or height < _SMALLEST[1] - 2 * (plot.kind == "bar"):
        return text("No room for the chart.", QUIET)
    legend = _legend(plot, width)
    if plot.kind == "bar":
        room = most_bars or height - 1 - len(legend) - bool(plot.left_out)
        is_cut = len(plot.labels) * len(plot.series) > room
        plot = plot.with_most_bars(room - (is_cut and not plot.left_out))
    note = [cell(plot.left_out, width, QUIET)] if plot.left_out else []
    if plot.kind == "bar":
        # Beside its table, a narrow chart can leave the figures to that.
        bars = _bars(plot, width, with_figures=bool(most_bars) or width >= _NARROWEST_WITH_FIGURES)
        return lines([cell(plot.title, width, "bold"), *legend, *bars, *note])
    title, peak = one_line(plot.y_title), f"  peak {plot.peak}"
    heading = (text(title, "bold") + text(peak, QUIET)).truncate(width, ellipsis=True)
    below = cell(f"{plot.x_title} →", width, QUIET, right=True)
    canvas = _canvas(plot, width, max(height - 2 - len(legend) - len(note), 4))
    return lines([heading, *legend, *canvas, below, *note])


def _legend(plot: Plot, width: int) -> list[Content]:
    signs = _FILLS if plot.kind in ("bar", "histogram") else _POINTS
    rows: list[Content] = []
    for number, series in enumerate(plot.series if plot.series[1:] else ()):
        entry = text(f"{signs[number]} ", _COLOURS[number]) + text(one_line(series.name, 20))
        if rows and rows[-1].cell_length + 2 + entry.cell_length <= width:
            rows[-1] += text("  ") + entry
        else:
            rows.append(entry)
    return rows


def _bars(plot: Plot, width: int, with_figures: bool) -> list[Content]:
    figures = {value: plot.y.number(value) for value in plot.values if with_figures}
    figure_width = min(max(map(len, [*figures.values(), "∅"])), width // 2)
    label_width = min(max(map(cell_len, plot.labels)), (width - figure_width) * 2 // 5)
    room = max(width - label_width - figure_width - 3, 1)
    low, high = min([0, *plot.values]), max([0, *plot.values])
    scale = room / (high - low) if high - low > 1e-200 else 0
    zero = round(-low * scale)
    rows = []
    for index, label in enumerate(plot.labels):
        for number, series in enumerate(plot.series):
            value, fill = series.values[index], _FILLS[number]
            whole, eighths = divmod(round(abs(value or 0) * scale * 8), 8)
            is_negative = value is not None and value < 0
            colour = "$error" if is_negative and not plot.series[1:] else _COLOURS[number]
            left = fill * min(whole + (eighths > 3), zero) if is_negative else ""
            right = "" if is_negative else fill * whole + _EIGHTHS[eighths].strip()
            figure = "∅" if value is None else figures.get(value, "")
            parts = [
                cell("" if number else label, label_width) + " ",
                cell(figure, figure_width, QUIET, right=True),
                text(f" {left.rjust(zero)}", colour),
                text("│", QUIET),
                text(right[: room - zero], colour),
            ]
            rows.append(Content().join(parts))
    return rows


def _canvas(plot: Plot, width: int, height: int) -> list[Content]:
    y_axis, rows = _even_axis(plot, height - _AXIS_LINES)
    x_axis = plot.x_axis(width - max(map(len, y_axis.labels)) - 6)
    across = _Scale([*plot.positions, *x_axis.ticks])
    up = _Scale(y_axis.ticks)
    figure = plotext.figure
    figure.clear()
    figure.plot_size(width, rows + _AXIS_LINES)
    figure.theme("colorless")
    for name, axis, scale in (("x", x_axis, across), ("y", y_axis, up)):
        figure.axes(False, axis=name, side="upper" if name == "x" else "right")
        figure.ruler(name).lim(0, 1)
        figure.ruler(name).ticks(*scale.ticks(axis))
    for number, series in enumerate(plot.series):
        colour = plotext.pixel(foreground=number + 1)
        if plot.kind == "histogram":
            sign = plotext.marker(_FILLS[number], colour)
            for count, (low, high) in zip(series.values, pairwise(plot.positions), strict=True):
                part = (high - low) / len(plot.series)
                sides = [across.of(low + (number + edge) * part) for edge in (0.15, 0.85)]
                if count:
                    figure.draw(figure.rectangle(sides, [0, up.of(count)], marker=sign))
            continue
        points = zip(plot.positions, series.values, strict=True)
        for is_gap, run in groupby(points, key=lambda point: point[1] is None):
            if is_gap:
                continue
            xs, ys = zip(*((across.of(x), up.of(y or 0)) for x, y in run), strict=True)
            is_crowded = len(plot.positions) > _MOST_MARKED_POINTS
            if plot.kind == "line" or (is_crowded and not plot.series[1:]):
                dots = figure.signal(list(xs), list(ys), marker=plotext.marker("braille", colour))
                figure.draw(dots.lines(plot.kind == "line"))
            if not is_crowded or (plot.kind == "scatter" and plot.series[1:]):
                sign = plotext.marker(_POINTS[number], colour)
                figure.draw(figure.signal(list(xs), list(ys), marker=sign))
    return [_coloured(line) for line in figure.build().string().splitlines()]


def _even_axis(plot: Plot, room: int) -> tuple[Axis, int]:
    """Return the y axis that shows most detail with each tick exactly on a row, and its rows."""

    def rows_a_step(axis: Axis) -> int:
        return max((room - 1) // (len(axis.ticks) - 1), 1)

    def detail(axis: Axis) -> tuple[float, int]:
        return rows_a_step(axis) / (axis.ticks[1] - axis.ticks[0]), len(axis.ticks)

    most = min(max(room // 2 + 1, 3), _MOST_TICKS)
    axis = max(map(plot.y_axis, range(min(most, 4), most + 1)), key=detail)
    return axis, rows_a_step(axis) * (len(axis.ticks) - 1) + 1


class _Scale:
    """A scale maps numbers onto 0 to 1, so that the library never meets an extreme one."""

    def __init__(self, numbers: list[float]) -> None:
        self._low, self._span = min(numbers), max(numbers) - min(numbers)

    def of(self, number: float) -> float:
        return min(max((number - self._low) / self._span, 0), 1) if self._span else 0.5

    def ticks(self, axis: Axis) -> tuple[list[float], list[str]]:
        return [self.of(tick) for tick in axis.ticks], [each or "''" for each in axis.labels]


def _coloured(line: str) -> Content:
    """Turn the library's numbered colours into the theme's."""
    first, *rest = _COLOUR_CODE.split(line)
    runs = zip([None, *rest[::2]], [first, *rest[1::2]], strict=True)
    return Content.assemble(*((run, _COLOURS[int(n) - 1] if n else QUIET) for n, run in runs))
