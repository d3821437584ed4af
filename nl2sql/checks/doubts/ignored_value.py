"""Doubt a query that does not use a value which the question names.

Question: How many ships are from Panama?
SQL:      SELECT count(*) FROM ships
Doubt:    The question names ships.flag = 'Panama', but the query ignores it.
"""

from itertools import groupby

from sqlglot import exp

from nl2sql.catalog.ddl import quoted
from nl2sql.catalog.mentions import mentions, quoted_phrases
from nl2sql.catalog.values import Mention
from nl2sql.catalog.words import fold, name_words
from nl2sql.checks.analysis.conditions import sides
from nl2sql.checks.probes import column_node, select_column, string_node
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def ignored_value(subject: Subject, result: QueryResult) -> Verdict | None:
    written = [fold(each.name) for each in subject.tree.find_all(exp.Literal) if fold(each.name)]

    def is_used(*spellings: str) -> bool:
        return any(a in b or (len(b) > 2 and b in a) for a in map(fold, spellings) for b in written)

    found = mentions(subject.question, subject.catalog)
    for phrase, group in groupby(found, key=lambda mention: mention.phrase):
        places = list(group)
        first = places[0]
        is_value = (first.is_name or " " in phrase) and not _is_in_a_name(subject, phrase)
        if is_value and not is_used(phrase, *(each.value for each in places)):
            if any(_filters_on_its_key(subject, each) for each in places):
                continue
            where = f"{first.table}.{first.column} = {quoted(first.value)}"
            return subject.doubt(
                "ignored-value", f"The question names {where}, but the query ignores it."
            )
    # A quoted phrase counts even if it is stored nowhere. Otherwise a revision could clear the
    # doubt about a value that is not stored just by dropping its filter.
    for phrase in quoted_phrases(subject.question):
        is_known = any(fold(mention.phrase) in fold(phrase) for mention in found)
        is_name = fold(phrase).replace(" ", "") in fold(subject.sql).replace(" ", "")
        if not is_known and not is_name:
            message = f"The question names {quoted(phrase)}, but the query ignores it."
            return subject.doubt("ignored-value", message)
    return None


def _is_in_a_name(subject: Subject, phrase: str) -> bool:
    """Tell whether the phrase is part of a name in the query's tables, and so may be no value."""
    names = (name for table in subject.scopes.tables for name in table.names)
    return any(set(name_words(phrase)) <= set(name_words(name)) for name in names)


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
