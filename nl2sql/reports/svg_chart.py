"""Draw a plot as SVG that can stand inside a page: it has no script, and links to nothing."""

from itertools import pairwise
from typing import Any
from xml.etree import ElementTree

import pygal
from pygal.etree import etree
from pygal.style import Style

from nl2sql.presentation.plots import COLOURS, Plot, Series
from nl2sql.presentation.ticks import Axis
from nl2sql.printable import one_line

_WIDTH, _HEIGHT, _BAR_HEIGHT = 800, 320, 24
_CHARACTERS_ACROSS = 90
_MOST_TICKS = 7
_MOST_DOTS = 60  # on a line. More would hide it.
_FONT = "system-ui, Helvetica, Arial, sans-serif"
_STYLE = Style(
    background="transparent",
    plot_background="transparent",
    foreground="#3a424d",
    foreground_strong="#3a424d",
    foreground_subtle="#8a929d",
    guide_stroke_color="#dde1e6",
    major_guide_stroke_color="#dde1e6",
    guide_stroke_dasharray="none",
    major_guide_stroke_dasharray="none",
    opacity="1",
    stroke_opacity="1",
    stroke_width="2",
    colors=COLOURS,
    value_colors=("#3a424d",) * len(COLOURS),
    font_family=_FONT,
    label_font_size=12,
    major_label_font_size=12,
    value_font_size=11,
    title_font_size=13,
    legend_font_size=12,
)

etree.to_etree()  # pygal would otherwise use lxml if that happens to be installed.


def as_svg(plot: Plot) -> str:
    """Return a plot as an `<svg>` element."""
    axis = plot.y_axis(_MOST_TICKS)
    options = {
        "style": _STYLE,
        "js": [],
        "width": _WIDTH,
        "height": _HEIGHT,
        "margin": 12,
        "margin_right": 36,
        "show_legend": len(plot.series) > 1,
        "legend_at_bottom": True,
        "legend_at_bottom_columns": min(len(plot.series), 4),
        "truncate_legend": 26,
        "truncate_label": 32,
        "range": (axis.ticks[0], axis.ticks[-1]),
        "y_labels": _ticks(axis),
        "y_labels_major_count": 0,
        "value_formatter": plot.y.number,
        "x_title": _title(plot.x_title),
        "y_title": _title(plot.y_title),
    }
    draw = {"bar": _bars, "histogram": _histogram}.get(plot.kind, _points)
    return _standing_alone(draw(plot, options).render_tree(), f"{plot.title}. Highest: {plot.peak}")


def _title(text: str) -> str:
    return one_line(text, 40)


def _ticks(axis: Axis) -> list[dict[str, Any]]:
    return [{"value": t, "label": label} for t, label in zip(axis.ticks, axis.labels, strict=True)]


def _bars(plot: Plot, options: dict[str, Any]) -> Any:
    """Lay the bars on their sides, where labels of any length can be read."""
    count = len(plot.labels) * len(plot.series)
    height = count * _BAR_HEIGHT // min(len(plot.series), 2) + 110 + 20 * len(plot.series[1:5:3])
    titles = {"x_title": options["y_title"], "y_title": options["x_title"] if count > 3 else None}
    chart = pygal.HorizontalBar(**options | titles | {"height": height})
    chart.x_labels = plot.labels[::-1]  # pygal starts at the bottom.
    for series in plot.series:
        chart.add(_name(series), series.values[::-1])
    return chart


def _points(plot: Plot, options: dict[str, Any]) -> Any:
    is_line = plot.kind == "line"
    chart = pygal.XY(**options, stroke=is_line, x_labels=_ticks(plot.x_axis(_CHARACTERS_ACROSS)))
    for series in plot.series:
        has_gaps = None in series.values  # A point between two gaps has no line to show it.
        chart.add(
            _name(series),
            [
                (x, y)
                for x, y in zip(plot.positions, series.values, strict=True)
                if is_line or y is not None
            ],
            allow_interruptions=True,
            show_dots=not is_line or has_gaps or len(plot.positions) <= _MOST_DOTS,
            dots_size=3 if len(plot.positions) <= _MOST_DOTS else 1.5,
        )
    return chart


def _histogram(plot: Plot, options: dict[str, Any]) -> Any:
    chart = pygal.Histogram(**options, x_labels=_ticks(plot.x_axis(_CHARACTERS_ACROSS)))
    for number, series in enumerate(plot.series):
        bars = []
        for count, (low, high) in zip(series.values, pairwise(plot.positions), strict=True):
            width = (high - low) / len(plot.series)
            bars.append((count, low + number * width, low + (number + 1) * width))
        chart.add(_name(series), bars)
    return chart


def _name(series: Series) -> str:
    return series.name or "''"


def _standing_alone(svg: ElementTree.Element, description: str) -> str:
    """Drop what pygal adds for its own scripts, and say in words what the chart shows."""
    for parent in list(svg.iter()):
        for child in list(parent):
            is_comment = not isinstance(child.tag, str)
            is_title = parent is svg and child.tag == "title"
            if is_comment or is_title or child.tag in ("script", "desc"):
                parent.remove(child)
    del svg.attrib["xmlns"]  # A page's parser knows it.
    svg.attrib |= {"role": "img", "aria-label": one_line(description)}
    return ElementTree.tostring(svg, encoding="unicode")
