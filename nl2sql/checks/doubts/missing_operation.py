"""Doubt a query that lacks an operation which the question names, such as a count or a sort.

Question: What is the average tonnage?
SQL:      SELECT sum(tonnage) FROM ships
Doubt:    The question says "average", but the query takes no average.

Question: What was the growth in tonnage by year built?
SQL:      SELECT built, sum(tonnage) FROM ships GROUP BY built
Doubt:    The question says "growth", but the query neither subtracts nor divides.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.checks.analysis.grouping import is_aggregate
from nl2sql.checks.analysis.wording import EXTREMES
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_OPENING = "(?:^|(?:is|was|s|find|return|give|show|calculate|compute) )(?:me )?(?:the )?"


def _shows_a_figure(subject: Subject, result: QueryResult) -> bool:
    """Tell whether a stored number may be the count, or the question also asks for the rows."""
    outputs = subject.tree.selects if isinstance(subject.tree, exp.Query) else []
    read = (subject.scopes.stored(c) for output in outputs for c in output.find_all(exp.Column))
    return bool(re.search(r"[.?] +\w", subject.request.text.strip())) or any(
        each and not each.column.is_text and not subject.keys.is_key(each.table, each.column)
        for each in read
    )


def _has_a_code(subject: Subject, result: QueryResult) -> bool:
    """Tell whether a value in the query may mean "not", as 0 or 'None' does."""
    literals = (literal.name.casefold() for literal in subject.tree.find_all(exp.Literal))
    is_negated = any(node.args.get("negate") for node in subject.tree.walk())
    has_word = any(re.search(r"^[0fn]$|\b(?:no|not|none|false)\b", text) for text in literals)
    return is_negated or has_word or bool(subject.request.codes)


def _needs_no_sum(subject: Subject, result: QueryResult) -> bool:
    """Tell whether each thing that was asked about has one stored figure, which is its total."""
    calls = [node for node in subject.tree.walk() if is_aggregate(node)]
    says = subject.request.wording.says
    if any(call.key == "anonymous" for call in calls) or says(
        f"{EXTREMES}|top|total (?:number|count)"
    ):
        return True
    if any(call.parent_select is subject.tree for call in calls):
        return False
    is_one_each = len({repr(row[0]) for row in result.rows}) == len(result.rows)
    is_each = says("each|per|by|every|and") and is_one_each and len(result.columns) > 1
    return len(result.rows) < 2 or bool(is_each)


@dataclass(frozen=True)
class _Operation:
    asked: str  # a pattern of words
    done_by: tuple[type[exp.Expr], ...]
    lack: str  # how the message ends
    stored_as: str = ""  # a pattern that says, of a column that is read, that it holds the figure
    in_a_formula: str = ""  # a pattern for the operation as a hint would write it
    is_done_otherwise: Callable[[Subject, QueryResult], bool] = lambda subject, result: False


_OPERATIONS = [
    _Operation("average", (exp.Avg, exp.Div), "takes no average", "avg|average|mean", "avg|/|div"),
    _Operation(
        f"how many|^count|{_OPENING}(?:total )?(?:count|number) of",
        (exp.Count, exp.Sum, exp.Avg, exp.Sub, exp.DateDiff, exp.CountIf),
        "counts nothing",
        is_done_otherwise=_shows_a_figure,
    ),
    _Operation(
        f"{_OPENING}(?:total|sum of)",
        (exp.Count, exp.Sum, exp.Add, exp.CountIf),
        "adds nothing up",
        r"total|\bsum\b",
        "sum",
        _needs_no_sum,
    ),
    _Operation(
        "growth|gr[eo]w|(?:in|de)crease (?:in|of|rate)|difference (?:in|of|between)",
        (exp.Sub, exp.Div, exp.DateDiff, exp.Except, exp.GT, exp.LT, exp.Neg),
        "neither subtracts nor divides",
        "grow|crease|change|diff|delta",
        "sub|div|[-/]",
    ),
    _Operation(
        f"(?:{_OPENING}|what |how many )(?:percent|percentage|proportion|ratio|share|fraction) of",
        (exp.Div, exp.Avg),
        "divides nothing",
        r"percent|pct|\brat(?:e|io)|share|proportion",
        "div|/",
    ),
    _Operation(
        EXTREMES,
        (exp.Order, exp.Min, exp.Max, exp.All, exp.Exists, exp.ArgMax, exp.ArgMin, exp.Case),
        "looks for no extreme",
        r"max|\bmin|high|\blow|latest|\blast|first|rank|position",
        "max|min|order",
    ),
    _Operation(
        "not(?! (?:more|less|only))|never|without|except|excluding",
        (exp.Not, exp.NEQ, exp.Except, exp.Null, exp.Boolean, exp.LT, exp.LTE, exp.GT, exp.GTE),
        "leaves nothing out",
        r"^(?:is|has) | (?:is|has) ",
        r"null|<>|!=",
        _has_a_code,
    ),
    _Operation(
        "(?:more than|at least) (?:two|three)|more than one|(?:two|three) or more",
        (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NEQ, exp.Between, exp.Intersect),
        "sets no such bound",
    ),
    _Operation(
        "sorted by|(?<!were )(?<!was )ordered by (?:the|their|its)"
        "|(?:ascending|descending|alphabetical) order|alphabetically",
        (exp.Order,),
        "does not sort",
    ),
]


def missing_operation(subject: Subject, result: QueryResult) -> Verdict | None:
    request = subject.request
    for operation in _OPERATIONS:
        asked = request.wording.says(operation.asked)
        if not asked or subject.tree.find(*operation.done_by):
            continue
        said = re.sub(f"^{_OPENING}", "", asked[0]).strip()
        if operation.stored_as and re.search(operation.stored_as, request.described):
            continue
        # A hint that has the word and not the operation says that it means something else here.
        hint = request.hint_on(said) if operation.in_a_formula else ""
        if hint and not re.search(operation.in_a_formula, hint, re.I):
            continue
        if not operation.is_done_otherwise(subject, result):
            message = f'The question says "{said}", but the query {operation.lack}.'
            return subject.doubt("missing-operation", message)
    return None
