"""Whether a query's joins repeat the rows of one of its tables."""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import Slot
from nl2sql.checks.analysis.grouping import all_slots, group_terms, settled
from nl2sql.checks.probes import rows_under
from nl2sql.checks.subject import Subject
from nl2sql.sources.scopes import Relation


def to_many(subject: Subject, relation: Relation, known: set[Slot]) -> list[Relation]:
    """The joined tables that, going by keys, can have several rows for one of `relation`."""
    select = relation.select
    fixed = settled(known | all_slots([relation]), select, subject.scopes, subject.keys)
    joined = subject.scopes.relations(select)
    return [other for other in joined if other.table and not all_slots([other]) <= fixed]


def repeater(subject: Subject, relation: Relation, known: set[Slot]) -> Relation | None:
    """The table that does repeat its rows within a group, as the data shows."""
    keys = subject.keys.unique_keys(relation.table) if relation.table else []
    if not keys or not (many := to_many(subject, relation, known)):
        return None
    select = relation.select
    row = [exp.column(name, relation.node.alias_or_name, quoted=True) for name in keys[0]]
    terms = [term.copy() for term in group_terms(select, subject.scopes)]
    repeated = rows_under(select).group_by(*row, *terms).having(exp.Count(this=exp.Star()) > 1)
    return many[0] if subject.probes.finds(repeated) else None
