"""Put the findings of the analysis into sentences. They say where a change is, and never why."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from nl2sql.printable import counted, one_line
from nl2sql.semantics.change.measures import noun_of
from nl2sql.semantics.change.periods import Span
from nl2sql.semantics.change.queries import Queries
from nl2sql.semantics.change.segments import Change, Split, decimal_places

_LONGEST_NAME = 60
_UNEQUAL = 1.15  # Months differ by less than this, and other periods by more.


@dataclass(frozen=True)
class Coverage:
    """This is the time that the data covers."""

    span: Span
    days: int  # those that have rows
    today: date

    def gap_in(self, period: Span) -> str | None:
        """Return why a period is incomplete, if it is."""
        first, last = self.span.first, self.span.last
        # Data that has a row a month is not cut short by the days after its last row.
        usual = math.ceil((self.span.days - 1) / max(self.days - 1, 1)) or 1
        if period.first <= last and (period.last - last).days >= usual and last < self.today:
            return f"the data ends on {last}"
        if period.first <= self.today <= period.last:
            return "it is not over yet"
        if first <= period.last and (first - period.first).days >= usual:
            return f"the data starts on {first}"
        return None

    def days_of(self, period: Span) -> int:
        """Return the number of a period's days that lie within the data."""
        return Span(max(period.first, self.span.first), min(period.last, self.span.last)).days


@dataclass(frozen=True)
class Findings:
    """The findings are a change with its splits, of which the most telling comes first."""

    queries: Queries
    coverage: Coverage
    whole: Change
    days: Change  # the number of days with rows
    claimed: int  # the direction that the question takes for granted
    splits: Sequence[Split] = ()

    @property
    def _without_rows(self) -> list[Span]:
        pair, whole = self.queries.pair, self.whole
        lacks_before = not whole.rows_before or whole.before is None
        lacks_after = not whole.rows_after or whole.after is None
        return [p for p, lacks in ((pair.before, lacks_before), (pair.after, lacks_after)) if lacks]

    @property
    def empty(self) -> list[Span]:
        """Return the periods that have nothing to compare. One brand's sales may fall to 0."""
        queries, periods = self.queries, self._without_rows
        is_zero = len(periods) == 1 and queries.conditions and queries.measure.adds_up
        return [] if is_zero and self.coverage.days_of(periods[0]) > 0 else periods

    @property
    def _scope(self) -> str:
        """Return the conditions in words, with a space before them."""
        said = [one_line(each.words, 2 * _LONGEST_NAME) for each in self.queries.conditions]
        wanted = [each.removeprefix("for ") for each in said if each.startswith("for ")]
        unwanted = [f" {each}" for each in said if each and not each.startswith("for ")]
        return (f" for {', '.join(wanted)}" if wanted else "") + "".join(unwanted)

    @property
    def summary(self) -> str:
        """Return the change, and then where most of it is."""
        sentences = [self.premise]
        if self.splits:
            best, *others = self.splits
            sentences += [self.where(best), *self._against(best)]
            # A state with one store in it would only say the same again.
            said = [each.amount for each in best.leaders]
            others = [s for s in others if [each.amount for each in s.leaders] != said]
            sentences += [self.where(each) for each in others[:1] if all(each.score[:2])]
        elif self.whole.amount and not self.empty:
            sentences.append("No column splits it into segments that tell anything.")
        return " ".join(sentences)

    @property
    def premise(self) -> str:
        """Return what the measure did, which may not be what the question says."""
        pair, whole = self.queries.pair, self.whole
        if self.empty:
            return self._nothing_to_compare()
        name = self.queries.measure.name
        subject = name[0].upper() + name[1:] + self._scope
        before = f"{self._number(whole.before)} in {self._period(pair.before)}"
        after = f"{self._number(whole.after)} in {self._period(pair.after)}"
        if not whole.amount:
            return f"{subject} did not change: it was {before} and {after}."
        if self.claimed * whole.amount < 0:
            subject += f" did not {'fall' if self.claimed < 0 else 'rise'}. It"
        size = self._number(abs(whole.amount))
        if whole.before and whole.before > 0:
            percent = 100 * abs(whole.amount) / whole.before
            size += f" ({percent:,.1f}%)" if percent >= 0.05 else " (under 0.1%)"
        return f"{subject} {_moved(whole)} by {size}, from {before} to {after}."

    def _nothing_to_compare(self) -> str:
        pair, data = self.queries.pair, self.coverage.span
        empty = " or ".join(map(str, self.empty))
        name = self.queries.measure.name
        sentences = [f"There are no rows{self._scope} in {empty}, so {name} cannot be compared."]
        for period, total in ((pair.before, self.whole.before), (pair.after, self.whole.after)):
            if period not in self.empty:
                sentences.append(f"It was {self._number(total)} in {self._period(period)}.")
        return " ".join([*sentences, f"The data runs from {data.first} to {data.last}."])

    def where(self, split: Split) -> str:
        """Return which of a dimension's segments hold the change."""
        noun, leaders = noun_of(split.dimension), split.leaders
        change = "fall" if self.whole.amount < 0 else "rise"
        if not split.adds_up:
            return self._without_shares(split)
        share = split.share(leaders)
        parts = _listed([f"{_name(split, each)} ({self._signed(each)})" for each in leaders])
        if share > 1.005:
            return f"By {noun}, more than the whole {change} is in {parts}."
        if len(leaders) == len(split.segments):
            return f"By {noun}, the {change} is shared by {parts}."
        if share > 0.5:
            return f"By {noun}, {share:.0%} of the {change} is in {parts}."
        return f"By {noun}, the {change} is spread widely: only {share:.0%} is in {parts}."

    def _without_shares(self, split: Split) -> str:
        noun = noun_of(split.dimension)
        opening = f"It does not add up by {noun}, so there are no shares."
        if not split.leaders:
            mix = "" if split.is_sum else ", so it is the mix of them that changed"
            return f"{opening} It {_moved(self.whole)} in none that is in both periods{mix}."
        moves = [
            f"{_name(split, each)} ({self._number(each.before)} to {self._number(each.after)})"
            for each in split.leaders
        ]
        weighed = "It" if split.is_sum else "Weighed by their rows, it"
        return f"{opening} {weighed} {_moved(self.whole)} most in {_listed(moves)}."

    def _against(self, split: Split) -> Iterator[str]:
        if split.adds_up and (other := split.against):
            name = _name(split, other)
            yield f"The largest move the other way is in {name} ({self._signed(other)})."

    def doubts(self) -> Iterator[tuple[str, str]]:
        """Yield the rule and the message of each reason to distrust the comparison."""
        pair, coverage = self.queries.pair, self.coverage
        periods = pair.before, pair.after
        gaps = [(period, gap) for period in periods if (gap := coverage.gap_in(period))]
        for period, gap in gaps:
            yield "incomplete-period", f"{period} is incomplete: {gap}."
        if self.empty:
            return
        for period in self._without_rows:
            yield "empty-period", f"There are no such rows in {period}, which counts as 0."
        held = [self.days.before or 0, self.days.after or 0]
        spans = [max(coverage.days_of(period), 1) for period in periods]
        for thin, full in ((0, 1), (1, 0)):
            is_daily = held[full] / spans[full] >= 0.7 and spans[thin] - held[thin] >= 25
            is_thin = held[thin] / spans[thin] < 0.5 * held[full] / spans[full]
            if is_daily and is_thin and not self.queries.conditions:
                yield (
                    "incomplete-period",
                    (
                        f"{periods[thin]} may be incomplete: it has rows on "
                        f"{counted(int(held[thin]), 'day')}, and {periods[full]} on {held[full]:,}."
                    ),
                )
        if self.queries.measure.adds_up and not gaps:
            lengths = [period.days for period in periods]
            daily = (self.whole.after or 0) / lengths[1] - (self.whole.before or 0) / lengths[0]
            is_turned = daily * self.whole.amount < 0 and min(held) > 1
            if is_turned or max(lengths) > _UNEQUAL * min(lengths):
                turned = f" Per day, it {'fell' if daily < 0 else 'rose'}." if is_turned else ""
                yield (
                    "unequal-periods",
                    (
                        f"{pair.before} has {counted(lengths[0], 'day')}, "
                        f"and {pair.after} has {lengths[1]:,}.{turned}"
                    ),
                )

    @property
    def explanation(self) -> list[str]:
        """Return the steps by which the rows were computed."""
        queries, pair = self.queries, self.queries.pair
        steps = [
            f"Takes {queries.measure.name} in {pair.before} (before) and {pair.after} (after), "
            f"by {queries.day.name}."
        ]
        if self.splits:
            nouns = [noun_of(each.dimension) for each in self.splits]
            shown = f", and shows {nouns[0]}, which tells most" if nouns[1:] else ""
            steps.append(f"Splits it by {_listed(nouns)}{shown}.")
            steps.append("This shows where the change is, and not what brought it about.")
        return steps

    def _period(self, period: Span) -> str:
        return f"{period} (incomplete)" if self.coverage.gap_in(period) else str(period)

    def _number(self, number: float | None, sign: str = "") -> str:
        places = decimal_places([self.whole], self.whole) or 0
        is_large = abs(self.whole.amount) >= 1000
        is_whole = not (number or 0) % 1
        return f"{number or 0:{sign},.{0 if is_large or is_whole else places or 2}f}"

    def _signed(self, segment: Change) -> str:
        return self._number(segment.amount, "+")


def left_out(phrases: Sequence[str]) -> tuple[str, str]:
    """Return a summary's first sentence and a doubt, about the words that were not applied."""
    quoted = _listed([f'"{one_line(phrase, _LONGEST_NAME)}"' for phrase in phrases])
    advice = "A condition can be a stored value, or a term that is defined in SQL."
    return f"This answer leaves out {quoted}.", f"Nothing could be made of {quoted}. {advice}"


def _moved(change: Change) -> str:
    return "fell" if change.amount < 0 else "rose"


def _name(split: Split, segment: Change) -> str:
    noun, name = noun_of(split.dimension), segment.name
    if name is None:
        return f"rows with no {noun}"
    if not name.strip():
        return f"rows with a blank {noun}"
    name = one_line(name, _LONGEST_NAME)
    return name if name != name.lower() else f"{noun} {name}"  # as in "status 4"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
