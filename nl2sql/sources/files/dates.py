"""List the ways in which people write dates, with or without a time of day.

The common ways come first, each read by one quick call. Patterns take the looser ones apart.
"""

import re
from dataclasses import replace
from functools import cache

from nl2sql.sources.files.grid import STORED_NUMBER
from nl2sql.sources.files.spelling import CELL, Spelling
from nl2sql.sources.files.times import CLOCK, clock_sql
from nl2sql.sources.schema import literal

TWO_DIGIT_YEARS = "two-digit years as 1969 to 2068"
AS_WRITTEN = "local times as written, without their offset"
DAY_NUMBERS = "perhaps spreadsheet day numbers, for which the date is DATE '1899-12-30' + n::INT"

_DATE_NAME = re.compile(r"(?i:(?<![a-z])date|^day$|datum|fecha|日期|[_ ](?:at|on)$)|Date")
_DAY_NUMBER = re.compile(rf"{STORED_NUMBER}?[2-5]\d{{4}}(?:[.,]\d+)?")  # 1954 to 2064
_DAY, _MONTH = "(?:0?[1-9]|[12][0-9]|3[01])", "(?:0?[1-9]|1[0-2])"
_MONTH_NAME = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
_ISO_DAY = r"\d{4}-\d\d?-\d\d?"
_ISO_CLOCK = r"[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_PLAIN_CLOCK = r"(?: \d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?(?: [AaPp][Mm])?)?"
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")

FULL_MONTH = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = "(?:(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]{0,6}[.]?,? )?"
_BEFORE_CLOCK = "(?: at | - |,? +|T|:)"
_OFFSET = r"[-+]\d\d?(?::?\d\d)?"
_ZONE_NAME = "[A-Z]{1,3}T|UTC|MSK"
ZONE = rf"(?:Z| ?(?:UTC|GMT)?{_OFFSET}(?: \(?(?:{_ZONE_NAME})\)?)?| (?:{_ZONE_NAME}))"
# This finds the zone in a value that is known to have one.
ZONE_AT_END = rf"\d(?: ?[AaPp][.]? ?[Mm][.]?)?({ZONE})$"
_LIKE_A_DATE = re.compile(
    r"(?<![\d.])(?:19|20)\d\d\D{1,2}[01]?\d\D{1,2}[0-3]?\d(?!\d)"
    r"|(?<![\d.])[0-3]?\d\D{1,2}[0-3]?\d\D{1,2}(?:19|20)\d\d(?!\d)"
    r"|(?<![\d/])[0-3]?\d/[0-3]?\d/\d\d(?![\d/])"
    r"|^(?:\w+[.,]* )?[0-3]?\d[-. ]+(?:de )?[^\W\d]{3,10}[-., ]+(?:de )?(?:19|20)\d\d(?!\d)"
    r"|^(?:\w+[.,]* )?[^\W\d]{3,10}[. ]+[0-3]?\d,? (?:[\d:]{5,8} (?:[A-Z]+ )?)?(?:19|20)\d\d(?!\d)"
)


def looks_like_a_date(value: str) -> bool:
    """Tell whether a text is little more than a date, in a spelling that we may not know."""
    found = _LIKE_A_DATE.search(value) if len(value) <= 60 else None
    return found is not None and not re.search(r"\d|[^\W\d]{10}|\w[-_/]$", value[: found.start()])


def look_like_day_numbers(name: str, values: list[str]) -> bool:
    """Tell whether a column seems to hold dates that a spreadsheet has left as numbers of days."""
    return bool(_DATE_NAME.search(name)) and all(map(_DAY_NUMBER.fullmatch, values))


@cache
def date_spellings() -> list[Spelling]:
    """Return every spelling of dates, in order of preference."""
    # The offset is cut off, since moving a time to UTC could move it to another day or month.
    local = f"TRY_CAST(regexp_extract({CELL}, {literal(f'^{_ISO_DAY}{_ISO_CLOCK}')}) AS TIMESTAMP)"
    moment = _ISO_DAY + _ISO_CLOCK
    spellings = [
        _cast("DATE", _ISO_DAY),
        _cast("TIMESTAMP", f"{_ISO_DAY}(?:{_ISO_CLOCK})?"),
        Spelling(
            "TIMESTAMP", f"{moment}(?:Z| UTC| GMT| ?[+]00(?::?00)?)", local, "in UTC", can_fail=True
        ),
        Spelling("TIMESTAMP", moment + ZONE, local, AS_WRITTEN, can_fail=True),
    ]
    for mark in "/.":
        spellings += _date_and_timestamp(mark, (r"\d{4}", _MONTH, _DAY), ["%Y %m %d"])
    for year, code in ((r"\d{4}", "%Y"), (r"\d\d(?:\d\d)?", "%y")):
        spellings += _in_digits(year, code) + _with_month_names(year, code)
    return spellings + _loose_spellings()


def _loose_spellings() -> list[Spelling]:
    """Return the spellings with any spacing and marks, a weekday, and any clock and zone."""
    day, month, name = f"({_DAY})", f"({_MONTH})", f"({FULL_MONTH})[.]?"
    nth = f"{day}(?:st|nd|rd|th|[.])?"
    mark, dot = "[-/]", "[.] ?"
    year_first = (
        rf"(\d{{4}})(?:{mark}|{dot}|年|년 ?){month}(?:{mark}|{dot}|月|월 ?){day}(?:[.]|日|일)?"
    )
    spellings = _loose(year_first, "%Y %m %d")
    for year, code in ((r"(\d{4})", "%Y"), (r"(\d{4}|\d\d)", "%y")):
        spellings += _loose(mark.join([day, month, year]), f"%d %m {code}", "dmy")
        spellings += _loose(mark.join([month, day, year]), f"%m %d {code}", "mdy")
        spellings += _loose(f"{nth}(?: of |[-/ ])?{name},?[-/ ]?{year}", f"%d %b {code}")
        spellings += _loose(f"{name}[-/ ]{nth}(?:, ?|[-/ ]){year}", f"%b %d {code}")
    spellings += _loose(rf"{day}{dot}{month}{dot}(\d{{4}})[.]?", "%d %m %Y", "dmy")
    rare = _loose(rf"{month}{dot}{day}{dot}(\d{{4}})[.]?", "%m %d %Y", "mdy")
    spellings += [replace(spelling, is_rare=True) for spelling in rare]
    return spellings + _loose(rf"(\d{{4}})[-/ ]{name}[-/ ]{day}", "%Y %b %d")


def _loose(pattern: str, order: str, option_value: str = "") -> list[Spelling]:
    """Return one format as a date, with a time, and with a zone. `pattern` has a group a part."""
    pattern = _WEEKDAY + pattern
    parts = f"regexp_replace({CELL}, {literal(f'^{pattern}(?:[^0-9].*)?$')}, '\\1 \\2 \\3')"
    if "%b" in order:
        parts = f"regexp_replace({parts}, '([A-Za-z]{{3}})[A-Za-z]+', '\\1')"
    formats = ", ".join(map(literal, dict.fromkeys([order, order.replace("%y", "%Y")])))
    day = f"try_strptime({parts}, [{formats}])"
    clock = f"regexp_replace({CELL}, {literal(f'^{pattern}(?:{_BEFORE_CLOCK}|$)')}, '')"
    moment, timed = f"{day} + {clock_sql(clock)}", _BEFORE_CLOCK + CLOCK
    note = TWO_DIGIT_YEARS if "%y" in order else ""
    option = "date_order" if option_value else ""
    return [
        Spelling(type_name, pattern + rest, value, said, option, option_value, can_fail=True)
        for type_name, rest, value, said in (
            ("DATE", "", f"CAST({day} AS DATE)", note),
            ("TIMESTAMP", f"(?:{timed})?", moment, note),
            ("TIMESTAMP", f"(?:{timed}{ZONE}?)?", moment, AS_WRITTEN),
        )
    ]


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
    for type_name, clock, clocks in (
        ("DATE", "", ("",)),
        ("TIMESTAMP", _PLAIN_CLOCK, _CLOCK_FORMATS),
    ):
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
