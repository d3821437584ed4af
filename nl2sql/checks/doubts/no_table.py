"""A query that reads no table can only repeat what the model put into it."""

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, build_scope

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def no_table(subject: Subject, result: QueryResult) -> Verdict | None:
    if _reads_a_table(subject.tree):
        return None
    return Verdict(
        layer="execution",
        outcome="doubt",
        rule="no-table",
        message="The query read no table, so its values come from the model and not from the data.",
        sql=subject.sql,
    )


def _reads_a_table(tree: exp.Expr) -> bool:
    try:
        root = build_scope(tree)
        if root is not None:
            return _reads_in(root, set())
    except SqlglotError:
        pass
    return any(map(_is_stored, tree.find_all(exp.Table)))  # SUMMARIZE, PIVOT and the like


def _reads_in(scope: Scope, seen: set[int]) -> bool:
    """Through what the result is built on, so not through a CTE that nothing uses."""
    if id(scope) in seen:
        return False
    seen.add(id(scope))
    used = [source for _, source in scope.selected_sources.values()]
    inner = [*scope.subquery_scopes, *scope.set_operation_scopes, *scope.table_scopes]
    return any(
        _reads_in(source, seen) if isinstance(source, Scope) else _is_stored(source)
        for source in [*used, *inner]
    )


def _is_stored(source: exp.Expr) -> bool:
    return isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier)
