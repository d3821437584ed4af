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
from nl2sql.checks.analysis.grouping import aggregates, definition_of
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult, number_in

_OF_A_SHARE = (
    r"shares?|proportions?|contribut\w+|(?:percent(?:age)?|pct|fraction) of (?:the )?total"
)
_OF_ONE_WHOLE = r"(?:each|every) \w+(?: \w+)? s share|of (?:the )?(?:total|overall)"
_OF_A_RATE = r"growth|change|ratio|rate|margin|cumul\w*|running|avg|average|index|vs|relative"
_ROUNDING = 0.02  # This much is put down to rounding, for up to ten rows.


def shares_off(subject: Subject, result: QueryResult) -> Verdict | None:
    select = subject.tree
    if not isinstance(select, exp.Select) or select.is_star or result.truncated:
        return None
    is_asked = subject.is_in_english and subject.request.wording.says(_OF_A_SHARE)
    for index, output in enumerate(select.expressions):
        formula = definition_of(output.unalias(), subject.scopes) or output
        division, name = formula.find(exp.Div), spaced(output.alias_or_name)
        is_share = is_asked or re.search(rf"\b(?:{_OF_A_SHARE}|pct|percent(?:age)?)\b", name)
        if not division or not is_share or re.search(rf"\b(?:{_OF_A_RATE})\b", name):
            continue
        numbers = (number_in(row[index], result.kinds[index]) for row in result.rows)
        scale = 100 if re.search(r"\b100(?:\.0*)?\b", formula.sql()) else 1
        shares = [float(number) / scale for number in numbers if number is not None]
        if shares and (fault := _fault(subject, division, shares, result.columns[index])):
            return subject.doubt("shares-off", fault, output)
    return None


def _fault(subject: Subject, division: exp.Div, shares: list[float], name: str) -> str | None:
    part, whole = (_written_out(subject, side) for side in (division.this, division.expression))
    # A difference over a total is a change, and may be of any size.
    outside = part.dfs(prune=lambda node: isinstance(node, exp.AggFunc))
    if any(isinstance(node, exp.Sub) for node in outside) or not whole.find(exp.Sum, exp.Count):
        return None
    if any(side.find(exp.Avg, exp.Lag, exp.Lead) for side in (part, whole)):
        return None
    is_rate, total = bool(part.find(exp.Case, exp.If, exp.Filter, exp.CountIf)), sum(shares)
    if len(shares) > 1 and not is_rate and all(abs(share - 1) < 1e-9 for share in shares):
        return f"Every share in {name} is 100%, so each is divided by its own total."
    is_asked_of_all = subject.is_in_english and subject.request.wording.says(_OF_ONE_WHOLE)
    is_of_all = _is_one_total(whole, division) or (
        is_asked_of_all
        and not is_rate
        and not whole.find(exp.Window, exp.Select)
        and not subject.request.wording.says("as an?")
    )
    # Rows that are counted once each may be in several groups.
    is_of_all = is_of_all and not part.find(exp.Distinct, exp.Window)
    has_every_part = not is_rate and not subject.tree.find(exp.Where, exp.Having, exp.Limit)
    slack = _ROUNDING * max(1, len(shares) / 10) if subject.tree.find(exp.Round) else _ROUNDING
    is_short = has_every_part and len(shares) > 1 and total < 1 - slack
    if is_of_all and (total > 1 + slack or is_short):
        return f"The shares in {name} add up to {total:.0%}, and not to 100%."
    if max(shares) > 1 + _ROUNDING:
        return f"A share in {name} is {max(shares):.0%}, which is more than the whole."
    return None


def _written_out(subject: Subject, side: exp.Expr) -> exp.Expr:
    """Return what one side of a division is computed as, if that is done in a subquery."""
    columns = list(side.find_all(exp.Column))
    is_plain = len(columns) == 1 and not side.find(exp.AggFunc)
    return (definition_of(columns[0], subject.scopes) if is_plain else None) or side


def _is_one_total(whole: exp.Expr, division: exp.Div) -> bool:
    """Tell whether every row is divided by the same total."""
    if window := whole.find(exp.Window):
        return not (window.args.get("partition_by") or window.args.get("order"))
    inner = whole.find(exp.Select) or whole.parent_select
    if not inner or inner is division.parent_select or inner.args.get("group"):
        return False
    own = {table.alias_or_name.casefold() for table in inner.find_all(exp.Table, exp.Subquery)}
    is_alone = all(c.table.casefold() in own for c in inner.find_all(exp.Column) if c.table)
    return is_alone and bool(aggregates(inner))
