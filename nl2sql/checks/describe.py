"""Say in plain words how a query gets its rows, with no model.

Each clause becomes a sentence, in the order in which they act. What has no plain wording stays SQL.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import name_words
from nl2sql.checks.analysis.terms import terms_written_out
from nl2sql.printable import one_line
from nl2sql.semantics.definitions import Definition
from nl2sql.sources.scopes import Scopes, aliased_table, conjuncts

_LONGEST_SORT_KEY = 40  # characters, past which a key goes by its alias
# These keys of a node's `meta` hold what the catalog tells about it.
_WORDS, _IS_TOTAL, _FOLLOWS_KEY = "words", "is_total", "follows_key"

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


def how_computed(
    sql: str, dialect: str, catalog: Catalog | None = None, definitions: Sequence[Definition] = ()
) -> list[str]:
    """Return the steps of an answer's explanation, or none if the SQL does not parse.

    With a `catalog` they are shorter: terms go by name, and joins along keys are only listed.
    """
    try:
        tree = sqlglot.parse_one(sql, read=dialect)
        if catalog:
            _mark_what_is_known(tree, catalog, definitions)
        steps = list(_steps(tree, dialect))
    except (SqlglotError, RecursionError):
        return []
    return [one_line(f"{step}.", 600) for step in steps]


def in_words(value: exp.Expr, dialect: str) -> str:
    """Return one expression in words, with its columns by their bare names."""
    return _Phrases(dialect, lambda column: column.name, lambda _: "a subquery").of(value)


def _mark_what_is_known(
    tree: exp.Expr, catalog: Catalog, definitions: Sequence[Definition]
) -> None:
    """Note on a query's nodes the short names of terms and columns, and the joins along keys."""
    scopes = Scopes(tree, catalog.table)
    for join in tree.find_all(exp.Join):
        join.meta[_FOLLOWS_KEY] = _follows_a_key(join, scopes, catalog)
    holders = Counter(c.name.casefold() for table in scopes.tables for c in table.columns)
    for column in scopes.columns:
        stored = scopes.stored(column)
        is_clear = holders[column.name.casefold()] == 1 and (
            len(scopes.tables) == 1 or name_words(column.name)[1:]
        )
        if stored and is_clear and not _is_repeated(stored.relation.node):
            column.meta[_WORDS] = column.name
    for node, definition in terms_written_out(tree, scopes, definitions):
        name = definition.term.term
        node.meta[_WORDS] = f'"{name}" holds' if definition.kind == "filter" else name
        node.meta[_IS_TOTAL] = definition.kind == "measure" and not node.find(exp.AggFunc)


def _follows_a_key(join: exp.Join, scopes: Scopes, catalog: Catalog) -> bool:
    """Tell whether a join goes along one key, and keeps no rows that a reader would not expect."""
    tests = conjuncts(join.args.get("on"))
    if len(tests) != 1 or not isinstance(tests[0], exp.EQ) or _is_repeated(join.this):
        return False
    if join.kind not in ("", "INNER", "OUTER") or join.side not in ("", "LEFT"):
        return False
    ends = [scopes.stored(side) for side in (tests[0].this, tests[0].expression)]
    return any(
        child
        and parent
        and catalog.keys.target(child.column) == (parent.table, parent.column)
        and (not join.side or parent.relation.node is join.this)
        for child, parent in (ends, ends[::-1])
    )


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
        if words := node.meta.get(_WORDS):
            return f"not ({words})" if negated else str(words)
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
            is_named = isinstance(node, exp.Sum) and _chosen_value(node.this).meta.get(_IS_TOTAL)
            return self.of(node.this) if is_named else f"{words} {self.of(node.this)}"
        if (value := _chosen_value(node)) is not node:
            return f"({self.of(value)} where {self.of(node.args['ifs'][0].this)})"
        match node:
            case exp.Column() if not node.is_star:
                return self._column(node)
            case exp.Star() if not any(node.args.values()):
                return "every column"
            case exp.Alias() | exp.TsOrDsToTimestamp() | exp.TsOrDsToDate():
                return self.of(node.this)
            case exp.Paren():
                return (
                    self.of(node.this) if node.this.meta.get(_WORDS) else f"({self.of(node.this)})"
                )
            case exp.Nullif(expression=exp.Literal(name="0")):  # It guards a division.
                is_operation = isinstance(node.this, exp.Binary) and _WORDS not in node.this.meta
                return f"({self.of(node.this)})" if is_operation else self.of(node.this)
            case exp.Coalesce(this=exp.AggFunc(), expressions=[exp.Literal(name="0")]):
                return self.of(node.this)
            case exp.Abs():
                return f"the size of {self.of(node.this)}"
            case exp.Window(this=exp.Sum()) if not (node.args.get("spec") or node.alias):
                groups = listed(map(self.of, node.args.get("partition_by") or ()))
                among = f"the rows of the same {groups}" if groups else "all the rows"
                among += " so far" if node.args.get("order") else ""
                return f"({self.of(node.this.this)}, added up over {among})"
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
        return node.transform(_as_named).sql(self._dialect, comments=False)


def _as_named(node: exp.Expr) -> exp.Expr:
    return exp.Var(this=node.meta[_WORDS]) if node.meta.get(_WORDS) else node


def _chosen_value(node: exp.Expr) -> exp.Expr:
    """Return x of an aggregate's `CASE WHEN … THEN x END`, and any other node as it is."""
    is_plain = isinstance(node, exp.Case) and not node.this and not node.args.get("default")
    if is_plain and isinstance(node.parent, exp.AggFunc) and len(node.args["ifs"]) == 1:
        value: exp.Expr = node.args["ifs"][0].args["true"]
        return value
    return node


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
    joins = select.args.get("joins") or []
    along_keys = list(takewhile(lambda join: join.meta.get(_FOLLOWS_KEY), joins))
    if start := select.args.get("from_"):
        others = listed(_source(join.this, words) for join in along_keys)
        yield f"Start from {_source(start.this, words)}" + (others and f", with their {others}")
    for join in joins[len(along_keys) :]:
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
            f"{_sort_key(_output(query, each.this), words)}, "
            f"{'highest' if each.args.get('desc') else 'lowest'} first"
            for each in order.expressions
        )
        yield f"Sort by {', then by '.join(keys)}"
    if offset := query.args.get("offset"):
        yield f"Skip the first {words.of(offset.expression)}"
    if limit := query.args.get("limit"):
        count = limit.args.get("expression") or limit.args.get("count") or exp.Literal.number(1)
        yield f"Keep the first {words.of(count)}" + ("" if order else ", in no set order")


def _sort_key(output: exp.Expr, words: _Phrases) -> str:
    said = words.of(output)
    return output.alias if output.alias and len(said) > _LONGEST_SORT_KEY else said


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


def _is_repeated(table: exp.Expr) -> bool:
    return (
        sum(each.name.lower() == table.name.lower() for each in table.root().find_all(exp.Table))
        > 1
    )
