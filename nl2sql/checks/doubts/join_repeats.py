"""Doubt a list in which a join repeats the same row.

SQL:      SELECT ship_name FROM ships s JOIN voyages v ON v.ship_id = s.ship_id
Doubt:    The join to voyages repeats rows of ships, so the list has 3 rows where DISTINCT would
          leave 2.
"""

from sqlglot import exp

from nl2sql.checks.analysis.grouping import aggregates, repeating_relation
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def join_repeats(subject: Subject, result: QueryResult) -> Verdict | None:
    select = subject.tree
    if not isinstance(select, exp.Select) or not select.args.get("joins"):
        return None
    if select.args.get("group") or aggregates(select):
        return None
    columns = [column for output in select.expressions for column in output.find_all(exp.Column)]
    owners = {subject.scopes.owner(column) for column in columns}
    if len(owners) != 1 or not (owner := owners.pop()) or owner.select is not select:
        return None
    different = len(set(map(repr, result.rows)))
    if different == len(result.rows) or not (many := repeating_relation(subject, owner, set())):
        return None
    message = (
        f"The join to {many.node.name} repeats rows of {owner.node.name}, so the list has "
        f"{len(result.rows):,} rows where DISTINCT would leave {different:,}."
    )
    return subject.doubt("join-repeats", message, many.node)
