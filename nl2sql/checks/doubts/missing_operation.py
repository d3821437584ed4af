"""Doubt a query that lacks an operation which the question names, such as a count or a sort.

Question: What is the average tonnage?
SQL:      SELECT sum(tonnage) FROM ships
Doubt:    The question says "average", but the query takes no average.
"""

from dataclasses import dataclass

from sqlglot import exp

from nl2sql.catalog.words import name_words
from nl2sql.checks.analysis.wording import EXTREMES
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


@dataclass(frozen=True)
class _Operation:
    asked: str  # a pattern of words
    done_by: tuple[type[exp.Expr], ...]
    stored_as: str  # words of a column's name that say it holds the figure already
    lack: str  # how the message ends


_OPERATIONS = [
    _Operation("average", (exp.Avg, exp.Div), "avg average mean", "takes no average"),
    _Operation(
        "how many|^count"
        "|(?:^|(?:is|find|return|give|show) )(?:the )?(?:total )?(?:count|number) of",
        (exp.Count, exp.Sum, exp.Avg, exp.Sub, exp.DateDiff),
        "",
        "counts nothing",
    ),
    _Operation(
        EXTREMES,
        (exp.Order, exp.Min, exp.Max, exp.All, exp.Exists, exp.ArgMax, exp.ArgMin),
        "max maximum min minimum highest lowest",
        "looks for no extreme",
    ),
    _Operation(
        "not(?! (?:more|less|only))|never|without|except|excluding",
        (exp.Not, exp.NEQ, exp.Except, exp.Null, exp.Boolean, exp.LT, exp.LTE),
        "is has",
        "leaves nothing out",
    ),
    _Operation(
        "(?:more than|at least) (?:two|three)|more than one|(?:two|three) or more",
        (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NEQ, exp.Between, exp.Intersect),
        "",
        "sets no such bound",
    ),
    _Operation(
        "(?:sorted|ordered) by|(?:ascending|descending|alphabetical) order|alphabetically",
        (exp.Order,),
        "",
        "does not sort",
    ),
]


def missing_operation(subject: Subject, result: QueryResult) -> Verdict | None:
    words = {word for column in subject.scopes.columns for word in name_words(column.name)}
    for operation in _OPERATIONS:
        asked = subject.wording.says(operation.asked)
        if not asked or subject.tree.find(*operation.done_by):
            continue
        if words.intersection(operation.stored_as.split()) or _is_stored(
            subject, operation, result
        ):
            continue
        message = f'The question says "{asked[0].strip()}", but the query {operation.lack}.'
        return subject.doubt("missing-operation", message)
    return None


def _is_stored(subject: Subject, operation: _Operation, result: QueryResult) -> bool:
    """Tell whether the data does the work: a column holds the count, or a code means "not"."""
    if exp.Count in operation.done_by:
        outputs = subject.tree.selects if isinstance(subject.tree, exp.Query) else []
        stored = (subject.scopes.stored(output.unalias()) for output in outputs)
        return any(
            each and not each.column.is_text and not subject.keys.is_key(each.table, each.column)
            for each in stored
        )
    if exp.Not in operation.done_by:
        codes = {"0", "f", "n", "no", "false"}
        literals = (literal.name.casefold() for literal in subject.tree.find_all(exp.Literal))
        is_negated = any(node.args.get("negate") for node in subject.tree.walk())
        return is_negated or any(text in codes or "not" in text for text in literals)
    return False
