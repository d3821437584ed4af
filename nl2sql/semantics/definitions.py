"""Turn the terms that are SQL expressions into measures and filters, which we compute exactly."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.knowledge.staleness import without_remark
from nl2sql.catalog.words import fold, singular
from nl2sql.sources.schema import Table, quote

# A measure aggregates rows, a filter is true or false of a row, and a value is worked out for one.
DefinitionKind = Literal["measure", "filter", "value"]


@dataclass(frozen=True)
class Definition:
    """A definition is a term whose meaning is bound to the source's columns."""

    term: Term
    kind: DefinitionKind
    # Other terms are written out in it, and each column's `table` is its table's full name.
    expression: exp.Expr

    @property
    def tables(self) -> list[str]:
        """Return the full names of the tables that it reads."""
        return list(dict.fromkeys(c.table for c in self.expression.find_all(exp.Column)))


@dataclass(frozen=True)
class Definitions:
    """These are a source's definitions, and a message for each one that cannot be used."""

    bound: Sequence[Definition] = ()
    problems: Sequence[str] = ()


class _UnboundError(Exception):
    """A meaning is SQL, but cannot be computed on this source."""


def bind_definitions(
    terms: Iterable[Term], catalog: Catalog, origins: Mapping[str, str] | None = None
) -> Definitions:
    """Bind each term that is an SQL expression. Of two with one key, the later wins.

    `origins` gives the place of a term by its key, as in "notes.md, line 4". A term in plain words
    is neither bound nor a problem: the model reads it.
    """
    binder = _Binder({term.key: term for term in terms}, catalog)
    bound, problems = [], []
    for key, term in binder.terms.items():
        try:
            if (expression := binder.bind(term, ())) and (kind := _kind_of(expression)):
                bound.append(Definition(term, kind, expression))
        except _UnboundError as error:
            place = f"{origins[key]}: t" if origins and key in origins else "T"
            problems.append(f"{place}he term '{term.term}' is left out, since {error}. Correct it.")
    return Definitions(bound, problems)


def _kind_of(expression: exp.Expr) -> DefinitionKind | None:
    is_condition = isinstance(expression.unnest(), exp.Predicate | exp.Connector | exp.Not)
    if expression.find(exp.AggFunc):
        # A condition on a total depends on how the rows are grouped, which the question says.
        return None if is_condition else "measure"
    return "filter" if is_condition else "value"


class _Binder:
    def __init__(self, terms: dict[str, Term], catalog: Catalog) -> None:
        self.terms = terms
        self._catalog = catalog

    def bind(self, term: Term, users: tuple[Term, ...]) -> exp.Expr | None:
        """Return a term's expression, or None for words. `users` are the terms that led to it."""
        if term in users:
            circle = " → ".join(each.term for each in (*users[users.index(term) :], term))
            raise _UnboundError(f"it is defined in a circle: {circle}")
        if (tree := self._parsed(term.meaning)) is None:
            return None
        tree = exp.Paren(this=tree)
        columns = [column for column in tree.find_all(exp.Column) if not column.is_star]
        named = [table for column in columns if (table := self._table_named(column))]
        bare = [column.name for column in columns if not column.table]
        for column in columns:
            if self._holders(column) or not (other := self._term_named(column)):
                column.replace(self._stored(column, named, bare))
            elif inner := self.bind(other, (*users, term)):
                column.replace(exp.Paren(this=inner) if isinstance(inner, exp.Binary) else inner)
            else:
                return None
        if not columns and len(self._catalog.tables) > 1 and tree.find(exp.Star):
            raise _UnboundError("it does not say which table's rows it counts")
        expression: exp.Expr = tree.this.pop()
        return expression

    def _parsed(self, meaning: str) -> exp.Expr | None:
        """Return a meaning as a tree, if it is one SQL expression and not words that parse."""
        text = without_remark(meaning).rstrip(". ;")
        for name in sorted((t.term for t in self.terms.values() if " " in t.term), key=len)[::-1]:
            # A term of several words is quoted, except inside a string or a quoted name.
            pattern = rf"""('[^']*'|"[^"]*")|(?<![\w.]){re.escape(name)}s?\b"""
            text = re.sub(
                pattern, lambda m: m[1] or quote(m[0], self._catalog.dialect), text, flags=re.I
            )
        try:
            tree = sqlglot.parse_one(text, read=self._catalog.dialect)
        except (SqlglotError, RecursionError):
            return None
        if not isinstance(tree, exp.Condition) or tree.find(exp.Query, exp.Window):
            return None
        columns = list(tree.find_all(exp.Column))
        is_known = [bool(self._holders(c) or self._term_named(c)) for c in columns]
        is_sql = (
            tree.find(exp.AggFunc)
            or any(self._table_named(column) for column in columns)
            or (columns and tree.find(exp.Predicate) and tree.find(exp.Literal, exp.Null))
            # Words such as "VIP or staff" and "year-end" parse too.
            or (any(is_known) and tree.find(exp.Mul, exp.Div, exp.Add))
            or (columns and all(is_known) and tree.find(exp.Sub, exp.Predicate, exp.Func))
        )
        return tree if is_sql else None

    def _table_named(self, column: exp.Column) -> Table | None:
        return self._catalog.table(".".join(filter(None, [column.db, column.table])))

    def _term_named(self, column: exp.Column) -> Term | None:
        key = " ".join(map(singular, fold(column.name).split()))
        return None if column.table else self.terms.get(key)

    def _holders(self, column: exp.Column) -> list[Table]:
        tables = filter(None, [self._table_named(column)]) if column.table else self._catalog.tables
        return [table for table in tables if table.column(column.name)]

    def _stored(self, column: exp.Column, named: list[Table], bare: list[str]) -> exp.Column:
        """Return a column with its table, which the expression's other columns may settle."""
        holders = self._holders(column)
        if not holders:
            written = ".".join(part.name for part in column.parts)
            raise _UnboundError(f"there is no column {written}")
        holders = [table for table in holders if table in named] or holders
        holders = [table for table in holders if all(map(table.column, bare))] or holders
        if len(holders) > 1:
            places = " and ".join(table.full_name for table in holders[:2])
            raise _UnboundError(f"{column.name} is in both {places}, and needs its table's name")
        found = holders[0].column(column.name)
        assert found
        return exp.column(found.name, holders[0].full_name)
