"""Groups that the question asks for and the query lacks, or that cannot tell anything."""

from sqlglot import exp

from nl2sql.checks.analysis.grouping import aggregates, all_slots, grouped_slots, settled
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def no_groups(subject: Subject, result: QueryResult) -> Verdict | None:
    select, asked = subject.tree, subject.wording.says(r"(?:for|in|of|by|from|to|does) each \w+")
    is_total = isinstance(select, exp.Select) and aggregates(select) and not select.find(exp.Group)
    if not asked or not is_total or select.find(exp.Avg, exp.Div):
        return None
    message = f'The question says "{asked[0]}", but the query gives one figure for all.'
    return subject.doubt("no-groups", message)


def groups_of_one(subject: Subject, result: QueryResult) -> Verdict | None:
    scopes = subject.scopes
    for select in scopes.selects:
        relations, group = scopes.relations(select), select.args.get("group")
        counts = [call for call in aggregates(select) if isinstance(call, exp.Count)]
        if not group or not counts or not all(relation.table for relation in relations):
            continue
        if all_slots(relations) <= settled(
            grouped_slots(select, scopes), select, scopes, subject.keys
        ):
            message = f"It groups by a key, so {subject.shown(counts[0])} is never more than 1."
            return subject.doubt("groups-of-one", message, group.expressions[0])
    return None
