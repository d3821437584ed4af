"""Doubt a filter on a value that its column does not hold, and say if another column does.

SQL:      SELECT ship_name FROM ships WHERE flag = 'Chile'
Doubt:    ships.flag holds no 'Chile', only 'Malta', 'Panama'.

SQL:      SELECT id FROM ports WHERE name = 'Norway'
Doubt:    ports.name holds no 'Norway'; ports.country does.
"""

from nl2sql.catalog.ddl import quoted
from nl2sql.catalog.names import nearest
from nl2sql.catalog.words import fold
from nl2sql.checks.analysis.conditions import TextFilter, text_filters
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_FEW_VALUES = 6


def value_not_stored(subject: Subject, result: QueryResult) -> Verdict | None:
    for each in text_filters(subject.tree, subject.scopes):
        stored, text = each.stored, each.literal.name
        is_text = stored.column.is_text or subject.dialect.any_column_may_hold_text
        if not text or not is_text or stored.table.row_count == 0:
            continue
        if subject.probes.holds(stored.table, stored.column, text) is not False:
            continue
        lacks = f"{stored} holds no {quoted(text)}"
        places = subject.catalog.values.places(fold(text))
        if own := [v for key, v in places if key == (stored.table.full_name, stored.column.name)]:
            return subject.doubt(
                "value-not-stored", f"{lacks}, but it has {quoted(own[0])}.", each.test
            )
        if places:
            (table, column), value = places[0]
            found = "does" if value == text else f"holds {quoted(value)}"
            return subject.doubt(
                "value-elsewhere", f"{lacks}; {table}.{column} {found}.", each.test
            )
        return subject.doubt("value-not-stored", f"{lacks}{_suggestion(subject, each)}.", each.test)
    return None


def _suggestion(subject: Subject, each: TextFilter) -> str:
    """Return the end of the message, with the column's few values or else its nearest one."""
    stored = each.stored
    indexed = subject.catalog.values.columns.get((stored.table.full_name, stored.column.name))
    if not indexed or not indexed.values:
        return ""
    if indexed.complete and len(indexed.values) <= _FEW_VALUES:
        return f", only {', '.join(map(quoted, indexed.values))}"
    near = nearest(each.literal.name, indexed.values, 1)
    return f"; the nearest is {quoted(near[0])}" if near else ""
