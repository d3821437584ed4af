"""Doubt shares of a whole that do not add up to it.

SQL:      SELECT flag, sum(tonnage) * 1.0 / (SELECT sum(tonnage) FROM ships WHERE ship_id > 1)
          AS share FROM ships GROUP BY flag
Doubt:    The shares in share add up to 150%, and not to 100%.

SQL:      SELECT flag, sum(tonnage) * 100.0 / sum(tonnage) AS pct FROM ships GROUP BY flag
Doubt:    Every share in pct is 100%, so each is divided by its own total.
"""

import re

from sqlglot import exp

from nl2sql.catalog.words import spaced
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult, number_in

_OF_A_SHARE = (
    r"shares?|proportions?|contribut\w+|(?:percent(?:age)?|pct|fraction) of (?:the )?total"
)
_OF_A_RATE = r"growth|change|ratio|rate|margin|cumul\w*|running|avg|average|index|vs|relative"
_ROUNDING = 0.02  # This much is put down to rounding, for up to ten rows.


def shares_off(subject: Subject, result: QueryResult) -> Verdict | None:
    select = subject.tree
    if not isinstance(select, exp.Select) or select.is_star or result.truncated:
        return None
    is_asked = subject.is_in_english and subject.request.wording.says(_OF_A_SHARE)
    for index, output in enumerate(select.expressions):
        division, name = output.find(exp.Div), spaced(output.alias)
        is_share = is_asked or re.search(rf"\b(?:{_OF_A_SHARE}|pct|percent(?:age)?)\b", name)
        if not division or not is_share or re.search(rf"\b(?:{_OF_A_RATE})\b", name):
            continue
        numbers = (number_in(row[index], result.kinds[index]) for row in result.rows)
        scale = 100 if re.search(r"\b100(?:\.0*)?\b", output.sql()) else 1
        shares = [float(number) / scale for number in numbers if number is not None]
        # A difference over a total is a change, and may be of any size.
        if not shares or _is_difference(division.this):
            continue
        if fault := _fault(select, division, shares, result.columns[index]):
            return subject.doubt("shares-off", fault, output)
    return None


def _is_difference(node: exp.Expr) -> bool:
    outside = node.dfs(prune=lambda part: isinstance(part, exp.AggFunc))
    return any(isinstance(part, exp.Sub) for part in outside)


def _fault(select: exp.Select, division: exp.Div, shares: list[float], name: str) -> str | None:
    whole, total = division.expression, sum(shares)
    is_rate = bool(division.this.find(exp.Case, exp.If, exp.Filter, exp.CountIf))
    if len(shares) > 1 and not is_rate and all(abs(share - 1) < 1e-9 for share in shares):
        return f"Every share in {name} is 100%, so each is divided by its own total."
    if not whole.find(exp.Sum, exp.Count) or division.find(exp.Avg, exp.Lag, exp.Lead):
        return None
    # Rows that are counted once each may be in several groups, and a rate is of its own group.
    is_of_all = _is_one_total(whole) and not division.this.find(exp.Distinct, exp.Window)
    has_every_part = not is_rate and not any(map(select.args.get, ("where", "having", "limit")))
    slack = _ROUNDING * max(1, len(shares) / 10) if select.find(exp.Round) else _ROUNDING
    is_short = has_every_part and len(shares) > 1 and total < 1 - slack
    if is_of_all and (total > 1 + slack or is_short):
        return f"The shares in {name} add up to {total:.0%}, and not to 100%."
    if max(shares) > 1 + _ROUNDING:
        return f"A share in {name} is {max(shares):.0%}, which is more than the whole."
    return None


def _is_one_total(whole: exp.Expr) -> bool:
    """Tell whether every row is divided by the same total."""
    if window := whole.find(exp.Window):
        return not (window.args.get("partition_by") or window.args.get("order"))
    if not (inner := whole.find(exp.Select)):
        return False
    own = {table.alias_or_name.casefold() for table in inner.find_all(exp.Table, exp.Subquery)}
    return all(c.table.casefold() in own for c in inner.find_all(exp.Column) if c.table)
