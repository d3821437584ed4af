"""Doubt a sum or an average of rows that a one-to-many join repeats.

SQL:      SELECT sum(tonnage) FROM ships s JOIN voyages v ON v.ship_id = s.ship_id
Doubt:    sum(tonnage) takes each row of ships once for every row of voyages that it is joined to.
"""

from sqlglot import exp

from nl2sql.checks.analysis.grouping import aggregates, grouped_slots, repeating_relation
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def inflated_sum(subject: Subject, result: QueryResult) -> Verdict | None:
    scopes = subject.scopes
    for select in scopes.selects:
        for call in aggregates(select):
            if not isinstance(call, exp.Sum | exp.Avg):
                continue
            # To add up a condition is to count the joined rows, and that is what was meant.
            if call.find(exp.Distinct, exp.Case, exp.If, exp.Predicate):
                continue
            owners = {scopes.owner(column) for column in call.find_all(exp.Column)}
            if len(owners) != 1 or not (owner := owners.pop()):
                continue
            if many := repeating_relation(subject, owner, grouped_slots(select, scopes)):
                message = (
                    f"{subject.shown(call)} takes each row of {owner.node.name} once for every "
                    f"row of {many.node.name} that it is joined to."
                )
                return subject.doubt("inflated-sum", message, call)
    return None
