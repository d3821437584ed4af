"""Write the year, quarter and month of a date, and the days between two, for any engine."""

from typing import Literal

from sqlglot import exp

from nl2sql.sources.dialects import dialect_named

DatePart = Literal["year", "quarter", "month"]
DATE_PARTS: tuple[DatePart, ...] = ("year", "quarter", "month")
WHOLE_DIVISION = "whole"  # in the `meta` of a division that is meant to lose its fraction
CALENDAR_DAYS = "days"  # in the `meta` of a difference that is to ignore the time of day


def part_number(date: exp.Expr, part: DatePart, dialect: str) -> exp.Expr:
    """Return a part as a number, such as 3 for March."""
    if dialect_named(dialect).has_date_types:
        return exp.Extract(this=exp.var(part.upper()), expression=date.copy())
    number = exp.cast(_formatted(date, "%Y" if part == "year" else "%m"), "INT")
    if part != "quarter":
        return number
    quarter = exp.Div(this=exp.paren(number + 2), expression=exp.convert(3), typed=True)
    quarter.meta[WHOLE_DIVISION] = True
    return exp.Paren(this=quarter)


def period(date: exp.Expr, part: DatePart, dialect: str) -> exp.Expr:
    """Return a period as it is shown and sorted: 2024, '2024-Q1' or '2024-03'."""
    if part == "year":
        return part_number(date, part, dialect)
    if part == "month":
        return _formatted(date, "%Y-%m")
    quarter = exp.cast(part_number(date, part, dialect), "TEXT")
    return joined_text(_formatted(date, "%Y"), exp.Literal.string("-Q"), quarter)


def days_between(first: exp.Expr, last: exp.Expr) -> exp.Expr:
    """Return the days from one date to a later one."""
    days = exp.DateDiff(this=last, expression=first, unit=exp.var("DAY"))
    days.meta[CALENDAR_DAYS] = True
    return days


def joined_text(first: exp.Expr, *others: exp.Expr) -> exp.Expr:
    """Return texts one after another, or NULL if any is NULL."""
    for other in others:
        first = exp.DPipe(this=first, expression=other)
    return first


def _formatted(date: exp.Expr, form: str) -> exp.Expr:
    return exp.TimeToStr(this=date.copy(), format=exp.Literal.string(form))
