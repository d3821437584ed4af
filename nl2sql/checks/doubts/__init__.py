"""Doubts flag a query that runs but looks wrong. One rule a file."""

from collections.abc import Callable

from nl2sql.checks.doubts.empty_result import empty_result
from nl2sql.checks.doubts.no_table import no_table
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.result import QueryResult

DoubtRule = Callable[[Subject, QueryResult], Verdict | None]

DOUBTS: list[DoubtRule] = [empty_result, no_table]
