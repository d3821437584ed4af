"""Work out an aggregate of an aggregate in two steps, since SQL does not let them nest.

Before:   SELECT MAX(count(*)) FROM ships GROUP BY flag
After:    SELECT MAX(value) FROM (SELECT count(*) AS value FROM ships GROUP BY flag) AS grouped
"""

from sqlglot import exp

from nl2sql.checks.analysis.grouping import aggregates, is_aggregate
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict


def nested_aggregate(subject: Subject) -> Verdict | None:
    text = subject.text
    for select in subject.scopes.selects:
        if len(select.expressions) != 1 or not select.args.get("group"):
            continue
        output = select.expressions[0]
        outer = output.unalias()
        is_nested = is_aggregate(outer) and outer.this and aggregates(outer.this)
        if not is_nested or any(map(select.args.get, ("order", "limit", "with_"))):
            continue
        start, end = text.span(select)
        name = f" AS {text.of(output.args['alias'])}" if isinstance(output, exp.Alias) else ""
        edits = [
            ((start, start), f"SELECT {outer.sql_name()}(value){name} FROM ("),
            (text.span(output), f"{text.of(outer.this)} AS value"),
            ((end, end), ") AS grouped"),
        ]
        message = f"Worked out {subject.shown(outer)} in two steps, since aggregates do not nest."
        return subject.mended("nested-aggregate", message, edits)
    return None
