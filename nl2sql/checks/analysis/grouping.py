"""What a query aggregates, what it groups by, and what its keys then settle."""

from collections.abc import Iterable

from sqlglot import exp

from nl2sql.catalog.joins import KeyGraph
from nl2sql.checks.analysis.conditions import Slot, conditions, equated, sides, slot
from nl2sql.sources.scopes import Relation, Scopes, output_named, select_of


def is_aggregate(node: exp.Expr) -> bool:
    """Not a window function, nor SQLite's MAX of several values."""
    if not isinstance(node, exp.AggFunc):
        return isinstance(node, exp.Anonymous) and node.name.casefold() == "total"
    call = node.parent if isinstance(node.parent, exp.Filter) else node
    is_window = isinstance(call.parent, exp.Window) and call.arg_key == "this"
    return not is_window and not (isinstance(node, exp.Max | exp.Min) and node.expressions)


def aggregates(part: exp.Expr) -> list[exp.Expr]:
    """Those in a query or a part of it, but not in its subqueries."""
    nodes = part.dfs(prune=lambda node: node is not part and isinstance(node, exp.Query))
    return [node for node in nodes if is_aggregate(node)]


def bare_columns(part: exp.Expr) -> list[exp.Column]:
    """Its columns that are outside any aggregate or subquery."""
    nodes = part.dfs(prune=lambda n: is_aggregate(n) or isinstance(n, exp.Query | exp.Filter))
    return [node for node in nodes if isinstance(node, exp.Column) and not node.is_star]


def meant(term: exp.Expr, scopes: Scopes) -> exp.Expr:
    """What a term of GROUP BY or ORDER BY stands for, if it is a position or an output's name."""
    outputs = select.expressions if (select := select_of(term)) else []
    output: exp.Expr | None = None
    if term.is_int and 0 < int(term.name) <= len(outputs):
        output = outputs[int(term.name) - 1]
    elif isinstance(term, exp.Column) and not scopes.owners(term):
        output = output_named(term)
    return output.unalias() if output else term


def group_terms(select: exp.Select, scopes: Scopes) -> list[exp.Expr]:
    group = select.args.get("group")
    if group and group.args.get("all"):
        return [output.unalias() for output in select.expressions if not aggregates(output)]
    return [meant(term, scopes) for term in group.expressions] if group else []


def grouped_slots(select: exp.Select, scopes: Scopes) -> set[Slot]:
    return {found for term in group_terms(select, scopes) if (found := slot(term, scopes))}


def all_slots(relations: Iterable[Relation]) -> set[Slot]:
    return {(relation, name) for relation in relations for name in relation.names or ()}


def settled(known: set[Slot], select: exp.Select, scopes: Scopes, keys: KeyGraph) -> set[Slot]:
    """The columns that have one value wherever `known` have, going by joins, filters and keys."""
    known = known | {
        found
        for test in conditions(select)
        if isinstance(test, exp.EQ)
        for tested, value in sides(test)
        if isinstance(value, exp.Literal) and (found := slot(tested, scopes))
    }
    rules = [({member}, group) for group in equated(select, scopes) for member in group]
    for relation in scopes.relations(select):
        for key in keys.unique_keys(relation.table) if relation.table else ():
            rules.append(({(relation, name.casefold()) for name in key}, all_slots([relation])))
    while more := [then for given, then in rules if given <= known and not then <= known]:
        known = known.union(*more)
    return known
