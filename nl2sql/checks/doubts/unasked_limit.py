"""Doubt a LIMIT that drops rows from a list of which the question wants all.

Question: Which ships are from Malta?
SQL:      SELECT ship_name FROM ships WHERE flag = 'Malta' LIMIT 1
Doubt:    LIMIT 1 drops other rows that pass, and nothing says which rows it keeps.
"""

import re

from sqlglot import exp

from nl2sql.checks.analysis.limits import MOST_BEYOND, row_limit
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_SOME = (
    r"one|two|three|four|five|six|seven|eight|nine|ten|twenty|dozen|any|some|few|several|first"
    r"|examples?|samples?|random\w*|preview|(?:name|give|list|show|find)(?: me)? an?"
)


def unasked_limit(subject: Subject, result: QueryResult) -> Verdict | None:
    select = subject.tree
    count = row_limit(select)
    if not isinstance(select, exp.Select) or not count or select.args.get("order"):
        return None
    is_named = re.search(rf"\b{count}\b", f"{subject.spelt_out} {subject.context.earlier_sql}")
    if len(result.rows) < count or is_named or subject.request.wording.says(_SOME):
        return None
    rows = subject.probes.rows(select.limit(count + MOST_BEYOND), count + MOST_BEYOND) or []
    if all(row in result.rows for row in rows):
        return None
    message = f"LIMIT {count} drops other rows that pass, and nothing says which rows it keeps."
    return subject.doubt("unasked-limit", message, select.args["limit"])
