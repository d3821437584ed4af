"""Doubt a count of a condition, which counts the rows that fail it as well.

SQL:      SELECT count(cargo = 'coal') FROM voyages
Doubt:    count(cargo = 'coal') counts the rows where the condition is false too.
"""

from sqlglot import exp

from nl2sql.checks.probes import rows_under
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import select_of


def count_of_test(subject: Subject, result: QueryResult) -> Verdict | None:
    for count in subject.tree.find_all(exp.Count):
        counted = count.this.unnest() if count.this else exp.Null()
        otherwise = counted.args.get("default") or counted.args.get("false")
        has_value = isinstance(counted, exp.Case | exp.If) and isinstance(otherwise, exp.Literal)
        if not has_value and not isinstance(counted, exp.Predicate | exp.And):
            continue
        test = counted.args["ifs"][0].this if isinstance(counted, exp.Case) else counted
        test = test.this if isinstance(test, exp.If) else test
        select = select_of(count)
        if select and subject.probes.finds(rows_under(select).where(exp.not_(test.copy()))):
            message = f"{subject.shown(count)} counts the rows where the condition is false too."
            return subject.doubt("count-of-test", message, count)
    return None
