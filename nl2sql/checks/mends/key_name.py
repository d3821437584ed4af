"""Correct a key column that is called by the name that it has in the other table.

Before:   SELECT ship_name, country FROM ships s JOIN ports p ON s.home_id = p.home_id
After:    SELECT ship_name, country FROM ships s JOIN ports p ON s.home_id = p.id
"""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.checks.analysis.conditions import subquery_tests
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.schema import Table
from nl2sql.sources.scopes import select_of


def key_name(subject: Subject) -> Verdict | None:
    scopes = subject.scopes
    for column, other in _misplaced_columns(subject):
        relations = scopes.relations(select_of(column))
        if column.table:
            relations = [r for r in relations if r.alias == column.table.casefold()]
        found = {
            (relation, own)
            for relation in relations
            if relation.table
            for link in subject.keys.links(relation.table)
            if link.end is not relation.table and other in (None, link.end)
            for own, theirs in link.pairs
            if theirs.casefold() == column.name.casefold()
            # An `id` that is matched to nothing more likely means the table's own key.
            and (other or theirs.casefold() != "id")
        }
        if len(found) == 1:
            relation, name = found.pop()
            new = subject.spelt(name)
            if not column.table and sum(r.has(name) for r in relations) > 1:
                new = f"{subject.qualifier(relation)}.{new}"
            message = f"In {relation.node.name}, the key {column.name} is called {name}."
            return subject.mended("key-name", message, [(subject.text.span(column.this), new)])
    return None


def _misplaced_columns(subject: Subject) -> Iterator[tuple[exp.Column, Table | None]]:
    """Yield each column that its table lacks, with the table that it is matched to, if any."""
    scopes = subject.scopes
    matched: dict[int, exp.Expr] = {}
    for test in subject.tree.find_all(exp.EQ):
        matched |= {id(test.this): test.expression, id(test.expression): test.this}
    for _, tested, inner in subquery_tests(subject.tree):
        output = inner.expressions[0]
        matched |= {id(tested): output, id(output): tested}
        # The engine takes a name that the subquery lacks from the query around it.
        stored = scopes.stored(output)
        if stored and not output.table and stored == scopes.stored(tested):
            yield output, stored.table
    for column in subject.unknown_columns:
        other = scopes.stored(matched.get(id(column)))
        yield column, other.table if other else None
