"""Work out the dates that a phrase such as "last month" stands for."""

import calendar
import re
from datetime import date, timedelta

from pydantic import BaseModel, ConfigDict

NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_STEPS = {"last": -1, "previous": -1, "this": 0, "current": 0, "next": 1}
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_COUNT = rf"\d{{1,3}}|{'|'.join(NUMBER_WORDS)}"
_UNIT = "day|week|month|quarter|year"
_PHRASE = re.compile(
    rf"""\b(?:
        (?:the\s+)?(?P<side>last|past|previous|next)\s+(?P<count>{_COUNT})\s+(?P<units>{_UNIT})s?
      | (?:the\s+past|(?:(?<=in\s)|(?<=over\s))the\s+last)\s+(?P<rolling>{_UNIT})
      | (?P<back>{_COUNT})\s+(?P<ago>{_UNIT})s?\s+ago
      | (?P<step>{"|".join(_STEPS)})\s+(?P<unit>week|month|quarter|year)
      | (?P<so_far>month|quarter|year)[\s-]to[\s-]date | (?P<ytd>ytd)
      | (?P<day>{"|".join(_DAYS)})
    )\b(?!\s+of\b)""",
    re.I | re.X,
)


class Period(BaseModel):
    """A period is a phrase of the question, with the first and the last day that it covers."""

    model_config = ConfigDict(frozen=True)

    phrase: str
    first: date
    last: date

    def __str__(self) -> str:
        days = self.first if self.first == self.last else f"{self.first} to {self.last}"
        return f'"{self.phrase}" is {days}'


def periods_in(question: str, today: date) -> list[Period]:
    """Return the periods that a question names relative to `today`."""
    periods = []
    years = [int(year) for year in re.findall(r"\b(?:19|20)\d\d\b", question)]
    for found in _PHRASE.finditer(question):
        parts = {name: text.lower() for name, text in found.groupdict().items() if text}
        if parts.keys() & {"so_far", "ytd"} and years and today.year not in years:
            continue  # "Year to date, in 2019" is a running total of that year.
        first, last = _days(parts, today)
        periods.append(Period(phrase=" ".join(found[0].split()), first=first, last=last))
    return periods


def _days(parts: dict[str, str], today: date) -> tuple[date, date]:
    if "day" in parts:
        return _calendar_unit("day", today, _DAYS[parts["day"]])
    if "unit" in parts:
        return _calendar_unit(parts["unit"], today, _STEPS[parts["step"]])
    if "ago" in parts:
        return _calendar_unit(parts["ago"], today, -_number(parts["back"]))
    if "so_far" in parts or "ytd" in parts:
        return _calendar_unit(parts.get("so_far", "year"), today, 0)[0], today
    unit, count = parts.get("units") or parts["rolling"], _number(parts.get("count", "1"))
    if parts.get("side") == "next":
        return today + timedelta(1), moved(today, unit, count)
    return moved(today, unit, -count) + timedelta(1), today


def _calendar_unit(unit: str, today: date, steps: int) -> tuple[date, date]:
    """Return the first and last day of the unit `steps` from today's. Weeks start on Monday."""
    if months := _MONTHS_IN.get(unit):
        start = date(today.year, today.month - (today.month - 1) % months, 1)
    else:
        start = today - timedelta(today.weekday() if unit == "week" else 0)
    return moved(start, unit, steps), moved(start, unit, steps + 1) - timedelta(1)


def moved(day: date, unit: str, count: int) -> date:
    """Return the day that is `count` units later. A day that its month lacks becomes the last."""
    if unit not in _MONTHS_IN:
        return day + timedelta(count * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + count * _MONTHS_IN[unit], 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _number(text: str) -> int:
    return max(int(text), 1) if text.isdigit() else NUMBER_WORDS.index(text) + 1
