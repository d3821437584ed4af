"""Replace each field with the stored columns that compute it."""

import calendar
import re

from sqlglot import exp

from nl2sql.semantics.compiler.query import (
    FlatSelect,
    aggregate_around,
    aggregates,
    main_argument,
    own_nodes,
    put,
    stored_column,
)
from nl2sql.semantics.dates import CALENDAR_DAYS
from nl2sql.semantics.things import NotExpressibleError
from nl2sql.semantics.view import Field
from nl2sql.sources.dialects import dialect_named

_MONTHS = {name[:3].lower(): number for number, name in enumerate(calendar.month_name) if name}
_TRUTHS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_Comparison = exp.EQ | exp.NEQ | exp.GT | exp.GTE | exp.LT | exp.LTE | exp.In | exp.Between


def lower(flat: FlatSelect) -> None:
    """Write a SELECT in stored columns. Each has its thing as `table`, and the tag as `db`."""
    while columns := flat.columns():
        for column in columns:
            if column.root() is flat.select.root():  # Some go with the aggregate around them.
                _lower(flat, column, flat.view.field(column.name))
    for limited in [node for node in own_nodes(flat.select) if isinstance(node, exp.Filter)][::-1]:
        for aggregate in aggregates(limited.this):
            _limit(aggregate, limited.expression.this)
        put(limited, limited.this)
    for days in [node for node in own_nodes(flat.select) if node.meta.get(CALENDAR_DAYS)][::-1]:
        _count_days(flat, days)


def _lower(flat: FlatSelect, column: exp.Column, field: Field) -> None:
    if field.kind == "measure":
        _lower_measure(flat, column, field)
    elif field.kind == "filter":
        _lower_filter(column, stored(flat, field.expression))
    elif field.number is not None and (place := _as_number(column, field)):
        put(place, stored(flat, field.number))
    else:
        if field.kind == "date":
            _type_literals(flat, column)
        put(column, stored(flat, field.expression))


def _type_literals(flat: FlatSelect, date: exp.Column) -> None:
    """Cast the strings that a date is compared with, for an engine that would refuse them."""
    server = dialect_named(flat.view.dialect).server
    if server and server.needs_typed_literals and isinstance(date.parent, _Comparison):
        for text in [each for each in date.parent.iter_expressions() if each.is_string]:
            text.replace(exp.cast(text, "TIMESTAMP" if ":" in text.name else "DATE"))


def _count_days(flat: FlatSelect, days: exp.Expr) -> None:
    """Count days on the calendar, since each engine has its own way with a part of a day."""
    engine = dialect_named(flat.view.dialect)
    for end in (days.this, days.expression):
        column = stored_column(end, flat.view)
        is_date = column and engine.has_date_types and column.type.upper() == "DATE"
        if not is_date and not isinstance(end, exp.CurrentDate):
            end.replace(exp.cast(end, "DATE"))
    if engine.counts_days_by_minus:
        put(days, exp.Sub(this=days.this, expression=days.expression))


def stored(flat: FlatSelect, expression: exp.Expr) -> exp.Expr:
    """Return a field's expression as one SELECT reads it."""
    copy = expression.copy()
    for column in copy.find_all(exp.Column):
        column.set("db", exp.to_identifier(flat.tag))
    return copy


def _lower_measure(flat: FlatSelect, column: exp.Column, field: Field) -> None:
    if field.amount:
        put(column, stored(flat, field.amount))
        return
    # A ratio or a count has no amount on each row, so the aggregate around it gives way to it.
    around, whole = aggregate_around(column), stored(flat, field.expression)
    argument = around.this.unnest() if around and around.this else None
    if around and argument is column:
        put(around, whole)
    elif around and isinstance(argument, exp.Case) and column.parent in argument.args["ifs"][:1]:
        test = exp.Where(this=argument.args["ifs"][0].this.copy())
        around.replace(exp.Filter(this=exp.Paren(this=whole), expression=test))
    else:
        raise NotExpressibleError(f"{field.phrase} is a total, and has no value for one row.")


def _lower_filter(column: exp.Column, test: exp.Expr) -> None:
    """Write a flag as its condition. A row for which that is NULL is not flagged."""
    place: exp.Expr = column
    is_wanted = True
    outer = column.parent
    if isinstance(outer, exp.EQ | exp.NEQ | exp.Is) and column.arg_key == "this":
        said = outer.expression.sql().strip("'").lower()
        if said in _TRUTHS:
            place, is_wanted = outer, _TRUTHS[said] != isinstance(outer, exp.NEQ)
    while isinstance(place.parent, exp.Not | exp.Paren):
        place, is_wanted = place.parent, is_wanted != isinstance(place.parent, exp.Not)
    if not is_wanted:
        test = exp.Not(this=exp.Coalesce(this=test, expressions=[exp.false()]))
    is_test = isinstance(place.parent, exp.Where | exp.Having | exp.Connector) or (
        isinstance(place.parent, exp.If) and place.arg_key == "this"
    )
    if isinstance(place.parent, exp.Count):
        test = exp.case().when(test, exp.convert(1))
    elif not is_test:
        test = exp.case().when(test, exp.convert(1)).else_(exp.convert(0))
    put(place, test)


def _as_number(column: exp.Column, field: Field) -> exp.Expr | None:
    """Return the node to replace if a period is used as a number, as in `order_month = 3`."""
    outer = column.parent
    if outer and outer.key == field.part:  # as in MONTH(order_month)
        return outer
    if not isinstance(outer, _Comparison) or column.arg_key != "this":
        return None
    others = [each for each in outer.iter_expressions() if each.arg_key != "this"]
    numbers = [_number_of(each.name) if isinstance(each, exp.Literal) else None for each in others]
    if None in numbers or (field.part != "year" and any(n and n > 12 for n in numbers)):
        for each in others:
            if each.is_string and (found := re.fullmatch(r"(?i)q(\d)\W*(\d{4})", each.name)):
                each.replace(exp.Literal.string(f"{found[2]}-Q{found[1]}"))
            elif each.is_string and (found := re.fullmatch(r"(?i)(\d{4})\W*q(\d)", each.name)):
                each.replace(exp.Literal.string(f"{found[1]}-Q{found[2]}"))
        return None
    for each, number in zip(others, numbers, strict=True):
        each.replace(exp.convert(number))
    return column


def _number_of(text: str) -> int | None:
    digits = text.lower().removeprefix("q")
    if digits.isdecimal():
        return int(digits)
    return _MONTHS.get(text[:3].lower()) if text.isalpha() else None


def _limit(aggregate: exp.Expr, test: exp.Expr) -> None:
    """Make an aggregate skip the rows that fail a test, in a way that every engine takes."""
    value = main_argument(aggregate) or exp.Star()
    kept = exp.case().when(test.copy(), exp.convert(1) if value.is_star else value.copy())
    if value.parent:
        value.replace(kept)
    else:  # as in COUNT()
        aggregate.set("this", kept)
