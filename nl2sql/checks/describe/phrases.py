"""An expression in words. What has no plain wording is shown as its SQL."""

from collections.abc import Callable, Iterable

from sqlglot import exp

_BETWEEN_SIDES: dict[type, str] = {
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
_OF_ONE: dict[type, str] = {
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


def listed(items: Iterable[str], last: str = "and") -> str:
    *most, final = list(items) or [""]
    return f"{', '.join(most)} {last} {final}" if most else final


class Phrases:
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
        if word := _BETWEEN_SIDES.get(type(node)):
            return f"{self.of(node.this)} {word} {self.of(node.expression)}"
        if (words := _OF_ONE.get(type(node))) and not node.args.get("expressions"):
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
