"""Doubt a join where another key leads to the same table, and gives another answer.

Question: How many ferries does each port have?
SQL:      SELECT name, count(*) FROM ferries JOIN ports ON from_id = id GROUP BY name
Doubt:    It reaches ports by ferries.from_id; by ferries.to_id, the answer is different.
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import conditions, sides
from nl2sql.checks.analysis.rivals import columns_in_reach, telling_rival
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

TWO_PATHS = "two-paths"


def two_paths(subject: Subject, result: QueryResult) -> Verdict | None:
    scopes, keys = subject.scopes, subject.keys
    tests = (test for select in scopes.selects for test in conditions(select))
    for node, other in (pair for test in tests if isinstance(test, exp.EQ) for pair in sides(test)):
        used, parent = scopes.stored(node), scopes.stored(other)
        if not used or not parent or keys.target(used.column) != (parent.table, parent.column):
            continue
        rivals = (
            rival
            for rival in columns_in_reach(subject, node)
            if keys.target(rival.column) == keys.target(used.column)
            if rival.relation is not parent.relation
        )
        if rival := telling_rival(subject, result, node, rivals):
            message = (
                f"It reaches {parent.table.name} by {used}; by {rival}, the answer is different."
            )
            return subject.doubt(TWO_PATHS, message, node)
    return None
