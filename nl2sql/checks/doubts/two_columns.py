"""Doubt a filter on a value that another column holds too, where that gives another answer.

Question: What are the fares in the country Canada?
SQL:      SELECT fare FROM ferries WHERE owner = 'Canada'
Doubt:    It looks for 'Canada' in ferries.owner; in ports.country, the answer is different.
"""

from sqlglot import exp

from nl2sql.catalog.ddl import quoted
from nl2sql.catalog.words import fold, name_words
from nl2sql.checks.analysis.conditions import text_filters
from nl2sql.checks.analysis.rivals import columns_in_reach, telling_rival
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.schema import Column

TWO_COLUMNS = "two-columns"


def two_columns(subject: Subject, result: QueryResult) -> Verdict | None:
    for each in text_filters(subject.tree, subject.scopes):
        text, test = each.literal.name, each.test
        places = subject.catalog.values.places(fold(text))
        homes = {".".join(key) for key, value in places if value == text}
        # A number, or a code such as 'Y', is in many columns that have nothing in common.
        if not isinstance(test, exp.EQ) or sum(map(str.isalpha, text)) < 2 or len(homes) < 2:
            continue
        origin = subject.keys.origin(each.stored.table, each.stored.column)
        rivals = (
            rival
            for rival in columns_in_reach(subject, test)
            if str(rival) in homes and subject.keys.origin(rival.table, rival.column) != origin
            # A band and its album share a name, and nobody takes the one for the other.
            if _is_alike(rival.column, each.stored.column)
            or subject.wording.names(rival.column.name)
            or subject.wording.names(rival.table.name)
        )
        node = test.left if test.right is each.literal else test.right
        if rival := telling_rival(subject, result, node, rivals):
            message = (
                f"It looks for {quoted(text)} in {each.stored}; in {rival}, "
                "the answer is different."
            )
            return subject.doubt(TWO_COLUMNS, message, test)
    return None


def _is_alike(first: Column, second: Column) -> bool:
    """Tell whether two columns hold one kind of value, as `ship_city` and `city` do."""
    return bool({*name_words(first.name)} & {*name_words(second.name)} - {"name", "title"})
