"""Work out what a query aggregates and groups by, and whether its joins repeat a table's rows."""

from collections.abc import Iterable

from sqlglot import exp

from nl2sql.catalog.joins import KeyGraph
from nl2sql.checks.analysis.conditions import Slot, conditions, equal_slots, sides, slot
from nl2sql.checks.probes import rows_under
from nl2sql.checks.subject import Subject
from nl2sql.sources.scopes import Relation, Scopes, cte_of, output_named, select_of


def is_aggregate(node: exp.Expr) -> bool:
    """Tell whether a node aggregates rows. Window functions and SQLite's MAX(a, b) do not."""
    if not isinstance(node, exp.AggFunc):
        return isinstance(node, exp.Anonymous) and node.name.casefold() == "total"
    call = node.parent if isinstance(node.parent, exp.Filter) else node
    is_window = isinstance(call.parent, exp.Window) and call.arg_key == "this"
    return not is_window and not (isinstance(node, exp.Max | exp.Min) and node.expressions)


def aggregates(part: exp.Expr) -> list[exp.Expr]:
    """Return the aggregates in a query or a part of it, but not those in its subqueries."""
    nodes = part.dfs(prune=lambda node: node is not part and isinstance(node, exp.Query))
    return [node for node in nodes if is_aggregate(node)]


def bare_columns(part: exp.Expr) -> list[exp.Column]:
    """Return the columns in a part of a query that are outside any aggregate or subquery."""
    nodes = part.dfs(prune=lambda n: is_aggregate(n) or isinstance(n, exp.Query | exp.Filter))
    return [node for node in nodes if isinstance(node, exp.Column) and not node.is_star]


def resolved_term(term: exp.Expr, scopes: Scopes) -> exp.Expr:
    """Return the expression that an item of GROUP BY or ORDER BY means by a position or alias."""
    outputs = select.expressions if (select := select_of(term)) else []
    output: exp.Expr | None = None
    if term.is_int and 0 < int(term.name) <= len(outputs):
        output = outputs[int(term.name) - 1]
    elif isinstance(term, exp.Column) and not scopes.owners(term):
        output = output_named(term)
    return output.unalias() if output else term


def definition_of(node: exp.Expr, scopes: Scopes) -> exp.Expr | None:
    """Return the output of a subquery or a CTE that a column stands for, if it is one."""
    owner = scopes.owner(node) if isinstance(node, exp.Column) else None
    inner = (cte_of(owner.node) or owner.node).this if owner and not owner.table else None
    outputs = inner.selects if isinstance(inner, exp.Query) else []
    return next((o for o in outputs if o.alias_or_name.casefold() == node.name.casefold()), None)


def group_terms(select: exp.Select, scopes: Scopes) -> list[exp.Expr]:
    """Return the expressions that a query groups by, with positions, aliases and ALL resolved."""
    group = select.args.get("group")
    if group and group.args.get("all"):
        return [output.unalias() for output in select.expressions if not aggregates(output)]
    return [resolved_term(term, scopes) for term in group.expressions] if group else []


def grouped_slots(select: exp.Select, scopes: Scopes) -> set[Slot]:
    """Return the plain columns that a query groups by."""
    return {found for term in group_terms(select, scopes) if (found := slot(term, scopes))}


def all_slots(relations: Iterable[Relation]) -> set[Slot]:
    """Return every known column of the relations."""
    return {(relation, name) for relation in relations for name in relation.names or ()}


def determined_slots(
    known: set[Slot], select: exp.Select, scopes: Scopes, keys: KeyGraph
) -> set[Slot]:
    """Return the columns whose values follow from `known`, by the joins, filters and keys."""
    known = known | {
        found
        for test in conditions(select)
        if isinstance(test, exp.EQ)
        for tested, value in sides(test)
        if isinstance(value, exp.Literal) and (found := slot(tested, scopes))
    }
    # Each rule says that if the first columns are known, then so are the second.
    rules = [({member}, group) for group in equal_slots(select, scopes) for member in group]
    for relation in scopes.relations(select):
        if not relation.table:
            continue
        for key in keys.unique_keys(relation.table):
            rules.append(({(relation, name.casefold()) for name in key}, all_slots([relation])))
    while more := [then for given, then in rules if given <= known and not then <= known]:
        known = known.union(*more)
    return known


def to_many_relations(subject: Subject, relation: Relation, known: set[Slot]) -> list[Relation]:
    """Return the joined tables that, by their keys, can have several rows for one of `relation`.

    `known` are other columns that have one value, such as those that the query groups by.
    """
    select = relation.select
    determined = determined_slots(
        known | all_slots([relation]), select, subject.scopes, subject.keys
    )
    joined = subject.scopes.relations(select)
    return [other for other in joined if other.table and not all_slots([other]) <= determined]


def repeating_relation(subject: Subject, relation: Relation, known: set[Slot]) -> Relation | None:
    """Return a joined table that can repeat the rows of `relation`, if a probe finds repeats."""
    keys = subject.keys.unique_keys(relation.table) if relation.table else []
    if not keys or not (many := to_many_relations(subject, relation, known)):
        return None
    select = relation.select
    row = [exp.column(name, relation.node.alias_or_name, quoted=True) for name in keys[0]]
    terms = [term.copy() for term in group_terms(select, subject.scopes)]
    repeated = rows_under(select).group_by(*row, *terms).having(exp.Count(this=exp.Star()) > 1)
    # The table whose key points at this one is the cause, and any beyond it only follow.
    near = [link.end for link in subject.keys.links(relation.table)] if relation.table else []
    cause = min(many, key=lambda other: other.table not in near)
    return cause if subject.probes.finds(repeated) else None
