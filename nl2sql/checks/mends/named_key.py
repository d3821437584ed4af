"""Look up a row's key, where the query compares a foreign key with that row's name.

Question: Which cargo did Tern take?
Before:   SELECT cargo FROM voyages WHERE ship_id = 'Tern'
After:    SELECT cargo FROM voyages
          WHERE ship_id IN (SELECT ship_id FROM ships WHERE ship_name = 'Tern')
"""

from itertools import groupby

from sqlglot import exp

from nl2sql.catalog.words import COMMON_WORDS, fold
from nl2sql.checks.analysis.conditions import TextFilter, text_filters
from nl2sql.checks.probes import string_node
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.schema import Table


def named_key(subject: Subject) -> Verdict | None:
    found = text_filters(subject.tree, subject.scopes)
    for _, group in groupby(found, key=lambda each: id(each.test)):
        filters = list(group)
        stored, test, first = filters[0].stored, filters[0].test, filters[0].literal
        target = subject.keys.target(stored.column)
        if not target or (isinstance(test, exp.In) and len(test.expressions) != len(filters)):
            continue
        parent, key = target
        places = [place for each in filters if (place := _only_place(subject, each, parent))]
        columns = {column for column, _ in places}
        if len(places) != len(filters) or len(columns) != 1 or key.name in columns:
            continue
        column = columns.pop()
        values = ", ".join(string_node(value).sql(subject.catalog.dialect) for _, value in places)
        lookup = (
            f"SELECT {subject.spelt(key.name)} FROM {subject.spelt_table(parent)} WHERE "
            f"{subject.spelt(column)} " + (f"= {values}" if len(places) == 1 else f"IN ({values})")
        )
        if isinstance(test, exp.In):
            edit = (subject.text.span(first)[0], subject.text.span(filters[-1].literal)[1]), lookup
        else:
            tested = subject.text.of(test.expression if test.this is first else test.this)
            word = "IN" if isinstance(test, exp.EQ) else "NOT IN"
            edit = subject.text.span(test), f"{tested} {word} ({lookup})"
        message = f"Looked {values} up in {parent.full_name}.{column}, since {stored} is its key."
        return subject.mended("named-key", message, [edit])
    return None


def _only_place(subject: Subject, each: TextFilter, parent: Table) -> tuple[str, str] | None:
    """Return the one column of `parent` that holds the value, and the value's spelling there."""
    stored, text = each.stored, each.literal.name
    # A number may be meant as the key, and a code that the model made up may be another row's.
    is_name = any(map(str.isalpha, text)) and fold(text) not in COMMON_WORDS
    if not is_name or not subject.wording.has_phrase(text):
        return None
    places = [
        (column, value)
        for (table, column), value in subject.catalog.values.places(fold(text))
        if table == parent.full_name and value.casefold() == text.casefold()
    ]
    if len(places) != 1:
        return None
    may_hold = stored.column.is_text or subject.dialect.any_column_may_hold_text
    if may_hold and subject.probes.holds(stored.table, stored.column, text) is not False:
        return None
    return places[0]
