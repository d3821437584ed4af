"""Correct a column's name that is nearly right, where only one real name fits.

Before:   SELECT tonage FROM ships
After:    SELECT tonnage FROM ships
"""

from sqlglot import exp

from nl2sql.catalog.names import respellings
from nl2sql.catalog.words import name_words
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.schema import Table
from nl2sql.sources.scopes import Relation, select_of


def near_column(subject: Subject) -> Verdict | None:
    edits, changes = [], []
    for column in subject.unknown_columns:
        relations = subject.scopes.relations(select_of(column))
        if column.table:
            relations = [r for r in relations if r.alias == column.table.casefold()]
        found = _columns_meant(subject, column, relations)
        if len({name.casefold() for _, name in found}) != 1:
            continue
        relation, name = found[0]
        new = subject.spelt(name)
        if not column.table and len(found) == 1 and sum(r.has(name) for r in relations) > 1:
            new = f"{subject.qualifier(relation)}.{new}"
        edits.append((subject.text.span(column.this), new))
        changes.append(f"{name} for {column.name}")
    message = f"Used the real name: {', '.join(dict.fromkeys(changes))}."
    return subject.mended("near-column", message, edits)


def _columns_meant(
    subject: Subject, column: exp.Column, relations: list[Relation]
) -> list[tuple[Relation, str]]:
    places = [(r, r.table, c.name) for r in relations if r.table for c in r.table.columns]
    written, tables = name_words(column.name), subject.catalog.tables
    if own := [(r, name) for r, table, name in places if _is_same(written, name, table)]:
        return own
    # A name that another table has is no slip: the query lacks a join.
    if not written or any(table.column(column.name) for table in tables):
        return []
    near = respellings(column.name, {name for _, _, name in places})
    if not near:
        near = [name for _, _, name in places if name_words(name)[-len(written) :] == written]
        near = [name for name in near if subject.wording.has_phrase(column.name)]
    return [(relation, name) for relation, _, name in places if name in near]


def _is_same(written: tuple[str, ...], name: str, table: Table) -> bool:
    """Tell whether two names mean one column, as `name`, `store_name` and `store` do in stores."""
    real, entity = name_words(name), name_words(table.name)
    if not real or not entity:
        return False
    prefixes = (entity, entity[-1:])
    return (
        written == real
        or any(written == prefix + real or real == prefix + written for prefix in prefixes)
        or (real == entity and written in (("name",), (*entity, "name")))
    )
