"""List the ways in which people write a time of day, and a length of time."""

import re
from functools import cache

from nl2sql.sources.files.spelling import CELL, Spelling
from nl2sql.sources.schema import literal

DURATIONS = "durations, whose seconds are epoch(value)"

_SECONDS = r":[0-5]\d(?:[.,]\d{1,9})?"
_HALF_DAY = "[ \u00a0\u202f]?[AaPp][.]? ?[Mm][.]?"
# These are 9:05, 09:05:30.25, 9:05AM and 9 p.m.
CLOCK = (
    rf"(?:(?:[01]?\d|2[0-3]):[0-5]\d(?:{_SECONDS})?"
    rf"|(?:0?\d|1[0-2])(?::[0-5]\d(?:{_SECONDS})?)?{_HALF_DAY})"
)
_LONG_CLOCK = rf"\d{{1,7}}:[0-5]\d{_SECONDS}"
_UNITS = "d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?"
_SHORT_CLOCK = re.compile(r"\d\d?:\d\d")
_TIME_NAME = re.compile(
    r"time|start|begin|end|finish|open|clos|arriv|depart|clock|zeit|hora|heure|[_ ](?:at|in|out)$",
    re.I,
)


def clock_sql(text: str) -> str:
    """Return SQL for the time since midnight of a text that starts with a `CLOCK`, or is empty."""

    def part(pattern: str, type_name: str) -> str:
        found = f"replace(regexp_extract({text}, {literal(pattern)}, 1), ',', '.')"
        return f"coalesce(TRY_CAST({found} AS {type_name}), 0)"

    hour, minute = part(r"^(\d+)", "INT"), part(r"^\d+:(\d+)", "INT")
    second = part(r"^\d+:\d+:(\d+(?:[.,]\d{1,6})?)", "DECIMAL(18, 6)")
    half = f"lower(regexp_extract({text}, {literal(r'^[^A-Za-z]*([AaPp])[.]? ?[Mm]')}, 1))"
    hour = f"CASE {half} WHEN 'a' THEN {hour} % 12 WHEN 'p' THEN {hour} % 12 + 12 ELSE {hour} END"
    return (
        f"to_microseconds(CAST((({hour}) * 3600 + {minute} * 60 + {second}) * 1000000 AS BIGINT))"
    )


@cache
def time_spellings() -> list[Spelling]:
    """Return the spellings of times of day, and then those of durations, which may pass a day."""
    plain = r"(?:[01]?\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?"
    # The second form is that of Python and pandas, and the third is typed, as in `1h 30m`.
    lengths = (
        rf"-?{_LONG_CLOCK}|\d{{1,5}} days?(?:,? {_LONG_CLOCK})?"
        rf"|\d{{1,5}} ?(?:{_UNITS})(?: ?\d{{1,5}} ?(?:{_UNITS})){{0,3}}"
    )
    spaced = f"regexp_replace(replace({CELL}, ', ', ' '), '([a-z])(\\d)', '\\1 \\2', 'g')"
    length = f"to_microseconds(epoch_us(TRY_CAST(replace({spaced}, ',', '.') AS INTERVAL)))"
    return [
        Spelling("TIME", plain, f"CAST({CELL} AS TIME)"),
        Spelling("TIME", CLOCK, f"TIME '00:00' + {clock_sql(CELL)}"),
        Spelling("INTERVAL", lengths, length, DURATIONS, can_fail=True),
    ]


def may_be_something_else(spelling: Spelling, name: str, values: list[str]) -> bool:
    """Tell whether values that fit a spelling of time may well mean something else.

    `3:16` may be a score or minutes and seconds, and `100m` or `5 days` may be just a label.
    """
    if spelling.type == "TIME" and all(map(_SHORT_CLOCK.fullmatch, values)):
        sorts_as_text = len(set(map(len, values))) == 1
        return sorts_as_text or not _TIME_NAME.search(name)
    has_parts = (re.search(r":|[a-z] ?\d", value) for value in values)
    return spelling.type == "INTERVAL" and not any(has_parts)
