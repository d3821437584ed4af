"""Mends rewrite a query where the database leaves one reading. One rule a file."""

from collections.abc import Callable

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

# A mend returns a "mended" verdict whose `sql` is the new query, or None to leave it alone.
Mend = Callable[[Subject], Verdict | None]

MENDS: list[Mend] = []
