"""Doubt a query that keeps the wrong end of a sorted list, such as the lowest for the highest.

Question: Which ship is the largest?
SQL:      SELECT ship_name FROM ships ORDER BY tonnage LIMIT 1
Doubt:    The question says "largest", but the query takes the lowest tonnage.
"""

from sqlglot import exp

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_HIGH = "(?<!at )most(?! recent)|highest|largest|greatest|maximum|longest|biggest|heaviest|tallest"
_LOW = "(?<!at )least|fewest|lowest|smallest|minimum|shortest|cheapest|lightest"


def wrong_end(subject: Subject, result: QueryResult) -> Verdict | None:
    high, low = subject.request.wording.says(_HIGH), subject.wording.says(_LOW)
    orders = list(subject.tree.find_all(exp.Order))
    if not (asked := high or low) or (high and low) or len(orders) != 1:
        return None
    first, query = orders[0].expressions[0], orders[0].parent
    is_rank = "rank" in first.sql().casefold()  # The highest rank is 1.
    if not query or not query.args.get("limit") or is_rank or subject.tree.find(exp.Min, exp.Max):
        return None
    if bool(first.args.get("desc")) == bool(high):
        return None
    taken = f"{'lowest' if high else 'highest'} {subject.shown(first.this)}"
    message = f'The question says "{asked[0]}", but the query takes the {taken}.'
    return subject.doubt("wrong-end", message, first)
