"""Spell a value as it is stored, where only its letter case, accents or punctuation differ.

Before:   SELECT id FROM ports WHERE name IN ('bergen', 'Cadiz')
After:    SELECT id FROM ports WHERE name IN ('Bergen', 'Cádiz')
"""

import re

from sqlglot import exp

from nl2sql.catalog.ddl import quoted
from nl2sql.catalog.words import fold
from nl2sql.checks.analysis.conditions import text_filters
from nl2sql.checks.probes import column_node, string_node
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.scopes import StoredColumn


def literal_case(subject: Subject) -> Verdict | None:
    edits, changes = [], []
    for each in text_filters(subject.tree, subject.scopes):
        stored, text = each.stored, each.literal.name
        if not stored.column.is_text or not re.search(r"[^\W\d_]", text):
            continue
        if subject.probes.holds(stored.table, stored.column, text) is not False:
            continue
        if len(spellings := _spellings(subject, stored, text)) == 1:
            real = spellings.pop()
            edits.append(
                (subject.text.span(each.literal), string_node(real).sql(subject.catalog.dialect))
            )
            changes.append(f"{stored} spells {quoted(text)} as {quoted(real)}")
    return subject.mended("literal-case", f"{'; '.join(dict.fromkeys(changes))}.", edits)


def _spellings(subject: Subject, stored: StoredColumn, text: str) -> set[str]:
    """Return a column's values that are `text` but for letter case, accents or punctuation."""
    same = exp.Lower(this=column_node(stored.column)).eq(exp.Lower(this=string_node(text)))
    found = {value for value in subject.probes.values(stored, same) if isinstance(value, str)}
    # The index also folds what SQLite's LOWER cannot, such as É.
    place = stored.table.full_name, stored.column.name
    indexed = {value for key, value in subject.catalog.values.places(fold(text)) if key == place}
    found |= {value for value in indexed if value.casefold() == text.casefold()}
    # 'C' is not 'C++', nor 'A' an 'A-', but a title is the same without its comma.
    return found or {value for value in indexed if _without_marks(value) == _without_marks(text)}


def _without_marks(text: str) -> str:
    """Drop letter case, accents and a sentence's punctuation, but keep other signs and spaces."""
    unmarked = re.sub(r"(?<=[^\W\d])[.,!?:'’]", "", text)
    return re.sub(r"[^\W_]+", lambda word: fold(word[0]), unmarked)
