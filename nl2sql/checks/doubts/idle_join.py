"""Doubt a join that the query takes nothing from, and that yet repeats or drops its rows.

Question: How many ships are under 200 tons?
SQL:      SELECT count(*) FROM ships s JOIN voyages v ON v.ship_id = s.ship_id
          WHERE tonnage < 200
Doubt:    The join to voyages changes the result, though neither the question nor the rest of the
          query refers to that table.
"""

from sqlglot import exp

from nl2sql.checks.probes import standalone
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import Relation


def idle_join(subject: Subject, result: QueryResult) -> Verdict | None:
    select = subject.tree
    if not isinstance(select, exp.Select) or select.is_star:
        return None
    relations = subject.scopes.relations(select)
    for relation in relations[1:]:
        if not relation.table or _is_wanted(subject, relation):
            continue
        joins = [join.copy() for join in select.args["joins"] if join is not relation.join]
        if subject.probes.other_rows(standalone(select, joins=joins), result):
            message = (
                f"The join to {relation.node.name} changes the result, though neither the question "
                "nor the rest of the query refers to that table."
            )
            return subject.doubt("idle-join", message, relation.node)
    return None


def _is_wanted(subject: Subject, relation: Relation) -> bool:
    """Tell whether the query reads or filters a joined table, or the question mentions it."""
    assert relation.table
    is_read = any(
        relation in subject.scopes.owners(column)
        and column.find_ancestor(exp.Join) is not relation.join
        for column in subject.scopes.columns
    )
    is_filtered = relation.join and relation.join.find(exp.Literal)
    return is_read or bool(is_filtered) or subject.wording.shares_word_with(relation.table.name)
