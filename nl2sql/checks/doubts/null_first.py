"""Doubt a LIMIT that keeps a row with no value, only because NULL is sorted first.

Engine:   sqlite
SQL:      SELECT ship_name FROM ships ORDER BY home_id LIMIT 1
Doubt:    NULL is sorted first, so the LIMIT keeps a row that has no home_id; require that home_id
          IS NOT NULL.
"""

from nl2sql.checks.analysis.limits import cuts
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def null_first(subject: Subject, result: QueryResult) -> Verdict | None:
    for cut in cuts(subject):
        key = cut.keys[0]
        if cut.kept[0].keys[0] is None and key.args.get("nulls_first"):
            name = subject.shown(key.this)
            message = (
                f"NULL is sorted first, so the LIMIT keeps a row that has no {name}; "
                f"require that {name} IS NOT NULL."
            )
            return subject.doubt("null-first", message, key.this)
    return None
