"""Choose round numbers for an axis, and write them briefly."""

import math
from dataclasses import dataclass

from nl2sql.presentation.columns import ColumnStyle

_STEPS = (1, 2, 2.5, 5)
_ABBREVIATIONS = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
_SMALLEST_ABBREVIATED = 10_000


@dataclass(frozen=True)
class Axis:
    """An axis has ticks in rising order, each with its label."""

    ticks: list[float]
    labels: list[str]


def round_ticks(low: float, high: float, most: int, is_whole: bool = False) -> list[float]:
    """Return at most `most` evenly spaced, round numbers, or three, that reach past both ends."""
    if high - low <= max(abs(low), abs(high)) * 1e-9 + 1e-200:
        low, high = (min(low, 0), max(high, 0)) if abs(high) > 1e-200 else (0, 1)
    intervals = max(most - 1, 2)
    power = math.floor(math.log10((high - low) / intervals))
    steps = (step * 10.0**each for each in range(power, power + 3) for step in _STEPS)
    for step in steps:
        step = max(step, 1) if is_whole else step
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if last - first <= intervals and not (is_whole and step % 1):
            break
    return [float(f"{number * step:.14g}") for number in range(first, last + 1)]


def number_axis(low: float, high: float, most: int, style: ColumnStyle) -> Axis:
    """Return an axis for the numbers of a column, from `low` to `high`."""
    ticks = round_ticks(low, high, most, is_whole=style.kind == "integer")
    return Axis(ticks, tick_labels(ticks, style))


def tick_labels(ticks: list[float], style: ColumnStyle) -> list[str]:
    """Write the ticks of one axis in one unit, such as "250k", with no digit lost."""
    if not style.is_figure:
        return [f"{tick:.12g}" for tick in ticks]
    scaled = [tick * style.scale for tick in ticks]
    largest = max(map(abs, scaled))
    is_long = _SMALLEST_ABBREVIATED <= largest < 1e15 and not style.is_percent
    size, mark = next(each for each in _ABBREVIATIONS if largest >= each[0]) if is_long else (1, "")
    unit = "%" if style.is_percent else ""
    return [f"{tick / size:z,.12g}{mark if tick else ''}{unit}" for tick in scaled]
