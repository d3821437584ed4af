"""Doubt "never X" written as `<> X` over a join, since any other joined row passes that test.

Question: Which ships never took coal?
SQL:      SELECT ship_name FROM ships s JOIN voyages v ON v.ship_id = s.ship_id
          WHERE cargo <> 'coal'
Doubt:    cargo <> 'coal' tests one joined row at a time, so a row of ships that has both kinds is
          still returned.
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import conditions, is_negated
from nl2sql.checks.analysis.grouping import to_many_relations
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def row_negation(subject: Subject, result: QueryResult) -> Verdict | None:
    select, scopes = subject.tree, subject.scopes
    if not isinstance(select, exp.Select) or not subject.request.wording.says(
        "not|never|without|no"
    ):
        return None
    shown = {scopes.owner(c) for output in select.expressions for c in output.find_all(exp.Column)}
    if len(shown) != 1 or not (owner := shown.pop()):
        return None
    many = to_many_relations(subject, owner, set())
    parts = (each.flatten() if isinstance(each, exp.Or) else [each] for each in conditions(select))
    for condition in (part for each in parts for part in each):
        test = condition.this.unnest() if isinstance(condition, exp.Not) else condition
        stored = scopes.stored(test.this) if isinstance(test, exp.NEQ | exp.In | exp.Like) else None
        if stored and stored.relation in many and is_negated(test):
            message = (
                f"{subject.shown(condition)} tests one joined row at a time, so a row of "
                f"{owner.node.name} that has both kinds is still returned."
            )
            return subject.doubt("row-negation", message, condition)
    return None
