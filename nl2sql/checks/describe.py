"""Say in plain words how a query gets its rows, with no model.

Each clause becomes a sentence, in the order in which they act. What has no plain wording stays SQL.
"""

from collections.abc import Callable, Iterable, Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.printable import one_line
from nl2sql.sources.scopes import aliased_table

_SET_OPERATION_WORDS = {
    "union": "Add the rows of",
    "intersect": "Keep those also in",
    "except": "Drop those in",
}
_OUTER_JOIN_WORDS = {
    "LEFT": ", keeping the rows that have no match in it",
    "RIGHT": ", keeping its rows that have no match",
    "FULL": ", keeping the rows of both that have no match",
}

_OPERATOR_WORDS: dict[type, str] = {
    exp.EQ: "is",
    exp.NEQ: "is not",
    exp.GT: "is over",
    exp.GTE: "is at least",
    exp.LT: "is under",
    exp.LTE: "is at most",
    exp.And: "and",
    exp.Or: "or",
    exp.Add: "plus",
    exp.Sub: "minus",
    exp.Mul: "times",
    exp.Div: "divided by",
}
_FUNCTION_WORDS: dict[type, str] = {
    exp.Sum: "the total of",
    exp.Avg: "the average of",
    exp.Min: "the lowest",
    exp.Max: "the highest",
    exp.Median: "the median of",
    exp.Year: "the year of",
    exp.Month: "the month of",
    exp.Day: "the day of",
}
_DATE_FORMS = {"%Y": "the year of", "%m": "the month of", "%Y-%m": "the year and month of"}


def how_computed(sql: str, dialect: str) -> list[str]:
    """Return the steps of an answer's explanation, or none if the SQL does not parse."""
    try:
        steps = list(_steps(sqlglot.parse_one(sql, read=dialect), dialect))
    except (SqlglotError, RecursionError):
        return []
    return [one_line(f"{step}.", 600) for step in steps]


def listed(items: Iterable[str], last: str = "and") -> str:
    """Join items as a sentence would: "a, b and c"."""
    *most, final = list(items) or [""]
    return f"{', '.join(most)} {last} {final}" if most else final


class _Phrases:
    """This puts the expressions of a query into words."""

    def __init__(
        self,
        dialect: str,
        column: Callable[[exp.Column], str],
        subquery: Callable[[exp.Expr], str],
    ) -> None:
        self._dialect, self._column, self._subquery = dialect, column, subquery

    def of(self, node: exp.Expr, negated: bool = False) -> str:
        negated ^= bool(node.args.get("negate"))
        if isinstance(node, exp.Not):
            return self.of(node.this.unnest(), not negated)
        if (test := self._test(node, "is not" if negated else "is")) is not None:
            return test
        return f"not ({self._value(node)})" if negated else self._value(node)

    def _test(self, node: exp.Expr, verb: str) -> str | None:
        match node:
            case exp.Is(expression=exp.Null()):
                return f"{self.of(node.this)} {verb} missing"
            case exp.Between():
                low, high = self.of(node.args["low"]), self.of(node.args["high"])
                return f"{self.of(node.this)} {verb} from {low} to {high}"
            case exp.In() if node.args.get("query") or node.expressions:
                among = [node.args["query"]] if node.args.get("query") else node.expressions
                return f"{self.of(node.this)} {verb} among {listed(map(self.of, among))}"
            case exp.Like() | exp.ILike():
                return f"{self.of(node.this)} {verb} like {self.of(node.expression)}"
            case exp.Exists():
                return f"there {verb} a row in {self.of(node.this)}"
        return None

    def _value(self, node: exp.Expr) -> str:
        if word := _OPERATOR_WORDS.get(type(node)):
            return f"{self.of(node.this)} {word} {self.of(node.expression)}"
        if (words := _FUNCTION_WORDS.get(type(node))) and not node.args.get("expressions"):
            return f"{words} {self.of(node.this)}"
        match node:
            case exp.Column() if not node.is_star:
                return self._column(node)
            case exp.Star() if not any(node.args.values()):
                return "every column"
            case exp.Alias() | exp.TsOrDsToTimestamp() | exp.TsOrDsToDate():
                return self.of(node.this)
            case exp.Paren():
                return f"({self.of(node.this)})"
            case exp.Query():
                return f"[{self._subquery(node.unnest())}]"
            case exp.Distinct():
                return f"different {listed(map(self.of, node.expressions))}"
            case exp.Count(this=exp.Star() | exp.Literal() | None):
                return "the number of rows"
            case exp.Count():
                return f"the number of {self.of(node.this)} values"
            case exp.Round():
                return f"{self.of(node.this)} (rounded)"
            case exp.Extract():
                return f"the {node.name.lower()} of {self.of(node.expression)}"
            case exp.TimeToStr() if node.text("format") in _DATE_FORMS:
                return f"{_DATE_FORMS[node.text('format')]} {self.of(node.this)}"
            case exp.Cast(this=exp.Literal() | exp.TimeToStr() | exp.Extract()):
                return self.of(node.this)
        return node.sql(self._dialect, comments=False)


def _steps(query: exp.Expr, dialect: str) -> Iterator[str]:
    def inner(node: exp.Expr) -> str:
        return "; ".join(step[0].lower() + step[1:] for step in _steps(node.unnest(), dialect))

    words = _Phrases(dialect, _column, inner)
    query = query.unnest()
    if isinstance(query, exp.Query):
        for cte in query.ctes:
            yield f"Work out {cte.alias}: {inner(cte.this)}"
    if isinstance(query, exp.SetOperation):
        yield from _steps(query.this, dialect)
        repeats = ", without repeats" if query.args.get("distinct") else ""
        yield f"{_SET_OPERATION_WORDS[query.key]} [{inner(query.expression)}]{repeats}"
    elif isinstance(query, exp.Select):
        yield from _selection(query, words)
    else:
        yield f"Run {query.sql(dialect)}"
    yield from _order(query, words)


def _selection(select: exp.Select, words: _Phrases) -> Iterator[str]:
    if start := select.args.get("from_"):
        yield f"Start from {_source(start.this, words)}"
    for join in select.args.get("joins") or ():
        yield _join(join, words)
    if where := select.args.get("where"):
        yield f"Keep the rows where {words.of(where.this)}"
    if group := select.args.get("group"):
        plain = [each for each in select.expressions if not each.find(exp.AggFunc)]
        keys = [_output(select, key) for key in group.expressions] or plain
        yield f"Group by {listed(map(words.of, keys))}"
    if having := select.args.get("having"):
        yield f"Keep the groups where {words.of(having.this)}"
    if qualify := select.args.get("qualify"):
        yield f"Keep the rows where {words.of(qualify.this)}"
    repeats = ""
    if distinct := select.args.get("distinct"):
        on = distinct.args.get("on")
        repeats = f", once for each {words.of(on)}" if on else ", without repeats"
    yield f"Show {listed(map(words.of, select.expressions))}{repeats}"


def _join(join: exp.Join, words: _Phrases) -> str:
    other, on = _source(join.this, words), join.args.get("on")
    if on and on != exp.true():
        how = f"where {words.of(on)}"
    elif using := join.args.get("using"):
        how = f"by {listed(key.name for key in using)}"
    elif join.method == "NATURAL":
        how = "by the columns that they share"
    else:
        return f"Pair each row with every row of {other}"
    verb = {"ANTI": "Drop the rows that match", "SEMI": "Keep the rows that match"}
    return f"{verb.get(join.kind, 'Match')} {other} {how}{_OUTER_JOIN_WORDS.get(join.side, '')}"


def _order(query: exp.Expr, words: _Phrases) -> Iterator[str]:
    if order := query.args.get("order"):
        keys = (
            f"{words.of(_output(query, each.this))}, "
            f"{'highest' if each.args.get('desc') else 'lowest'} first"
            for each in order.expressions
        )
        yield f"Sort by {', then by '.join(keys)}"
    if offset := query.args.get("offset"):
        yield f"Skip the first {words.of(offset.expression)}"
    if limit := query.args.get("limit"):
        count = limit.args.get("expression") or limit.args.get("count") or exp.Literal.number(1)
        yield f"Keep the first {words.of(count)}" + ("" if order else ", in no set order")


def _output(query: exp.Expr, key: exp.Expr) -> exp.Expr:
    """Return the selected expression that a position or an alias stands for, or else `key`."""
    outputs = query.selects if isinstance(query, exp.Query) else []
    if key.is_int and 0 < int(key.name) <= len(outputs) and not query.is_star:
        return outputs[int(key.name) - 1]
    is_bare = isinstance(key, exp.Column) and not key.table
    return next((each for each in outputs if is_bare and each.alias == key.name), key)


def _source(source: exp.Expr, words: _Phrases) -> str:
    if not isinstance(source, exp.Table) or not source.name:
        return words.of(source)
    name = ".".join(part.name for part in source.parts)
    return f"{name} (as {source.alias})" if source.alias and _is_repeated(source) else name


def _column(column: exp.Column) -> str:
    """Name a column by its table, or by the table's alias where the query reads it twice."""
    if table := aliased_table(column):
        return f"{table.alias if _is_repeated(table) else table.name}.{column.name}"
    return ".".join(filter(None, [column.table, column.name]))


def _is_repeated(table: exp.Table) -> bool:
    return (
        sum(each.name.lower() == table.name.lower() for each in table.root().find_all(exp.Table))
        > 1
    )
