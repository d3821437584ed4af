"""Read the periods that a question names, and write the question for others."""

import calendar
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Literal

from nl2sql.catalog.periods import moved, periods_in
from nl2sql.semantics.change.periods import Span

Unit = Literal["year", "quarter", "month", "day", "period"]  # A "period" is any other run of days.

YEAR = r"(?:19|20)\d\d"
_UNIT_OF_MONTHS: dict[int, Unit] = {12: "year", 3: "quarter", 1: "month"}
_ORDINALS = ("first", "second", "third", "fourth")
_MONTHS = [name.lower() for name in calendar.month_name[1:]]
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS)
_NAMED = re.compile(
    rf"""(?<![\w.,/])(?:
        (?P<day>{YEAR}-\d\d-\d\d)
      | (?P<year>{YEAR})(?:-(?P<number>0[1-9]|1[0-2])(?![-\d]) | [-\s]?q(?P<quarter>[1-4]))?
      | (?:q(?P<leading>[1-4]) | (?P<ordinal>{"|".join(_ORDINALS)})\s+quarter | (?P<name>{_MONTH}))
        (?:,?\s+(?:of\s+)?(?P<of>{YEAR}))?
    )(?!\w|[.,]\d)""",
    re.I | re.X,
)


class Days(Span):
    """This is a span that can be moved, and written as a parameter's value."""

    @property
    def unit(self) -> Unit:
        is_aligned = self.months and (self.first.month - 1) % self.months == 0
        if is_aligned and self.months in _UNIT_OF_MONTHS:
            return _UNIT_OF_MONTHS[self.months]
        return "day" if self.first == self.last else "period"

    def shifted(self, months: int) -> "Days":
        first = moved(self.first, "month", months)
        if self.months:
            return Days.of_months(first.year, first.month, self.months)
        return Days(first, moved(self.last, "month", months))

    def __str__(self) -> str:
        """Write it as a parameter's value, which `days_from` reads."""
        first = self.first
        forms = {
            "year": f"{first.year}",
            "quarter": f"{first.year}-Q{first.month // 3 + 1}",
            "month": f"{first:%Y-%m}",
            "day": f"{first}",
        }
        return forms.get(self.unit, f"{first} to {self.last}")

    @property
    def in_words(self) -> str:
        first = self.first
        forms = {
            "quarter": f"Q{first.month // 3 + 1} {first.year}",
            "month": f"{calendar.month_name[first.month]} {first.year}",
        }
        return forms.get(self.unit, str(self))


@dataclass(frozen=True)
class NamedPeriod:
    """A text names this period between these two positions."""

    start: int
    end: int
    days: Days


def months_between(earlier: date, later: date) -> int:
    return (later.year - earlier.year) * 12 + later.month - earlier.month


def named_periods(text: str) -> list[NamedPeriod]:
    """Return the years, quarters, months and days in a text. "Q2 to Q3 2017" has two."""
    matches, found = list(_NAMED.finditer(text)), []
    years = [match["year"] or match["of"] for match in matches]
    for index, match in enumerate(matches):
        # One with no year takes the next that is named, or else the last.
        year = next(filter(None, [*years[index:], *reversed(years[:index])]), None)
        is_a_word = match["name"] and not match["of"] and not match[0].istitle()  # "may", "mar"
        is_of_a_day = match["name"] and re.match(r"\.?\s+\d{1,2}(?!\d)", text[match.end() :])
        is_of_a_day = is_of_a_day or (match["name"] and _ends_in_a_day(text[: match.start()]))
        with suppress(ValueError):
            if match["day"]:
                found.append(NamedPeriod(*match.span(), Days(*[date.fromisoformat(match[0])] * 2)))
            elif is_of_a_day and match["of"]:
                found.append(
                    NamedPeriod(*match.span("of"), Days.of_months(int(match["of"]), 1, 12))
                )
            elif year and not is_a_word and not is_of_a_day:
                found.append(NamedPeriod(*match.span(), _days_of(match, int(year))))
    return found


def _ends_in_a_day(text: str) -> bool:
    return bool(re.search(r"(?<!\w)\d{1,2}(?:st|nd|rd|th)?\s+(?:of\s+)?$", text))


def _days_of(match: re.Match[str], year: int) -> Days:
    ordinal = match["ordinal"] and _ORDINALS.index(match["ordinal"].lower()) + 1
    if quarter := match["quarter"] or match["leading"] or ordinal:
        return Days.of_months(year, 3 * int(quarter) - 2, 3)
    named = match["name"] and [name[:3] for name in _MONTHS].index(match["name"][:3].lower()) + 1
    month = match["number"] or named
    return Days.of_months(year, int(month), 1) if month else Days.of_months(year, 1, 12)


def is_relative(value: object) -> bool:
    """Tell whether a parameter's value is a phrase such as "last month"."""
    return bool(periods_in(str(value), date.today()))


def days_from(value: object, today: date) -> Days | None:
    """Return the days that a parameter's value stands for, or None if it is no period."""
    text = " ".join(str(value).split())
    relative = periods_in(f"in {text}", today)  # "The last year" is read by what it follows.
    if [period.phrase for period in relative] == [text]:
        return Days(relative[0].first, relative[0].last)
    named = named_periods(text)
    if not named or (named[0].start, named[-1].end) != (0, len(text)):
        return None
    is_range = len(named) == 2 and text[named[0].end : named[1].start].strip() in ("to", "..")
    days = Days(named[0].days.first, named[-1].days.last)
    return days if (is_range or len(named) == 1) and days.first <= days.last else None


def rewritten(period: NamedPeriod, text: str, months: int) -> str:
    """Return the words for a named period, once it has moved by so many months."""
    said = text[period.start : period.end]
    if months % 12 == 0:
        return re.sub(YEAR, lambda year: str(int(year[0]) + months // 12), said)
    if period.days.unit == "year":
        return said
    new = period.days.shifted(months)
    return str(new) if said[0].isdigit() else new.in_words


def words_for(days: Days) -> list[str]:
    """Return the words by which an alias may call a quarter or a month, such as `q2` or `mar`."""
    month = _MONTHS[days.first.month - 1]
    forms = {"quarter": [f"q{days.first.month // 3 + 1}"], "month": [month, month[:3]]}
    return forms.get(days.unit, [])
