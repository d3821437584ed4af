"""Work out which segments hold most of a change, and which dimension shows that best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from nl2sql.semantics.view import Field

_MOST_SPLITS = 8
_MOST_SEGMENTS = 1000
_MOST_LEADERS = 3
_MOST_SHOWN = 6
_ENOUGH = 2 / 3  # of the change, after which no more segments are named
_NEARLY_ALL = 0.9
_FEW_VALUES = 50
_NOISE = 1e-9  # Sums of floating-point numbers differ by this much with their order.
_ROUNDING = 1e-3  # of the change, which a measure that rounds its total may be out by


@dataclass(frozen=True)
class Change:
    """A change is a measure in two periods, for one segment or for the whole."""

    before: float | None
    after: float | None
    rows_before: float = 0
    rows_after: float = 0
    name: str | None = None

    @property
    def amount(self) -> float:
        before, after = self.before or 0, self.after or 0
        return 0 if math.isclose(before, after, rel_tol=_NOISE) else after - before

    @property
    def size(self) -> float:
        return abs(self.before or 0) + abs(self.after or 0)

    @property
    def has_both(self) -> bool:
        return self.before is not None and self.after is not None


@dataclass(frozen=True)
class Split:
    """A split is a change, taken apart by the values of one dimension."""

    dimension: Field
    whole: Change
    segments: Sequence[Change]
    is_sum: bool  # The measure is a sum or a count, and not a ratio.

    @cached_property
    def adds_up(self) -> bool:
        """Return whether the segments make the whole in both periods, as orders by brand do not."""
        slack = _ROUNDING * abs(self.whole.amount) if self._has_fractions else 0
        befores = math.fsum(each.before or 0 for each in self.segments)
        afters = math.fsum(each.after or 0 for each in self.segments)
        return self.is_sum and all(
            math.isclose(parts, whole or 0, rel_tol=_NOISE, abs_tol=slack)
            for parts, whole in ((befores, self.whole.before), (afters, self.whole.after))
        )

    @property
    def _has_fractions(self) -> bool:
        return any((each.before or 0) % 1 or (each.after or 0) % 1 for each in self.segments)

    @property
    def recurs(self) -> bool:
        """Return whether any value is in both periods, as an order's number never is."""
        return any(each.before and each.after for each in self.segments if each.name is not None)

    def pull(self, segment: Change) -> float:
        """Return how far a segment moved the way of the whole. A ratio is weighed by its rows."""
        pull = segment.amount * math.copysign(1, self.whole.amount)
        if self.is_sum:
            return pull
        rows = min(segment.rows_before, segment.rows_after) if segment.has_both else 0
        return pull * rows / max(self.whole.rows_before, self.whole.rows_after, 1)

    def share(self, segments: Sequence[Change]) -> float:
        """Return the part of the change that is in some segments, where 1 is all of it."""
        return math.fsum(map(self.pull, segments)) / abs(self.whole.amount)

    @cached_property
    def _ranked(self) -> list[Change]:
        return sorted(self.segments, key=lambda each: (-self.pull(each), each.name or ""))

    @cached_property
    def leaders(self) -> list[Change]:
        """Return the fewest segments that hold enough of the change, or else the first few."""
        leaders: list[Change] = []
        for segment in self._ranked[:_MOST_LEADERS]:
            if self.pull(segment) > 0 and self.share(leaders) < _ENOUGH:
                leaders.append(segment)
        return leaders

    @property
    def against(self) -> Change | None:
        """Return the segment that moved most the other way, if that is worth a mention."""
        last = self._ranked[-1]
        return last if self.share([last]) <= -0.1 else None

    @property
    def score(self) -> tuple[bool, bool, float]:
        """Return how much it tells. It is highest where a few small segments hold the change.

        A segment that is nearly all of the measure holds most of any change, which is no news.
        """
        if not self.leaders:
            return self.adds_up, False, 0
        moved = math.fsum(max(self.pull(each), 0) for each in self.segments)
        held = math.fsum(map(self.pull, self.leaders)) / moved
        size = sum(map(self._size, self.leaders)) / sum(map(self._size, self.segments))
        is_most = self.is_sum and self.share(self.leaders) > 0.5 and size < _NEARLY_ALL
        return self.adds_up, is_most, held * (1 - size) / math.sqrt(len(self.leaders))

    def _size(self, segment: Change) -> float:
        return segment.size if self.is_sum else segment.rows_before + segment.rows_after

    @cached_property
    def named(self) -> list[str | None]:
        """Return the segments that get a row of their own. NULL always does."""
        if len(self.segments) <= _MOST_SHOWN + 1:
            return [each.name for each in self._ranked]
        by_size = sorted(self._ranked, key=lambda each: -abs(self.pull(each)))
        first = [*self.leaders, *filter(None, [self.against]), *by_size]
        names = list(dict.fromkeys(each.name for each in first))
        return [name for place, name in enumerate(names) if place < _MOST_SHOWN or name is None]

    @property
    def others(self) -> str | None:
        """Return a name that no segment has for the row of the others, if any remain."""
        if len(self.named) == len(self.segments):
            return None
        name, taken = "all others", {(each or "").casefold() for each in self.named}
        while name in taken:
            name = f"({name})"
        return name


def worth_splitting(values: dict[Field, int], rows: float) -> list[Field]:
    """Return the dimensions to try, given how many values each has among so many rows."""
    labelled = {(field.thing, count) for field, count in values.items() if field.kind == "label"}
    telling = [
        field
        for field, count in values.items()
        if 2 <= count <= min(rows / (2 if count <= _FEW_VALUES else 5), _MOST_SEGMENTS)
        # A store's city is only the store again, if each store has its own.
        if field.kind == "label" or (field.thing, count) not in labelled
    ]
    telling.sort(key=lambda f: (values[f] > _FEW_VALUES, f.kind != "label", values[f]))
    return telling[:_MOST_SPLITS]


def decimal_places(changes: Sequence[Change], whole: Change) -> int | None:
    """Return the places to round to, so that the change still shows. None is for whole numbers."""
    figures = [figure for each in changes for figure in (each.before, each.after) if figure]
    if all(isinstance(figure, int) for figure in figures):
        return None
    smallest = abs(whole.amount) or whole.size or 1
    return min(max(2, 1 - math.floor(math.log10(smallest))), 10)
