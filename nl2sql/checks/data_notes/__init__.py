"""List the notes on the data, each of which says what a reader of a right answer should know.

A note is no doubt: it changes neither the vote nor how sure an answer is. Each has its own file,
which opens with an example that the tests run, as a doubt's does.
"""

from collections.abc import Callable

from nl2sql.checks.data_notes.incomplete_period import incomplete_period
from nl2sql.checks.data_notes.nulls_left_out import nulls_left_out
from nl2sql.checks.subject import Subject
from nl2sql.sources.rows.result import QueryResult

DATA_NOTES: list[Callable[[Subject, QueryResult], str | None]] = [incomplete_period, nulls_left_out]
