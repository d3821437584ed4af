"""List the ways in which people write dates and times."""

import re
from dataclasses import replace
from functools import cache

from nl2sql.sources.files.grid import STORED_NUMBER
from nl2sql.sources.files.spelling import CELL, Spelling
from nl2sql.sources.schema import literal

TWO_DIGIT_YEARS = "two-digit years as 1969 to 2068"
DAY_NUMBERS = "perhaps spreadsheet day numbers, for which the date is DATE '1899-12-30' + n::INT"

_DATE_NAME = re.compile(r"(?i:(?<![a-z])date|datum|fecha|日期|[_ ](?:at|on)$)|Date")
_DAY_NUMBER = re.compile(rf"{STORED_NUMBER}?[2-5]\d{{4}}(?:[.,]\d+)?")  # 1954 to 2064
_DAY, _MONTH = "(?:0?[1-9]|[12][0-9]|3[01])", "(?:0?[1-9]|1[0-2])"
_MONTH_NAME = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
_ISO_DAY = r"\d{4}-\d\d?-\d\d?"
_ISO_CLOCK = r"[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_CLOCK = r"(?: \d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?(?: [AaPp][Mm])?)?"
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


def look_like_day_numbers(name: str, values: list[str]) -> bool:
    """Tell whether a column seems to hold dates that a spreadsheet has left as numbers of days."""
    return bool(_DATE_NAME.search(name)) and all(map(_DAY_NUMBER.fullmatch, values))


@cache
def date_spellings() -> list[Spelling]:
    """Return every spelling of dates and times, in order of preference."""
    zoned = rf"{_ISO_DAY}{_ISO_CLOCK}(?:Z| UTC|[-+]\d\d(?::?\d\d)?)"
    in_utc = f"timezone('UTC', TRY_CAST({CELL} AS TIMESTAMPTZ))"
    spellings = [
        _cast("DATE", _ISO_DAY),
        _cast("TIMESTAMP", f"{_ISO_DAY}(?:{_ISO_CLOCK})?"),
        Spelling("TIMESTAMP", zoned, in_utc, "in UTC", can_fail=True),
        _cast("TIME", r"(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?"),
    ]
    for mark in "/.":
        spellings += _date_and_timestamp(mark, (r"\d{4}", _MONTH, _DAY), ["%Y %m %d"])
    for year, code in ((r"\d{4}", "%Y"), (r"\d\d(?:\d\d)?", "%y")):
        spellings += _in_digits(year, code) + _with_month_names(year, code)
    return spellings


def _in_digits(year: str, code: str) -> list[Spelling]:
    spellings = []
    for mark in "/-":
        spellings += _date_and_timestamp(mark, (_DAY, _MONTH, year), [f"%d %m {code}"], "dmy")
        spellings += _date_and_timestamp(mark, (_MONTH, _DAY, year), [f"%m %d {code}"], "mdy")
    # With dots the day comes first wherever they are used, and `1.2.10` is a version.
    day, month = (_DAY, _MONTH) if code == "%Y" else (r"\d\d", r"\d\d")
    spellings += _date_and_timestamp(".", (day, month, year), [f"%d %m {code}"], "dmy")
    rare = _date_and_timestamp(".", (month, day, year), [f"%m %d {code}"], "mdy")
    if code == "%y":
        spellings += _date_and_timestamp("-", (r"\d\d", _MONTH, _DAY), ["%y %m %d"], "ymd")
        rare += _date_and_timestamp("/", (r"\d\d", _MONTH, _DAY), ["%y %m %d"], "ymd")
    spellings += [replace(spelling, is_rare=True) for spelling in rare]
    return spellings


def _with_month_names(year: str, code: str) -> list[Spelling]:
    day_first = [f"%d {name} {code}" for name in ("%b", "%B")]
    month_first = [f"{name} %d{comma} {code}" for name in ("%b", "%B") for comma in (",", "")]
    return [
        *_date_and_timestamp(" ", (_DAY, _MONTH_NAME, year), day_first),
        *_date_and_timestamp("-", (_DAY, _MONTH_NAME, year), day_first),
        *_date_and_timestamp(" ", (_MONTH_NAME, f"{_DAY},?", year), month_first),
    ]


def _cast(type_name: str, pattern: str) -> Spelling:
    return Spelling(type_name, pattern, f"TRY_CAST({CELL} AS {type_name})", can_fail=True)


def _date_and_timestamp(
    mark: str, parts: tuple[str, ...], days: list[str], option_value: str = ""
) -> list[Spelling]:
    """Return two spellings of one format: as a date, and as a date with a time of day."""
    days = [day.replace(" ", mark) for day in days]
    is_short = "%y" in days[0]
    if is_short:
        days += [day.replace("%y", "%Y") for day in days]
    spellings = []
    for type_name, clock, clocks in (("DATE", "", ("",)), ("TIMESTAMP", _CLOCK, _CLOCK_FORMATS)):
        formats = ", ".join(literal(day + time) for day in days for time in clocks)
        spellings.append(
            Spelling(
                type_name,
                re.escape(mark).join(parts) + clock,
                f"CAST(try_strptime({CELL}, [{formats}]) AS {type_name})",
                TWO_DIGIT_YEARS if is_short else "",
                "date_order" if option_value else "",
                option_value,
                can_fail=True,
            )
        )
    return spellings
