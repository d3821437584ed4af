"""Doubt a result with nothing in it, which is more often a wrong filter than a true answer.

SQL:      SELECT ship_name FROM ships WHERE tonnage > 900
Doubt:    The query returned no rows: no row has tonnage > 900.
"""

from sqlglot import exp

from nl2sql.checks.probes import rows_under
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import conjuncts


def empty_result(subject: Subject, result: QueryResult) -> Verdict | None:
    if any(value is not None for row in result.rows for value in row):
        return None
    cause, at = _cause(subject)
    found = f"The query returned {'only NULL' if result.rows else 'no rows'}"
    message = f"{found}: {cause}." if cause else f"{found}, so a filter or a join may be wrong."
    return subject.doubt("empty-result", message, at)


def _cause(subject: Subject) -> tuple[str | None, exp.Expr | None]:
    """Describe and return the first condition that leaves no row, from the innermost query out."""
    finds = subject.probes.finds
    for select in reversed(subject.scopes.selects):
        if not select.args.get("from_") or finds(rows_under(select)) is not False:
            continue
        if finds(rows_under(select, where=None)) is False:
            joins = select.args.get("joins")
            return ("its joins match no rows", joins[-1]) if joins else ("it reads no rows", None)
        tests = conjuncts(select.args.get("where"))
        for count, test in enumerate(tests, 1):
            if finds(rows_under(select, where=None).where(test.copy())) is False:
                return f"no row has {subject.shown(test)}", test
            so_far = rows_under(select, where=None).where(*(each.copy() for each in tests[:count]))
            if finds(so_far) is False:
                return f"no row has {subject.shown(test)} beside the conditions before it", test
    if having := subject.tree.args.get("having"):
        return f"no group has {subject.shown(having.this)}", having.this
    return None, None
