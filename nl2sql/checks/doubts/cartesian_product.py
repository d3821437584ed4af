"""Doubt a query of several tables that no condition connects.

SQL:      SELECT ship_name, country FROM ships, ports
Doubt:    No condition connects ports to ships, so every row of one meets every row of the other.
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import conditions, equal_slots
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import Relation


def cartesian_product(subject: Subject, result: QueryResult) -> Verdict | None:
    for select in subject.scopes.selects:
        relations = subject.scopes.relations(select)
        # Subqueries are left out, since one is often a single row, such as a total.
        tables = [r for r in relations if r.table and r.table.row_count != 1]
        if len(tables) < 2:
            continue
        connections = _connections(subject, select)
        reached = {tables[0]}
        while more := [each for each in connections if each & reached and not each <= reached]:
            reached = reached.union(*more)
        if apart := next((relation for relation in tables if relation not in reached), None):
            names = f"{apart.node.name} to {tables[0].node.name}"
            message = (
                f"No condition connects {names}, so every row of one meets every row of the other."
            )
            return subject.doubt("cartesian-product", message, apart.node)
    return None


def _connections(subject: Subject, select: exp.Select) -> list[set[Relation]]:
    """Return the sets of relations that a join or a condition connects."""
    scopes = subject.scopes
    connections = [{relation for relation, _ in group} for group in equal_slots(select, scopes)]
    for test in conditions(select):
        connections.append({owner for c in test.find_all(exp.Column) for owner in scopes.owners(c)})
    return connections
