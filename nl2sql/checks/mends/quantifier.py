"""Rewrite a comparison with ALL or ANY as IN, MIN or MAX, for an engine that lacks those words.

Engine:   sqlite
Before:   SELECT name FROM ports WHERE id = ANY (SELECT home_id FROM ships)
After:    SELECT name FROM ports WHERE id IN (SELECT home_id FROM ships)
"""

import re

from sqlglot import exp

from nl2sql.checks.analysis.conditions import RANGES
from nl2sql.checks.analysis.grouping import aggregates
from nl2sql.checks.probes import standalone
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

_OPERATOR = re.compile(r"([<>=!]+)\s*(?:ALL|ANY|SOME)\s*\(\s*$", re.I)


def quantifier(subject: Subject) -> Verdict | None:
    if subject.dialect.has_quantifiers:
        return None
    for node in subject.tree.find_all(exp.All, exp.Any):
        inner, test, is_all = node.this.unnest(), node.parent, isinstance(node, exp.All)
        if not isinstance(inner, exp.Select) or len(inner.expressions) != 1:
            continue
        start, end = subject.text.span(inner)
        if not (operator := _OPERATOR.search(subject.sql, 0, start)):
            continue
        head = operator.start(), start
        if isinstance(test, exp.NEQ if is_all else exp.EQ):
            word = "NOT IN" if is_all else "IN"
            message = f"Wrote {word} for {node.key.upper()}, which {subject.dialect.title} lacks."
            gap = "" if subject.sql[operator.start() - 1].isspace() else " "
            return subject.mended("quantifier", message, [(head, f"{gap}{word} (")])
        # ALL is true over no rows, where a comparison with their MIN or MAX would not be.
        if not isinstance(test, RANGES) or (is_all and not subject.probes.finds(standalone(inner))):
            continue
        extreme = "MAX" if isinstance(test, exp.GT | exp.GTE) == is_all else "MIN"
        edits = [(head, f"{operator[1]} (")]
        if aggregates(inner) or any(map(inner.args.get, ("group", "limit", "order"))):
            edits += [((start, start), "WITH listed(value) AS (")]
            edits += [((end, end), f") SELECT {extreme}(value) FROM listed")]
        else:
            value = inner.expressions[0].unalias()
            edits += [(subject.text.span(value), f"{extreme}({subject.text.of(value)})")]
        message = (
            f"Compared with the {extreme}, since {subject.dialect.title} lacks {node.key.upper()}."
        )
        return subject.mended("quantifier", message, edits)
    return None
