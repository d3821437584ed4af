"""Doubt a count of groups that each hold one row, because the query groups by a key.

SQL:      SELECT ship_id, count(*) FROM ships GROUP BY ship_id
Doubt:    It groups by a key, so count(*) is never more than 1.
"""

from sqlglot import exp

from nl2sql.checks.analysis.grouping import aggregates, all_slots, determined_slots, grouped_slots
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def groups_of_one(subject: Subject, result: QueryResult) -> Verdict | None:
    scopes = subject.scopes
    for select in scopes.selects:
        relations, group = scopes.relations(select), select.args.get("group")
        counts = [call for call in aggregates(select) if isinstance(call, exp.Count)]
        if not group or not counts or not all(relation.table for relation in relations):
            continue
        if all_slots(relations) <= determined_slots(
            grouped_slots(select, scopes), select, scopes, subject.keys
        ):
            message = f"It groups by a key, so {subject.shown(counts[0])} is never more than 1."
            return subject.doubt("groups-of-one", message, group.expressions[0])
    return None
