"""Build the flat view: every column of a source in one table, under names that need no prefix."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

from sqlglot import exp, parse_one

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import as_name
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.measures import figures_of
from nl2sql.catalog.stored_forms import as_moment, units_per_second
from nl2sql.catalog.words import name_words, stem
from nl2sql.semantics.dates import DATE_PARTS, DatePart, joined_text, part_number, period
from nl2sql.semantics.definitions import Definition
from nl2sql.semantics.things import Thing, snake, things_of
from nl2sql.sources.dialects import dialect_named
from nl2sql.sources.schema import Column, Table

FLAT_TABLE = "data"

FieldKind = Literal["key", "row", "label", "column", "date", "period", "measure", "filter", "value"]

_SAYS_LITTLE = frozenset({"id", "name", "title", "code", "date", "type", "description", "number"})
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?")
_DATE_WORDS = re.compile(r"^date_(of_)?|_(date|datetime|time|timestamp|on|at|dt|ts)$")
# These dates do not say when a row happened.
SIDE_DATES = re.compile(r"birth|born|(^|_)(dob|due|end|last)(_|$)|updat|modif|delet|expir|requir")
_FIRST_NAME = re.compile(r"(\w+_)?(first_?name|f_?name|given_name|forename)")
_LAST_NAME = re.compile(r"(\w+_)?(last_?name|l_?name|family_name|surname)")


@dataclass(frozen=True, eq=False)
class Field:
    """A field is one column of the flat view."""

    name: str
    kind: FieldKind
    # This computes it from stored columns. The `table` of each is the name of a thing.
    expression: exp.Expr
    thing: Thing | None = None  # None for a definition, which may read several
    column: Column | None = None  # the stored column, if it shows just one
    is_listed: bool = True  # The others are understood, but left out of the prompt.
    part: DatePart | None = None
    date: "Field | None" = None  # the one that a period is a part of
    number: exp.Expr | None = None  # a period as a number within its year
    term: Term | None = None  # the user's own, for a definition

    @property
    def phrase(self) -> str:
        """Return its name as a sentence would have it."""
        return self.term.term if self.term else self.name.replace("_", " ")

    @property
    def amount(self) -> exp.Expr | None:
        """Return what each row adds to a measure that is a plain sum."""
        inner = self.expression.unnest()
        is_sum = isinstance(inner, exp.Sum) and not isinstance(inner.this, exp.Distinct)
        return inner.this if is_sum else None


class FlatView:
    """The view holds a source's things and fields. It is made of the `tables` that are given."""

    def __init__(
        self,
        catalog: Catalog,
        definitions: Sequence[Definition] = (),
        tables: Sequence[Table] | None = None,
    ) -> None:
        self.catalog = catalog
        self.dialect = catalog.dialect
        self.things = things_of(catalog.tables if tables is None else tables)
        self._things = {thing.name: thing for thing in self.things}
        self._plain = {t.table.full_name: t for t in self.things if not t.is_role}
        self._fields: dict[str, Field] = {}
        self._other_names: dict[str, list[Field]] = {}
        for definition in definitions:
            self._add_definition(definition)
        self._add_columns()
        for thing in self.things:
            self._add_full_name(thing)
            self._add_row(thing)
        dates = [field for field in self.fields if field.kind == "date"]
        main = self._main_dates(dates)
        for date in dates:
            self._add_periods(date, is_main=date in main)

    @property
    def fields(self) -> list[Field]:
        return list(self._fields.values())

    def field(self, name: str) -> Field:
        """Return the field of exactly this name."""
        return self._fields[name]

    def thing(self, name: str) -> Thing:
        """Return the thing of exactly this name."""
        return self._things[name]

    def thing_named(self, name: str) -> Thing | None:
        """Return the thing that a query means by a table's or a role's name, if there is one."""
        table = self.catalog.table(name)
        words = name_words(name)
        alike = (thing for thing in self.things if name_words(thing.name) == words)
        return (self._plain.get(table.full_name) if table else None) or next(alike, None)

    def meanings(self, name: str) -> list[Field]:
        """Return the fields that a name may mean: the one that has it, or else any that could."""
        name = snake(name)
        return [self._fields[name]] if name in self._fields else self._other_names.get(name, [])

    def things_in(self, field: Field) -> list[Thing]:
        """Return the things whose columns a field reads."""
        names = dict.fromkeys(column.table for column in field.expression.find_all(exp.Column))
        return [self._things[name] for name in names]

    def of(self, thing: Thing, kind: FieldKind) -> Field | None:
        """Return a thing's first field of a kind, such as its key or its label."""
        return next((f for f in self._by_thing.get(thing, []) if f.kind == kind), None)

    def fields_of(self, thing: Thing) -> list[Field]:
        """Return the fields that belong to one thing."""
        return self._by_thing.get(thing, [])

    def date_of(self, thing: Thing) -> Field | None:
        """Return the date by which a thing's totals are put in periods, if it has one."""
        nearest = (field for each in thing.reach for field in self.fields_of(each))
        return next((field.date for field in nearest if field.date and field.is_listed), None)

    def storing(self, table: str, column: str) -> list[Field]:
        """Return the fields that show a stored column, which is one for each role of its table."""
        return [
            field
            for field in self._fields.values()
            if field.thing and field.column
            if (field.thing.table.full_name, field.column.name) == (table, column)
        ]

    @cached_property
    def _by_thing(self) -> dict[Thing, list[Field]]:
        grouped: dict[Thing, list[Field]] = {}
        for field in self._fields.values():
            if field.thing:
                grouped.setdefault(field.thing, []).append(field)
        return grouped

    @cached_property
    def figures(self) -> list[Field]:
        """Return the stored numbers that measure something, unlike keys, codes and years."""
        measuring = {thing: figures_of(thing.table) for thing in self.things}
        stored = (field for field in self.fields if field.kind == "column")
        return [f for f in stored if f.thing and f.column in measuring[f.thing]]

    @property
    def has_measures(self) -> bool:
        """Return whether it has definitions, or else facts with both figures and dates."""
        fact = self.by_weight[0]
        is_dated = any(self.of(thing, "date") for thing in fact.reach)
        is_defined = any(field.kind in ("measure", "filter") for field in self.fields)
        return is_defined or (is_dated and any(field.thing is fact for field in self.figures))

    @cached_property
    def by_weight(self) -> list[Thing]:
        """Return the things with the main fact table first: the one that people most ask about."""
        dates = [field for field in self.fields if field.kind == "date"]
        measured = [t for f in self.fields if f.kind == "measure" for t in self.things_in(f)]

        def weight(thing: Thing) -> tuple[bool, bool, bool, int, int]:
            has_dates = any(date.thing in thing.reach for date in dates)
            is_fact = has_dates and bool(figures_of(thing.table))
            rows = thing.table.row_count or 0
            return not thing.is_role, thing in measured, is_fact, len(thing.reach), rows

        return sorted(self.things, key=weight, reverse=True)

    def _add(self, field: Field, *other_names: str) -> None:
        self._fields[field.name] = field
        for name in dict.fromkeys(other_names):
            self._other_names.setdefault(name, []).append(field)

    def _free(self, *names: str) -> str:
        """Return the first of the names that is not taken and needs no quotes."""
        last = names[-1] if names[-1][:1].isalpha() else f"column_{names[-1]}"
        numbered = (f"{last}_{number}" for number in range(2, len(self._fields) + 3))
        for name in chain(names, [last], numbered):
            is_bare = not name.isascii() or as_name(name, self.dialect) == name
            if name[:1].isalpha() and is_bare and name not in self._fields:
                return name
        raise AssertionError(names)

    def _add_definition(self, definition: Definition) -> None:
        # A term such as "best products" also says which end is wanted, so the model reads it.
        if definition.ranks or not all(table in self._plain for table in definition.tables):
            return
        expression = definition.expression.copy()
        for column in expression.find_all(exp.Column):
            column.set("table", exp.to_identifier(self._plain[column.table].name))
        plain = snake(definition.term.term)
        is_flag = definition.kind == "filter" and not plain.startswith(("is_", "has_"))
        name = self._free(f"is_{plain}" if is_flag else plain)
        field = Field(name, definition.kind, expression, term=definition.term)
        self._add(field, plain, f"total_{plain}", f"is_{plain.partition('_')[0]}")

    def _add_columns(self) -> None:
        shown = [(thing, column) for thing in self.things for column in _own_columns(thing)]
        uses = Counter(snake(column.name) for thing, column in shown if not thing.is_role)
        labels = {thing: _label_column(thing) for thing in self.things}
        for thing, column in shown:
            own = snake(column.name)
            tail = _without_prefix(own, thing)
            prefixed = "_".join(filter(None, [thing.name, tail]))
            is_clear = uses[own] == 1 and own not in _SAYS_LITTLE and not thing.is_role
            keeps_name = is_clear or len(self.things) == 1
            kind = self._kind_of(thing, column, labels[thing])
            field = Field(
                self._free(*([own] if keeps_name else []), prefixed),
                kind,
                self._reading_of(thing, column),
                thing,
                column,
                is_listed=not thing.is_aside or kind == "label",
            )
            others = [prefixed, *(f"{name}_{tail}" for name in thing.other_names)]
            others += [] if thing.is_role else [own, tail, f"{snake(thing.table.name)}_{tail}"]
            others += self._label_names(thing) if kind == "label" else []
            others += self._names_of_keys_to(thing, column)
            self._add(field, *others)

    def _reading_of(self, thing: Thing, column: Column) -> exp.Expr:
        """Return a stored column, as a date and time if it counts the time since 1970."""
        stored = exp.column(column.name, thing.name)
        if not units_per_second(column):
            return stored
        moment = parse_one(as_moment(column, "stored", self.dialect), self.dialect)
        return moment.transform(lambda node: stored if isinstance(node, exp.Column) else node)

    def _label_names(self, thing: Thing) -> list[str]:
        holders = [child for child in self.things if any(k.parent is thing for k in child.keys)]
        names = [thing.name, *thing.other_names, *(f"{c.name}_{thing.name}" for c in holders)]
        return [*names, *(f"{name}_{end}" for name in names for end in ("name", "full_name"))]

    def _names_of_keys_to(self, thing: Thing, column: Column) -> list[str]:
        keys = (key for child in self.things for key in child.keys if key.parent is thing)
        return [snake(own) for key in keys for own, theirs in key.pairs if theirs == column.name]

    def _kind_of(self, thing: Thing, column: Column, label: Column | None) -> FieldKind:
        samples = self.catalog.samples.get((thing.table.full_name, column.name))
        is_date_text = bool(samples) and all(map(_ISO_DATE.fullmatch, samples or []))
        is_date_text &= not dialect_named(self.dialect).has_date_types
        if column.is_date or is_date_text or units_per_second(column):
            return "date"
        if thing.key == (column.name,):
            return "key"
        return "label" if column is label else "column"

    def _add_full_name(self, thing: Thing) -> None:
        if _label_column(thing) or not (names := _name_columns(thing.table)):
            return
        first, last = (exp.column(column.name, thing.name) for column in names)
        whole = joined_text(first.copy(), exp.Literal.string(" "), last.copy())
        expression = exp.Coalesce(this=whole, expressions=[last, first])
        name = self._free(f"{thing.name}_name", f"{thing.name}_full_name")
        self._add(Field(name, "label", expression, thing), *self._label_names(thing), "full_name")

    def _add_row(self, thing: Thing) -> None:
        """Understand `order_item_id` where there is no such key, as a model writes it to count."""
        name = f"{thing.name}_id"
        if len(thing.key) != 1 and thing.table.columns and not self.meanings(name):
            stored = next(iter(thing.key), thing.table.columns[0].name)
            self._add(Field(name, "row", exp.column(stored, thing.name), thing, is_listed=False))

    def _main_dates(self, dates: list[Field]) -> list[Field]:
        """Return the date of the main fact, and that of each other fact table that has its own.

        Shown the year of every date, a model takes "in 2024" for the year that a shop opened.
        """
        first = {date.thing: date for date in sorted(dates, key=date_rank)[::-1]}
        parents = {key.parent for thing in self.things for key in thing.keys}
        nearest = [first[thing] for thing in self.by_weight[0].reach if thing in first]
        return [*nearest[:1], *(date for thing, date in first.items() if thing not in parents)]

    def _add_periods(self, date: Field, is_main: bool) -> None:
        assert date.thing
        start = _DATE_WORDS.sub("", date.name)
        for part in DATE_PARTS:
            field = Field(
                self._free(part if start == "date" else f"{start}_{part}", f"{date.name}_{part}"),
                "period",
                period(date.expression, part, self.dialect),
                date.thing,
                is_listed=is_main,
                part=part,
                date=date,
                number=part_number(date.expression, part, self.dialect),
            )
            plain = [part, f"{date.thing.name}_{part}"] if is_main else []
            self._add(field, f"{date.name}_{part}", *plain)


def date_rank(date: Field) -> tuple[bool, bool]:
    """Rank a table's dates, so that the one on which its rows happened comes first."""
    assert date.thing and date.column
    words = set(name_words(date.column.name)) - {
        "date",
        "datetime",
        "time",
        "timestamp",
        "on",
        "at",
    }
    is_own = set(map(stem, words)) <= set(map(stem, name_words(date.thing.name)))
    return not is_own, bool(SIDE_DATES.search(snake(date.column.name)))


def _own_columns(thing: Thing) -> Iterator[Column]:
    """Yield a thing's columns, but for those that only repeat the key of another thing."""
    repeated = {own for key in thing.keys for own, _ in key.pairs}
    for column in thing.table.columns:
        if column.name not in repeated or thing.key == (column.name,):
            yield column


def _without_prefix(name: str, thing: Thing) -> str:
    """Return a column's name without its table's: "name" for `store_name`."""
    table = "_".join(name_words(thing.table.name))
    for prefix in (thing.name, table, snake(thing.table.name)):
        if name == prefix or name.startswith(f"{prefix}_"):
            return name[len(prefix) + 1 :]
    return name


def _name_columns(table: Table) -> tuple[Column, Column] | None:
    first, last = (
        next((c for c in table.columns if c.is_text and pattern.fullmatch(snake(c.name))), None)
        for pattern in (_FIRST_NAME, _LAST_NAME)
    )
    return (first, last) if first and last else None


def _label_column(thing: Thing) -> Column | None:
    """Return the one column that names a thing's rows. A first and a last name are two."""
    texts = [c for c in thing.table.columns if c.is_text and not c.references]
    tails = {_without_prefix(snake(c.name), thing): c for c in reversed(texts)}
    if named := next((tails[n] for n in ("name", "full_name", "") if n in tails), None):
        return named
    if _name_columns(thing.table):
        return None
    others = (c for c in texts if name_words(c.name)[-1:] in (("name",), ("title",)))
    return next(others, None) if thing.key else None
