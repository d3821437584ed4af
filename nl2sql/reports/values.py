"""Read the values that a report is run with, and say what they are in its title and its facts."""

import re
from collections.abc import Mapping, Sequence
from datetime import date

from nl2sql.errors import UsageError
from nl2sql.parameters.changing import Value, unit_of, value_from
from nl2sql.parameters.periods import days_from, is_relative
from nl2sql.reports.report_file import Report

TODAY = "today"  # Every report has this parameter, from which "last month" is worked out.


def listed_values(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def values_from(report: Report, settings: Sequence[str]) -> dict[str, Value]:
    """Read settings such as `year=2018`, and refuse any that the report cannot take."""
    known, typed = report.parameters, {}
    for setting in settings:
        given, mark, value = (part.strip() for part in setting.partition("="))
        name = next((n for n in [*known, TODAY] if n.casefold() == given.casefold()), None)
        if not mark or name is None:
            has = f"It has {listed_values(known)}." if known else "It has none to set."
            problem = f"The report has no parameter '{given}'" if mark else "Write NAME=VALUE"
            raise UsageError(f"{problem}. {has}")
        typed[name] = value
    values: dict[str, Value] = {}
    if TODAY in typed:
        days = days_from(typed.pop(TODAY), date.today())
        if days is None or days.unit != "day":
            raise UsageError(f"{TODAY} takes a day, such as 2018-03-31.")
        values[TODAY] = str(days)
    today = today_in(values)
    return values | {
        name: value_from(name, text, known[name], today) for name, text in typed.items()
    }


def today_in(values: Mapping[str, Value]) -> date:
    """Return the day that was set, or else the real one."""
    return date.fromisoformat(str(values[TODAY])) if TODAY in values else date.today()


def values_in_force(report: Report, values: Mapping[str, Value]) -> dict[str, Value]:
    """Return the values to tell a reader of, without the periods that another has carried along."""
    units = {unit_of(name) for name in values}
    finer = {"quarter", "month", "day"}
    carried = {"year", *finer} if units & finer else finer if "year" in units else set()
    return {
        name: value
        for name, value in (report.parameters | dict(values)).items()
        if name in values or is_relative(value) or unit_of(name) not in carried
    }


def title_with(report: Report, values: Mapping[str, Value]) -> str:
    """Return the title with each value that was set in the place of the one that it had."""
    news: dict[str, str] = {}
    for name, old in report.parameters.items():
        if name in values and unit_of(name):
            before, after = (days_from(each, today_in(values)) for each in (old, values[name]))
            if before and after and not is_relative(old):
                news |= {str(before): str(after), before.in_words: after.in_words}
        elif name in values and isinstance(old, str):
            news[old] = str(values[name])
    pattern = "|".join(map(re.escape, sorted(news, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", lambda m: news.get(m[0], m[0]), report.title)
