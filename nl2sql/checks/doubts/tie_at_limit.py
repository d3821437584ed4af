"""Doubt a LIMIT that keeps some of the rows which tie and drops the others, and name them.

SQL:      SELECT ship_name FROM ships ORDER BY flag LIMIT 1
Doubt:    'Skua' and 'Tern' tie on flag, at 'Malta', and the LIMIT keeps only 1 of them.
"""

from nl2sql.catalog.ddl import quoted
from nl2sql.checks.analysis.limits import MOST_BEYOND, cuts
from nl2sql.checks.describe import listed
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult, Row

TIE_AT_LIMIT = "tie-at-limit"

_MOST_NAMED = 4


def tie_at_limit(subject: Subject, result: QueryResult) -> Verdict | None:
    for cut in cuts(subject):
        last = cut.kept[-1].keys
        kept, dropped = (
            [r.shown for r in rows if r.keys == last] for rows in (cut.kept, cut.dropped)
        )
        # It is of no account which of several equal rows is shown, and seldom in a subquery.
        if cut.select is not subject.tree or last[0] is None or all(row in kept for row in dropped):
            continue
        names = sorted({_name_of(row) for row in (*kept, *dropped)})
        if (others := len(names) - _MOST_NAMED) > 0:
            count = f"at least {others}" if len(dropped) == MOST_BEYOND else others
            names[_MOST_NAMED:] = [f"{count} more"]
        who = listed(names) if len(names) > 1 else f"Several rows of {names[0]}"
        message = (
            f"{who} tie on {subject.shown(cut.keys[0].this)}, at {quoted(last[0])}, "
            f"and the LIMIT keeps only {len(kept)} of them."
        )
        return subject.doubt(TIE_AT_LIMIT, message, cut.select.args["limit"])
    return None


def _name_of(row: Row) -> str:
    texts = [value for value in row if isinstance(value, str) and any(map(str.isalpha, value))]
    return quoted(" ".join(texts[:2]) if texts else row[0])
