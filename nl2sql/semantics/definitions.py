"""Turn the terms that are SQL expressions into measures and filters, which we compute exactly."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.knowledge.meanings import Meanings, ranked_end
from nl2sql.catalog.knowledge.staleness import why_term_is_stale
from nl2sql.sources.schema import Table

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

    @property
    def ranks(self) -> str | None:
        """Return "highest" or "lowest" if the term ranks by it, as "best products" does."""
        return ranked_end(self.term)


@dataclass(frozen=True)
class Definitions:
    """These are a source's definitions, and a message for each one that cannot be used."""

    bound: Sequence[Definition] = ()
    problems: Sequence[str] = ()


class _UnboundError(Exception):
    """A meaning is SQL that a model could make sense of, but we cannot compute it as it stands."""


def bind_definitions(
    terms: Iterable[Term], catalog: Catalog, origins: Mapping[str, str] | None = None
) -> Definitions:
    """Bind each term that is an SQL expression. Of two with one key, the later wins.

    `origins` gives the place of a term by its key, as in "notes.md, line 4". A term in plain words
    is neither bound nor a problem: the model reads it. A stale term is always a problem.
    """
    meanings = Meanings(terms, catalog)
    bound, problems = [], []
    for key, term in meanings.terms.items():
        place = f"{origins[key]}: t" if origins and key in origins else "T"
        opening = f"{place}he term '{term.term}' is left"
        if why := why_term_is_stale(term, meanings):
            problems.append(f"{opening} out, since {why}. Correct it.")
            continue
        try:
            if (expression := _bound(term, meanings)) and (kind := _kind_of(expression)):
                bound.append(Definition(term, kind, expression))
        except _UnboundError as error:
            problems.append(f"{opening} to the model, since {error}. Correct it.")
    return Definitions(bound, problems)


def _kind_of(expression: exp.Expr) -> DefinitionKind | None:
    is_condition = isinstance(expression.unnest(), exp.Predicate | exp.Connector | exp.Not)
    totals = list(expression.find_all(exp.AggFunc))
    if not totals:
        return "filter" if is_condition else "value"
    if is_condition:  # It depends on how the rows are grouped, which the question says.
        return None
    if any(total.find_ancestor(exp.AggFunc) for total in totals):
        raise _UnboundError("it has one aggregate inside another")
    for column in expression.find_all(exp.Column):
        if not column.find_ancestor(exp.AggFunc, exp.Filter):
            raise _UnboundError(f"{column.name} is one row's value, beside a total of many")
    return "measure"


def _bound(term: Term, meanings: Meanings) -> exp.Expr | None:
    """Return the expression of a term that is not stale, or None if it rests on words."""
    if (parsed := meanings.expression(term)) is None:
        return None
    tree = exp.Paren(this=parsed)  # With a parent, the root can be replaced like any node.
    columns = list(tree.find_all(exp.Column))
    if any(column.is_star for column in columns):
        raise _UnboundError("it counts a table's rows by * and not by one of its columns")
    named = [table for column in columns if (table := meanings.table_named(column))]
    bare = [c.name for c in columns if not c.table and not meanings.term_named(c)]
    for column in columns:
        if not (other := meanings.term_named(column)):
            column.replace(_stored(column, meanings.holders(column), named, bare))
        elif inner := _bound(other, meanings):
            is_operation = isinstance(inner, exp.Binary | exp.Predicate | exp.Not | exp.Neg)
            needs_brackets = is_operation and not isinstance(column.parent, exp.Paren)
            column.replace(exp.Paren(this=inner) if needs_brackets else inner)
        else:
            return None
    if not columns and len(meanings.catalog.tables) > 1 and tree.find(exp.Star):
        raise _UnboundError("it does not say which table's rows it counts")
    expression: exp.Expr = tree.this.pop()
    return expression


def _stored(
    column: exp.Column, holders: list[Table], named: list[Table], bare: list[str]
) -> exp.Column:
    """Return a column with its table, which the expression's other columns may settle."""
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
