"""Add durations up by way of their seconds, since DuckDB has no SUM of them.

Engine:   duckdb
Before:   SELECT SUM(to_days(days)) FROM voyages
After:    SELECT to_seconds(SUM(epoch(to_days(days)))) FROM voyages
"""

from sqlglot import exp

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

_DURATIONS = ("INTERVAL", "TIME")  # A file's durations that are all under a day are read as times.


def summed_durations(subject: Subject) -> Verdict | None:
    if not any(f"'sum({type_name})'" in str(subject.error) for type_name in _DURATIONS):
        return None
    sums = list(subject.tree.find_all(exp.Sum))
    edits = []
    for total in sums:
        stored = subject.scopes.stored(total.this)
        is_at_fault = len(set(sums)) == 1 or (stored and stored.column.type in _DURATIONS)
        # In `SUM(worked) / 3600` the model took the column for a number, in some unit.
        is_plain = not isinstance(total.parent, exp.Window | exp.Filter | exp.Div | exp.Mul)
        if is_at_fault and is_plain and not isinstance(total.this, exp.Distinct):
            seconds = f"SUM(epoch({subject.text.of(total.this)}))"
            edits.append((subject.text.span(total), f"to_seconds({seconds})"))
    return subject.mended("summed-durations", "Added the durations up in seconds.", edits)
