"""Say how many rows a comparison could not judge, because the column that it compares is NULL.

SQL:      SELECT count(*) FROM voyages WHERE prior_id < voyage_id
Note:     2 rows of voyages have no prior_id, so prior_id < voyage_id leaves them out.
"""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.checks.analysis.conditions import RANGES, is_negated
from nl2sql.checks.probes import rows_under
from nl2sql.checks.subject import Subject
from nl2sql.printable import counted
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import StoredColumn, conjuncts, select_of

_MOST_PROBED = 4


def nulls_left_out(subject: Subject, result: QueryResult) -> str | None:
    for test, node, stored in list(_compared(subject))[:_MOST_PROBED]:
        if count := _null_rows(subject, node, stored):
            has, them = ("has", "it") if count == 1 else ("have", "them")
            effect = (
                f"leaves {them} out"
                if isinstance(
                    test.find_ancestor(exp.Where, exp.Case, exp.If, exp.Select), exp.Where
                )
                and not test.find_ancestor(exp.Filter)
                else f"is not true of {them}"
            )
            return (
                f"{counted(count, 'row')} of {stored.table.name} {has} no {stored.column.name}, "
                f"so {subject.shown(test)} {effect}."
            )
    return None


def _compared(subject: Subject) -> Iterator[tuple[exp.Expr, exp.Column, StoredColumn]]:
    """Yield each column under a bound or an exclusion, unless the query sees to its NULLs.

    Nobody expects `=` to be true of a missing value, so that needs no note.
    """
    scopes = subject.scopes
    handling = subject.tree.find_all(exp.Is, exp.Coalesce)
    handled = {str(scopes.stored(node.this)) for node in handling}
    for test in subject.tree.find_all(exp.Between, exp.NEQ, exp.In, exp.Like, *RANGES):
        if isinstance(test, exp.In | exp.Like) and not is_negated(test):
            continue
        for node in test.find_all(exp.Column):
            stored = scopes.stored(node)
            is_own = select_of(node) is select_of(test) and not _is_aggregated(node, test)
            if stored and is_own and str(stored) not in handled and not stored.column.primary_key:
                handled.add(str(stored))
                yield test.parent if isinstance(test.parent, exp.Not) else test, node, stored


def _is_aggregated(node: exp.Expr, test: exp.Expr) -> bool:
    """Tell whether a test is on an aggregate of the column, and so not on single rows."""
    return node.find_ancestor(exp.AggFunc, type(test)) is not test


def _null_rows(subject: Subject, node: exp.Column, stored: StoredColumn) -> int:
    """Count the table's rows that lack the value, and pass the query's other conditions."""
    select = stored.relation.select
    others = [
        test.copy()
        for test in conjuncts(select.args.get("where"))
        if stored not in map(subject.scopes.stored, test.find_all(exp.Column))
    ]
    keys = next(iter(subject.keys.unique_keys(stored.table)), ())
    row = [exp.column(name, stored.relation.qualifier, quoted=True) for name in keys]
    rows = rows_under(select, where=None).where(*others, node.copy().is_(exp.null()))
    if row:  # A join may repeat a row, or stand in for one that is not there.
        rows = rows.select(*row, append=False).distinct().where(row[0].is_(exp.null()).not_())
    ctes = rows.args.pop("with_", None)
    query = exp.select(exp.Count(this=exp.Star())).from_(rows.subquery("missing"))
    query.set("with_", ctes)
    [[count]] = subject.probes.rows(query, 1) or [[0]]
    return int(count)
