"""Read the two periods that a question compares, as in "from Q2 to Q3 2017"."""

import calendar
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from typing import Self

from nl2sql.catalog.periods import periods_in

_DAY = timedelta(1)
_MONTHS = """january february march april may june july august september october november
december""".split()  # noqa: SIM905
_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}
_ORDINALS = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3}
_ORDINALS |= {"fourth": 4, "4th": 4}
_MONTH = "|".join([*_MONTHS, "sept", *(name[:3] for name in _MONTHS)])
_YEAR = r"(?:19|20)\d\d"
_UNIT = "day|week|month|quarter|year"
_DATED = re.compile(
    rf"""(?<![\w$€£])(?<!above\s)(?<!under\s)(?<!below\s)(?:
        (?P<iso_year>{_YEAR})[-/](?P<iso_month>0[1-9]|1[0-2])(?:[-/](?P<iso_day>\d\d))?
      | (?:(?P<year_first>{_YEAR})[\s-]?(?=[qh]\d(?!\W*{_YEAR})))?
        (?: (?P<letter>q(?=[1-4])|h(?=[12])|quarter\s(?=[1-4]))(?P<number>\d)
          | (?P<ordinal>{"|".join(_ORDINALS)})[\s-]+(?P<unit>quarter|half)s?
          | (?:last|final)\s+(?P<final>quarter|half)(?=\s+of\s+{_YEAR})
          | (?P<lone>{"|".join(_ORDINALS)})(?=\s+(?:to|and|than\sin|vs)\s+(?:the\s+)?\w+\s+quarter)
          | (?:(?P<day_first>\d\d?)(?:st|nd|rd|th)?\s+(?:of\s+)?)?(?P<month>{_MONTH})
            (?:\s+(?P<day>\d\d?)(?:st|nd|rd|th)?(?![\w%]))?
        )
        (?: [\s,./-]*(?:of\s+|in\s+)?(?P<year>{_YEAR}) | \s*['’](?P<short_year>\d\d)
          | \s+(?:of\s+)?(?P<whose>this|last)\s+year )?
      | (?:(?:the\s+)?year\s+)?(?P<alone>{_YEAR})
    )(?![\w%])""",
    re.I | re.X,
)
# These count back from the question's other period, if it has one, and not from today.
_EARLIER = re.compile(
    rf"""\b(?:(?:the\s+)?same\s+(?:{_UNIT}|period|time)\s+(?:of\s+|in\s+)?)?(?:
        (?:the\s+)?(?:last|previous|prior|preceding)\s+(?:{_UNIT})\b(?!\s+of\b)
      | (?:the|a|one)\s+(?:{_UNIT})\s+(?:before(?:\s+that)?|earlier|ago)
      | (?:{_UNIT})[\s-](?:over|on)[\s-](?:{_UNIT}) | yoy
    )\b""",
    re.I | re.X,
)
_BEFORE_MAY = re.compile(r"\b(?:in|from|to|than|and|vs|versus|with|of|between|during)\W*$", re.I)
OPEN_ENDED = r"\b(?:since|after|before|until|till)\s+(?:the\s+)?$"
_RANGE = re.compile(r"\s*(?:-|–|to|through)\s*", re.I)
_ONWARDS = re.compile(r"\s*(?:to|into|and|-|–|→|->)\s*(?:the\s+)?", re.I)


@dataclass(frozen=True, order=True)
class Span:
    """A span is a run of days, from its first to its last."""

    first: date
    last: date

    @classmethod
    def of_months(cls, year: int, month: int, count: int) -> Self:
        """Return so many whole months, from the one that is given."""
        first = date(year, month, 1)
        return cls(first, _months_on(first, count) - _DAY)

    @classmethod
    def around(cls, day: date, months: int) -> "Span":
        """Return the month, the quarter or the year that a day is in."""
        return cls.of_months(day.year, day.month - (day.month - 1) % months, months)

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def end(self) -> date:
        """Return the day after its last."""
        return self.last + _DAY

    @property
    def months(self) -> int:
        """Return its length in months, or 0 if it is not made of whole ones."""
        if self.first.day != 1 or self.end.day != 1:
            return 0
        return (self.end.year - self.first.year) * 12 + self.end.month - self.first.month

    def back(self, unit: str = "") -> "Span":
        """Return the span that is one unit earlier, or else the one just before it."""
        if months := _MONTHS_IN.get(unit, 0 if unit else self.months):
            return Span(_months_on(self.first, -months), _months_on(self.end, -months) - _DAY)
        days = timedelta({"day": 1, "week": 7}.get(unit, self.days))
        return Span(self.first - days, self.last - days)

    def __str__(self) -> str:
        year, month, months = self.first.year, self.first.month, self.months
        if months not in _MONTHS_IN.values() or (month - 1) % months:
            return str(self.first) if self.days == 1 else f"{self.first} through {self.last}"
        if months == 1:
            return f"{_MONTHS[month - 1].title()} {year}"
        letter = "Q" if months == 3 else "H"
        return str(year) if months == 12 else f"{letter}{(month - 1) // months + 1} {year}"


@dataclass(frozen=True)
class Said:
    """This is one period as a question says it, which may lack its year."""

    start: int
    stop: int
    year: int | None = None
    month: int = 1
    months: int = 12
    day: int = 0
    span: Span | None = None  # for one that is counted from today
    back: str = ""  # the unit by which it may count back from another period

    @property
    def is_year(self) -> bool:
        return self.months == 12 and not self.span and not self.back

    def dated(self, year: int) -> Span:
        """Return its days, in `year` if it has none. A day that no month has is a ValueError."""
        if self.span:
            return self.span
        if self.day:
            day = date(self.year or year, self.month, self.day)
            return Span(day, day)
        return Span.of_months(self.year or year, self.month, self.months)


@dataclass(frozen=True)
class Pair:
    """A pair is two periods that do not overlap."""

    before: Span
    after: Span
    leads_with_earlier: bool = False  # as in "higher in 2016 than in 2017"
    assumption: str = ""

    def __str__(self) -> str:
        return f"from {self.before} to {self.after}"


def periods_said(text: str, today: date) -> list[Said]:
    """Return each period in a text, in its order."""
    found: list[Said] = []

    def add(said: Said) -> None:
        if all(said.stop <= other.start or other.stop <= said.start for other in found):
            found.append(said)

    for match in _DATED.finditer(text):
        is_verb = match[0] == "may" and not _BEFORE_MAY.search(text[: match.start()])
        if not is_verb:
            add(_dated(match, today))
    from_today = [
        Said(*match.span(), span=Span(period.first, period.last))
        for period in periods_in(text, today)
        for match in re.finditer(r"\s+".join(map(re.escape, period.phrase.split())), text)
    ]
    for match in _EARLIER.finditer(text):
        unit = ["year", *re.findall(_UNIT, match[0].lower())][-1]
        own = (s.span for s in from_today if s.start < match.end() and match.start() < s.stop)
        add(Said(*match.span(), span=next(own, None), back=unit))
    for said in from_today:
        add(said)
    return sorted(found, key=lambda said: said.start)


def _dated(match: re.Match[str], today: date) -> Said:
    parts = {name: text.lower() for name, text in match.groupdict().items() if text}
    years = [int(parts[n]) for n in ("iso_year", "year_first", "year", "alone") if n in parts]
    if "short_year" in parts:
        years.append(today.year - (today.year - int(parts["short_year"])) % 100)
    if "whose" in parts:
        years.append(today.year - (parts["whose"] == "last"))
    said = Said(*match.span(), year=next(iter(years), None))
    if "alone" in parts:
        return said
    if months := _MONTHS_IN.get(parts.get("final", "")):
        return replace(said, month=13 - months, months=months)
    if named := parts.get("month") or parts.get("iso_month"):
        month = int(named) if named.isdigit() else [m[:3] for m in _MONTHS].index(named[:3]) + 1
        day = parts.get("iso_day") or parts.get("day") or parts.get("day_first") or 0
        return replace(said, month=month, months=1, day=int(day))
    months = 6 if (parts.get("letter") or parts.get("unit", "")).startswith("h") else 3
    number = int(parts.get("number") or _ORDINALS[parts.get("ordinal") or parts["lone"]])
    return replace(said, month=(number - 1) * months + 1, months=months)


def pair_of(said: Sequence[Said], text: str, year: int | None = None) -> Pair | None:
    """Return the two periods that are meant, or None if the words leave them open.

    `year` stands in where the question has none.
    """
    # An answer to a question back comes last, in brackets, and wins over what led to it.
    for opening in reversed([match.start() for match in re.finditer(r"\(", text)]):
        answered = [s for s in said if s.start > opening]
        if not answered or len(answered) == len(said):
            continue
        if len(answered) == 1 and answered[0].is_year and all(not s.year for s in said[:-1]):
            return pair_of(said[:-1], text, answered[0].year)
        if len(answered) > 1 or not pair_of(said[:-1], text):
            pair = pair_of(answered, text, year)
            # Which period the question speaks of is still told by its own words.
            asked = pair and pair_of(said[: -len(answered)], text, pair.after.first.year)
            leads = bool(asked and asked.leads_with_earlier)
            return pair and replace(pair, leads_with_earlier=leads)
    if any(re.search(OPEN_ENDED, text[: each.start], re.I) for each in said):
        return None
    with suppress(ValueError, OverflowError):  # There is no such day.
        return _pair(list(said), text, year)
    return None


def _pair(said: list[Said], text: str, year: int | None) -> Pair | None:
    backs = [each for each in said if each.back]
    if len(said) == 1 and said[0].span:
        backs = []
    elif len(backs) == len(said):  # as in "last month, against the month before"
        backs = backs[1:]
    spans = _spans([each for each in said if each not in backs], text, year)
    assumption = ""
    if len(spans) == 1 and len(backs) == 1:
        spans.append(spans[0].back(backs[0].back))
        if backs[0].span and backs[0].span != spans[1]:
            assumption = f'"{text[backs[0].start : backs[0].stop]}" is taken as {spans[1]}.'
    elif backs:
        return None
    elif len(spans) == 1:
        so_far = re.search(r"(\w+)\W+to\W+date|ytd", text[said[0].start : said[0].stop].lower())
        spans.append(spans[0].back((so_far[1] or "year") if so_far else ""))
        assumption = f"{spans[0]} is compared with {spans[1]}."
    if len(spans) != 2:
        return None
    before, after = sorted(spans)
    return (
        Pair(before, after, before == spans[0], assumption) if before.last < after.first else None
    )


def _spans(said: list[Said], text: str, year: int | None) -> list[Span]:
    """Return the days of each period. One that lacks its year takes it from the others."""
    years = [each for each in said if each.is_year]
    parts = [each for each in said if not each.is_year]
    if len(parts) == 1 and years and not parts[0].span:  # as in "Q3 2017 against 2016"
        own = parts if parts[0].year else []
        said = [*own, *(replace(parts[0], year=each.year) for each in years)]
    elif len(years) == 1 and parts and not any(each.year or each.span for each in parts):
        said, year = parts, years[0].year
    known = [each.span.first.year if each.span else each.year for each in said]
    spans = []
    for index in range(len(said)):
        nearest = next(filter(None, [*known[index:], *known[:index][::-1], year]), None)
        if nearest is None:
            return []
        spans.append(said[index].dated(nearest))
    links = [text[one.stop : other.start] for one, other in pairwise(said)]
    if len(spans) == 4 and _RANGE.fullmatch(links[0]) and _RANGE.fullmatch(links[2]):
        ranges = [Span(spans[0].first, spans[1].last), Span(spans[2].first, spans[3].last)]
        return ranges if all(each.days > 0 for each in ranges) else []
    if len(spans) != 2 or all(known):
        return spans
    if _ONWARDS.fullmatch(links[0]):  # as in "from Q4 to Q1 2018"
        earlier = 0 if spans[0] > spans[1] else None
    else:  # as in "in January 2018 than in December"
        wraps = spans[0].first.month == 1 and spans[1].last.month == 12
        earlier = 1 if wraps and (known[0] or spans[0].months == 1) else None
    if earlier is not None and known[earlier]:
        spans[1 - earlier] = said[1 - earlier].dated(spans[earlier].first.year + 1)
    elif earlier is not None:
        spans[earlier] = spans[earlier].back("year")
    return spans


def likely_pairs(said: Sequence[Said], text: str, data: Span) -> list[Pair]:
    """Return the pairs that an open question may mean, among the data's days, the latest first."""
    years = range(data.last.year, max(data.first.year, data.last.year - 10) - 1, -1)
    pairs = [pair for year in years if (pair := pair_of(said, text, year))]
    if not pairs:
        for each in said:
            with suppress(ValueError):
                span = each.dated(data.last.year)
                if span.months in _MONTHS_IN.values():  # as in "since March"
                    latest = Span.around(data.end, span.months).back()
                    pairs += [Pair(span, latest)] if span.last < latest.first else []
                    pairs.append(Pair(span.back(), span))
    if held := [p for p in pairs if data.first <= p.before.last and p.after.first <= data.last]:
        return list(dict.fromkeys(held))
    # The last period of each length that the data goes to the end of.
    whole = [Span.around(data.end, months).back() for months in (1, 3, 12)]
    recent = [Pair(span.back(), span) for span in whole]
    return pairs[:1] or [pair for pair in recent if data.first <= pair.before.last] or recent[:1]


def _months_on(day: date, count: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
