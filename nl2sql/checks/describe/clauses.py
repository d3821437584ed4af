"""A query's clauses as sentences, in the order in which they act."""

from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.checks.describe.phrases import Phrases, listed
from nl2sql.printable import one_line
from nl2sql.sources.scopes import aliased_table

_COMBINED = {
    "union": "Add the rows of",
    "intersect": "Keep those also in",
    "except": "Drop those in",
}
_UNMATCHED = {
    "LEFT": ", keeping the rows that have no match in it",
    "RIGHT": ", keeping its rows that have no match",
    "FULL": ", keeping the rows of both that have no match",
}


def how_computed(sql: str, dialect: str) -> list[str]:
    try:
        steps = list(_steps(sqlglot.parse_one(sql, read=dialect), dialect))
    except (SqlglotError, RecursionError):
        return []
    return [one_line(f"{step}.", 600) for step in steps]


def _steps(query: exp.Expr, dialect: str) -> Iterator[str]:
    def inner(node: exp.Expr) -> str:
        return "; ".join(step[0].lower() + step[1:] for step in _steps(node.unnest(), dialect))

    words = Phrases(dialect, _column, inner)
    query = query.unnest()
    for cte in query.ctes if isinstance(query, exp.Query) else ():
        yield f"Work out {cte.alias}: {inner(cte.this)}"
    if isinstance(query, exp.SetOperation):
        yield from _steps(query.this, dialect)
        repeats = ", without repeats" if query.args.get("distinct") else ""
        yield f"{_COMBINED[query.key]} [{inner(query.expression)}]{repeats}"
    elif isinstance(query, exp.Select):
        yield from _selection(query, words)
    else:
        yield f"Run {query.sql(dialect)}"
    yield from _order(query, words)


def _selection(select: exp.Select, words: Phrases) -> Iterator[str]:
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


def _join(join: exp.Join, words: Phrases) -> str:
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
    return f"{verb.get(join.kind, 'Match')} {other} {how}{_UNMATCHED.get(join.side, '')}"


def _order(query: exp.Expr, words: Phrases) -> Iterator[str]:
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
    """What a position or an alias stands for."""
    outputs = query.selects if isinstance(query, exp.Query) else []
    if key.is_int and 0 < int(key.name) <= len(outputs) and not query.is_star:
        return outputs[int(key.name) - 1]
    is_bare = isinstance(key, exp.Column) and not key.table
    return next((each for each in outputs if is_bare and each.alias == key.name), key)


def _source(source: exp.Expr, words: Phrases) -> str:
    if not isinstance(source, exp.Table) or not source.name:
        return words.of(source)
    name = ".".join(part.name for part in source.parts)
    return f"{name} (as {source.alias})" if source.alias and _is_repeated(source) else name


def _column(column: exp.Column) -> str:
    """By its table's name and not its alias, unless only the alias tells two uses apart."""
    if table := aliased_table(column):
        return f"{table.alias if _is_repeated(table) else table.name}.{column.name}"
    return ".".join(filter(None, [column.table, column.name]))


def _is_repeated(table: exp.Table) -> bool:
    return (
        sum(each.name.lower() == table.name.lower() for each in table.root().find_all(exp.Table))
        > 1
    )
