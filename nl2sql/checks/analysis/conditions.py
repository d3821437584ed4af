"""Find the conditions of a query: what it filters on, and what it joins on."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.sources.scopes import Relation, Scopes, StoredColumn, conjuncts, is_merged, select_of

# A slot is one column of one entry in FROM, so a table that is joined twice has two of each.
Slot = tuple[Relation, str]  # The name is case-folded.

RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE)


@dataclass(frozen=True)
class TextFilter:
    """A text filter tests a stored column for being, or not being, a given string."""

    stored: StoredColumn
    literal: exp.Literal
    test: exp.Expr


def conditions(select: exp.Select) -> list[exp.Expr]:
    """Return the tests that a row must all pass, from a query's ON and WHERE clauses."""
    clauses = [join.args.get("on") for join in select.args.get("joins") or ()]
    return [part for clause in (*clauses, select.args.get("where")) for part in conjuncts(clause)]


def sides(test: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    """Return the pairs that a comparison compares, in both orders where either can come first."""
    if isinstance(test, exp.In):
        return [(test.this, value) for value in test.expressions]
    if isinstance(test, exp.Between):
        return [(test.this, test.args["low"]), (test.this, test.args["high"])]
    if isinstance(test, (exp.EQ, exp.NEQ, *RANGES)):
        return [(test.this, test.expression), (test.expression, test.this)]
    return [(test.this, test.expression)] if isinstance(test, exp.Like | exp.ILike) else []


def text_filters(tree: exp.Expr, scopes: Scopes) -> Iterator[TextFilter]:
    """Yield each comparison of a stored column with a string by `=`, `<>` or IN."""
    for test in tree.find_all(exp.EQ, exp.NEQ, exp.In, bfs=False):
        for tested, value in sides(test):
            is_string = isinstance(value, exp.Literal) and value.is_string
            if is_string and (stored := scopes.stored(tested)):
                assert isinstance(value, exp.Literal)
                yield TextFilter(stored, value, test)


def slot(node: exp.Expr, scopes: Scopes) -> Slot | None:
    """Return the slot that `node` names, or None unless it is a column of exactly one relation."""
    if isinstance(node, exp.Column) and (owner := scopes.owner(node)):
        return owner, node.name.casefold()
    return None


def equal_slots(select: exp.Select, scopes: Scopes) -> list[set[Slot]]:
    """Return the sets of columns that a query's joins and conditions make equal."""
    pairs = [
        {left, right}
        for test in conditions(select)
        if isinstance(test, exp.EQ)
        and (left := slot(test.this, scopes))
        and (right := slot(test.expression, scopes))
    ]
    relations = scopes.relations(select)
    for index, relation in enumerate(relations):
        for name in (name for name in relation.names or () if is_merged(name, relation)):
            pairs += [{(r, name), (relation, name)} for r in relations[:index] if r.has(name)]
    groups: list[set[Slot]] = []
    for pair in pairs:
        joined = pair.union(*(group for group in groups if group & pair))
        groups = [*(group for group in groups if not group & pair), joined]
    return groups


def subquery_tests(tree: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr, exp.Select]]:
    """Yield each comparison with a one-column subquery, as (test, what is tested, subquery)."""
    for test in tree.find_all(exp.In, exp.EQ, exp.NEQ, *RANGES):
        query = test.args.get("query") or test.args.get("expression")
        inner = query.unnest() if isinstance(query, exp.Subquery) else None
        if isinstance(inner, exp.Select) and len(inner.expressions) == 1:
            yield test, test.this, inner


def is_negated(test: exp.Expr) -> bool:
    """Tell whether a test is negative, as `<>`, NOT IN and IS NOT are."""
    parent = test.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return isinstance(parent, exp.Not) != bool(isinstance(test, exp.NEQ) or test.args.get("negate"))


def filters_on(stored: StoredColumn, aggregate: exp.Expr, scopes: Scopes) -> Iterator[exp.Expr]:
    """Yield the tests in the WHERE of an aggregate's query that compare its column with a value."""
    select = select_of(aggregate)
    for test in conjuncts(select.args.get("where") if select else None):
        tested = (a for a, b in sides(test) if isinstance(b, exp.Literal))
        if stored in map(scopes.stored, tested):
            yield test
