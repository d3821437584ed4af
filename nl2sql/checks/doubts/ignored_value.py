"""Doubt a query that does not use a value which the question names.

Question: How many ships are from Panama?
SQL:      SELECT count(*) FROM ships
Doubt:    The question names ships.flag = 'Panama', but the query ignores it.
"""

import re
from itertools import groupby

from rapidfuzz import fuzz
from sqlglot import exp

from nl2sql.catalog.ddl import quoted
from nl2sql.catalog.mentions import quoted_phrases
from nl2sql.catalog.values import Mention
from nl2sql.catalog.words import fold, name_words
from nl2sql.checks.analysis.conditions import sides
from nl2sql.checks.analysis.wording import Wording
from nl2sql.checks.probes import column_node, rows_under, select_column, string_node
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_NEAR_SCORE = 80  # A phrase that is only a part of a value, or its initials, may not mean it.


def ignored_value(subject: Subject, result: QueryResult) -> Verdict | None:
    written = [fold(each.name) for each in subject.tree.find_all(exp.Literal) if fold(each.name)]

    def is_used(*spellings: str) -> bool:
        return any(a in b or (len(b) > 2 and b in a) for a in map(fold, spellings) for b in written)

    request = subject.request
    found = subject.named_values
    for phrase, group in groupby(found, key=lambda mention: mention.phrase):
        places = list(group)
        first = places[0]
        is_value = (first.is_name or " " in phrase) and not _is_in_a_name(subject, phrase)
        is_value &= first.exact or fuzz.ratio(fold(phrase), fold(first.value)) >= _NEAR_SCORE
        if is_value and not is_used(phrase, *(each.value for each in places)):
            if _is_coded(subject, phrase, places) or any(_is_met(subject, each) for each in places):
                continue
            where = f"{first.table}.{first.column} = {quoted(first.value)}"
            return subject.doubt(
                "ignored-value", f"The question names {where}, but the query ignores it."
            )
    # A quoted phrase counts even if it is stored nowhere. Otherwise a revision could clear the
    # doubt about a value that is not stored just by dropping its filter.
    for phrase in quoted_phrases(request.text):
        is_known = any(fold(mention.phrase) in fold(phrase) for mention in found)
        is_name = fold(phrase).replace(" ", "") in fold(subject.sql).replace(" ", "")
        if not (is_known or is_name or is_used(phrase) or _is_coded(subject, phrase, [])):
            message = f"The question names {quoted(phrase)}, but the query ignores it."
            return subject.doubt("ignored-value", message)
    return None


def _is_in_a_name(subject: Subject, phrase: str) -> bool:
    """Tell whether the phrase is part of a name in the query's tables, and so may be no value."""
    names = (name for table in subject.scopes.tables for name in table.names)
    is_part = any(set(name_words(phrase)) <= set(name_words(name)) for name in names)
    return is_part or subject.request.is_described(phrase)


def _is_coded(subject: Subject, phrase: str, places: list[Mention]) -> bool:
    """Tell whether a hint explains the phrase, or a filter on another column may be its code."""
    hint = Wording(subject.request.hint_on(phrase))
    if subject.request.is_hinted(phrase) and not any(hint.names(each.column) for each in places):
        return True
    homes = {f"{each.table}.{each.column}" for each in places}
    return any(
        hint.has_phrase(code) or (str(stored) not in homes and _abbreviates(code, phrase))
        for stored, code in subject.request.codes
    )


def _abbreviates(code: str, phrase: str) -> bool:
    """Tell whether a code starts as the phrase does, and has only its letters, in their order."""
    return bool(fold(code)) and bool(re.match(".*".join(fold(code)[:6]), fold(phrase)))


def _is_met(subject: Subject, mention: Mention) -> bool:
    """Tell whether the query keeps to the value by other means, such as the key of its row."""
    for select in subject.scopes.selects:
        for relation in subject.scopes.relations(select):
            if relation.table and relation.table.full_name == mention.table:
                column = exp.column(mention.column, relation.qualifier, quoted=True)
                rows, value = rows_under(select), string_node(mention.value)
                is_alone = subject.probes.finds(rows.where(column.neq(value))) is False
                if is_alone and subject.probes.finds(rows):
                    return True
    return _filters_on_its_key(subject, mention)


def _filters_on_its_key(subject: Subject, mention: Mention) -> bool:
    """Tell whether the query filters on the key of the value's row, such as a country's code."""
    table = subject.catalog.table(mention.table)
    column = table and table.column(mention.column)
    if not table or not column:
        return False
    row = select_column(table, column).where(column_node(column).eq(string_node(mention.value)))
    tests = subject.tree.find_all(exp.EQ, exp.In)
    values = {value.name for test in tests for _, value in sides(test) if value.key == "literal"}
    keys = [key[0] for key in subject.keys.unique_keys(table) if len(key) == 1]
    lookups = (row.select(exp.column(key, quoted=True), append=False) for key in keys)
    found = (key for lookup in lookups for (key,) in subject.probes.rows(lookup, 2) or ())
    return not values.isdisjoint(map(str, found))
