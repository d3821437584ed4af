"""Describe a measure whose change is analysed: its SQL, its date and its dimensions."""

import re
from dataclasses import dataclass, replace

from sqlglot import exp

from nl2sql.catalog.measures import spoken_name
from nl2sql.catalog.words import name_words, singular, spaced
from nl2sql.semantics.things import Thing, roots_of
from nl2sql.semantics.view import SIDE_DATES, Field, FlatView, date_rank

_MOST_DIMENSIONS = 30
# A figure with such a name is averaged, since its total means nothing.
_LEVELS = re.compile(
    "price|rate|rating|star|score|grade|percent|pct|ratio|discount|age|temperature"
)
# A number with such a name stands for a kind of row.
_CODES = re.compile("status?|state|type|kind|class|category|tier|level|priority|code|id")
_PERSONAL = re.compile(
    r"\b(?:e?mail|phone|fax|address|street|zip|postal|postcode|url|password|description|comment"
    r"|remark|note|(?:first|last|given|family|middle|sur) ?name)\b"
)
# A column that repeats the period would account for the whole of any change.
_CALENDAR = frozenset({"date", "year", "quarter", "month", "week", "period", "time"})
_LIFE_DATES = re.compile("join|hire|open|creat|sign|regist|found|releas|launch|start|since|added")


@dataclass(frozen=True)
class Measure:
    """A measure is a total over some rows."""

    name: str  # as a sentence has it, such as "the number of orders"
    sql: str  # on the flat view, with {test} for the condition that picks a period's rows
    things: tuple[Thing, ...]  # whose rows it goes through
    adds_up: bool  # The total of some rows is the sum of the totals of their parts.
    counts: bool = False  # It counts different things, which a finer table may repeat.

    def per(self, other: "Measure", noun: str) -> "Measure":
        """Return it divided by a count, as in "revenue per order"."""
        things = tuple(dict.fromkeys([*self.things, *other.things]))
        return Measure(f"{self.name} per {noun}", f"{self.sql} / {other.sql}", things, False)

    def is_split_by(self, thing: Thing | None) -> bool:
        """Return whether each of its rows belongs to one row of a thing."""
        return all(thing in own.reach for own in self.things)


def defined_measure(field: Field, view: FlatView) -> Measure:
    """Return a measure that the user defined, or that was proposed."""
    grains: list[Thing] = []
    totals = list(field.expression.find_all(exp.AggFunc))
    for total in totals:
        read = [view.thing(column.table) for column in total.find_all(exp.Column)]
        grains += roots_of(read, view.by_weight)[:1] if read else view.by_weight[:1]
    counts = any(isinstance(total.this, exp.Distinct) for total in totals)
    things = tuple(dict.fromkeys(grains))
    return Measure(field.phrase, _total("SUM", field), things, _is_sum(field.expression), counts)


def _is_sum(node: exp.Expr) -> bool:
    """Return whether an expression only adds, subtracts and scales sums and counts."""
    if isinstance(node, exp.Sum | exp.Count):
        return isinstance(node, exp.Count) or not isinstance(node.this, exp.Distinct)
    if isinstance(node, exp.Paren | exp.Neg | exp.Filter | exp.Coalesce | exp.Round | exp.Cast):
        return _is_sum(node.this)
    if isinstance(node, exp.Add | exp.Sub):
        return _is_sum(node.left) and _is_sum(node.right)
    if isinstance(node, exp.Mul | exp.Div) and node.right.is_number:
        return _is_sum(node.left)
    return isinstance(node, exp.Mul) and node.left.is_number and _is_sum(node.right)


def figure_measure(field: Field, is_average: bool | None = None) -> Measure:
    """Return the total or the average of a stored figure. Unless told, its name decides which."""
    assert field.thing
    if is_average is None:
        is_average = bool(_LEVELS.fullmatch(name_words(field.name)[-1]))
    name = f"total of {plural_of(field.thing)}" if field.name == "total" else field.phrase
    if is_average:
        return Measure(f"the average {name}", _total("AVG", field), (field.thing,), False)
    opening = "the " if field.name == "total" else "" if "total" in name.split() else "total "
    return Measure(opening + name, _total("SUM", field), (field.thing,), True)


def _total(function: str, field: Field) -> str:
    return f"{function}(CASE WHEN {{test}} THEN {field.name} END)"


def count_measure(thing: Thing, view: FlatView) -> Measure | None:
    """Return the number of a thing's rows, if the flat view has a column to count them by."""
    name = f"the number of {plural_of(thing)}"
    if key := view.of(thing, "key"):
        return replace(distinct_measure(key), name=name)
    if not (own := next((f.name for f in view.fields_of(thing) if f.column), None)):
        return None
    # The column only ties the count to its table. A row counts whether or not it is NULL.
    one = "1" if len(view.things) == 1 else f"({own} IS NULL)"
    return Measure(name, f"COUNT(CASE WHEN {{test}} THEN {one} END)", (thing,), True)


def distinct_measure(field: Field, noun: str = "") -> Measure:
    """Return the number of a column's different values, such as order ids in a file of lines."""
    assert field.thing
    sql = f"COUNT(DISTINCT CASE WHEN {{test}} THEN {field.name} END)"
    return Measure(f"the number of {noun}", sql, (field.thing,), True, counts=True)


def plural_of(thing: Thing) -> str:
    """Return what several of a thing's rows are called."""
    name = spaced(thing.name if thing.is_role else spoken_name(thing.table))
    if singular(name) != name:
        return name
    return re.sub("(?<=[^aeiou])y$", "ie", re.sub("(s|x|ch|sh)$", r"\1e", name)) + "s"


def figures_in(view: FlatView) -> list[Field]:
    """Return the stored figures that can be totalled or averaged, the main facts' first."""
    figures = [field for field in view.figures if field.is_listed and not _is_code(field)]
    return sorted(figures, key=lambda field: view.by_weight.index(field.thing or view.things[0]))


def dates_for(measure: Measure, view: FlatView) -> list[Field]:
    """Return the dates that could place a measure's rows in a period, the likeliest first."""
    if not measure.things:
        return []
    own = measure.things[0]
    near = [thing for thing in own.reach if measure.is_split_by(thing) and not thing.is_role]
    if measure.counts and view.of(own, "label"):
        # Customers with no date of their own are counted by their orders.
        facts = [t for t in view.by_weight if own in t.reach and not view.of(t, "label")]
        near = [own, *(t for fact in facts for t in fact.reach if not view.of(t, "label"))]
    dates = [
        field
        for thing in dict.fromkeys(near)
        for field in sorted((f for f in view.fields_of(thing) if f.kind == "date"), key=date_rank)
        # The day on which a customer joined says nothing of when their review was written.
        if thing is own
        or not view.of(thing, "label")
        or not (_LIFE_DATES.search(field.name) or SIDE_DATES.search(field.name))
    ]
    return sorted(dates, key=lambda field: bool(SIDE_DATES.search(field.name)))


def dimensions_for(measure: Measure, view: FlatView) -> list[Field]:
    """Return the columns that could split a measure into segments, the names of things first."""
    fields = [
        field
        for thing in measure.things[0].reach
        if measure.is_split_by(thing) and not thing.is_aside
        for field in view.fields_of(thing)
        if _is_dimension(field, view) and not (field.kind == "key" and thing in measure.things)
    ]
    return sorted(fields, key=lambda field: field.kind != "label")[:_MOST_DIMENSIONS]


def _is_dimension(field: Field, view: FlatView) -> bool:
    if field.kind == "key":
        return bool(field.thing and not view.of(field.thing, "label"))
    if field.kind != "column" or not field.column:
        return field.kind == "label"
    words = name_words(field.column.name)
    if _PERSONAL.search(" ".join(words)) or _CALENDAR.issuperset(words):
        return False
    if words[-1:] == ("id",) and field.thing and not field.thing.key and field.thing.keys:
        return False  # It numbers the lines of whatever they belong to.
    return field.column.is_text or field.column.type.lower().startswith("bool") or _is_code(field)


def _is_code(field: Field) -> bool:
    is_number = bool(field.column and field.column.is_number)
    return is_number and bool(_CODES.fullmatch(name_words(field.name)[-1]))


def noun_of(field: Field) -> str:
    """Return what a dimension is called, which for a name is its thing: "store"."""
    return field.phrase.removesuffix(" name") if field.kind == "label" else field.phrase
