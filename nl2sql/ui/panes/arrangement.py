"""Work out where each pane goes, from the screen's size, the user's wishes and what is on show."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict
from textual.geometry import Region, Size, clamp

Slot = Literal["schema", "conversation", "results", "trace"]

_NARROWEST = 14
_NARROWEST_MIDDLE = 24
_LOWEST = 4
_WIDTH_STEP, _HEIGHT_STEP = 4, 2  # cells


class PaneSizes(BaseModel):
    """These are the sizes that the user chose, in percent of the screen. None is left to us."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    schema_width: float | None = None
    trace_width: float | None = None
    schema_height: float | None = None
    conversation_height: float | None = None
    trace_height: float | None = None
    hidden: list[Slot] = []


@dataclass(frozen=True)
class Needs:
    """These are the lines that the last exchange and the rows would take, with their frames."""

    conversation: int
    results: int  # 0 while there are no rows


def side_widths(size: Size, sizes: PaneSizes) -> tuple[int, int]:
    """Return the widths of the schema and of the trace, which are 0 where they are hidden."""
    left = _cells(sizes.schema_width, size.width, clamp(size.width * 21 // 100, 22, 32))
    right = _cells(sizes.trace_width, size.width, clamp(size.width * 35 // 100, 34, 60))
    room = size.width - _NARROWEST_MIDDLE
    right = 0 if "trace" in sizes.hidden else clamp(right, _NARROWEST, room - _NARROWEST)
    left = 0 if "schema" in sizes.hidden else clamp(left, _NARROWEST, room - right)
    return left, right


def side_by_side(size: Size, sizes: PaneSizes, needs: Needs, current: str) -> dict[str, Region]:
    """Return the place of each pane that shows on a wide screen.

    The rows reach under the schema, unless the user is in that.
    """
    (width, height), (left, right) = size, side_widths(size, sizes)
    middle, split = width - left - right, _conversation_height(height, sizes, needs)
    places = {"conversation": Region(left, 0, middle, split)}
    if needs.results and current not in ("schema", "column") and 0 < split < height:
        places["schema"] = Region(0, 0, left, split)
        places["results"] = Region(0, split, left + middle, height - split)
    else:
        top = _upper(sizes.schema_height, height, height * 2 // 3)
        places["schema"], places["column"] = Region(0, 0, left, height).split_horizontal(top)
        places["results"] = Region(left, split, middle, height - split)
    top = _upper(sizes.trace_height, height, height * 11 // 20)
    places["trace"], places["detail"] = Region(width - right, 0, right, height).split_horizontal(
        top
    )
    return {name: place for name, place in places.items() if place.area}


def one_at_a_time(size: Size, sizes: PaneSizes, needs: Needs, current: str) -> dict[str, Region]:
    """Return the places on a small screen. The conversation has the first rows under it."""
    whole = size.region
    if current in ("schema", "column"):
        return dict(zip(("schema", "column"), whole.split_vertical(size.width // 2), strict=True))
    if current in ("trace", "detail"):
        top = _upper(sizes.trace_height, size.height, size.height // 2)
        return dict(zip(("trace", "detail"), whole.split_horizontal(top), strict=True))
    split = _conversation_height(size.height, sizes, needs)
    if current == "results" or not needs.results or not 2 * _LOWEST <= split < size.height:
        return {current: whole}
    return dict(zip(("conversation", "results"), whole.split_horizontal(split), strict=True))


def resized(
    sizes: PaneSizes, size: Size, places: dict[str, Region], current: str, wider: int, taller: int
) -> PaneSizes:
    """Return the sizes once the current pane has grown by so many steps, or shrunk."""
    changes: dict[str, float] = {}
    upper = {"column": "schema", "results": "conversation", "detail": "trace"}.get(current, current)
    if taller and upper in places:
        lines = places[upper].height + _HEIGHT_STEP * (taller if upper == current else -taller)
        changes[f"{upper}_height"] = (
            100 * clamp(lines, _LOWEST, size.height - _LOWEST) / size.height
        )
    for side, cells in zip(("schema", "trace"), side_widths(size, sizes), strict=True):
        if wider and cells and upper in (side, "conversation"):
            cells += _WIDTH_STEP * wider if upper == side else -_WIDTH_STEP * wider // 2
            changes[f"{side}_width"] = 100 * cells / size.width
    return sizes.model_copy(update={name: round(share, 2) for name, share in changes.items()})


def _conversation_height(height: int, sizes: PaneSizes, needs: Needs) -> int:
    if "results" in sizes.hidden or "conversation" in sizes.hidden:
        return height if "results" in sizes.hidden else 0
    for_rows = clamp(needs.results, _LOWEST, max(height * 3 // 10, _LOWEST))
    least = max(height - needs.results, height * 2 // 5) if needs.results else height * 2 // 3
    usual = min(max(needs.conversation, min(least, height * 2 // 3)), height - for_rows)
    return _upper(sizes.conversation_height, height, usual)


def _upper(percent: float | None, height: int, usual: int) -> int:
    """Return the height of a pane that has another under it."""
    lowest = min(_LOWEST, height // 2)
    return clamp(_cells(percent, height, usual), lowest, height - lowest)


def _cells(percent: float | None, whole: int, usual: int) -> int:
    return usual if percent is None else round(whole * percent / 100)
