"""Build and run probes, the small queries that a mend or a doubt puts to the database."""

import time

from sqlglot import exp, parse_one

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.stored_forms import as_moment, units_per_second
from nl2sql.checks.same_rows import digest
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.rows.result import QueryResult, Row
from nl2sql.sources.schema import Column, Table
from nl2sql.sources.scopes import StoredColumn
from nl2sql.sources.source import Connection

SAMPLED_VALUES = 200

_MOST_COMPARED = 2000  # rows
_SECONDS_EACH = 1.0
_SECONDS_IN_ALL = 3.0  # for one candidate


class Probes:
    """The probes of one candidate share a time limit, and each is run only once.

    A probe that fails or runs out of time has no answer, which the methods give as None.
    """

    def __init__(self, connection: Connection, catalog: Catalog) -> None:
        self._connection = connection
        self._catalog = catalog
        self._seconds_left = _SECONDS_IN_ALL
        self._answers: dict[tuple[str, int], QueryResult | None] = {}

    def result(self, query: exp.Expr | str, most: int) -> QueryResult | None:
        """Run a probe, and return its result with at most `most` rows."""
        sql = query if isinstance(query, str) else query.sql(self._catalog.dialect)
        if (sql, most) not in self._answers and self._seconds_left > 0:
            began = time.monotonic()
            try:
                seconds = min(_SECONDS_EACH, self._seconds_left)
                self._answers[sql, most] = self._connection.run(sql, most, seconds)
            except QueryError:
                self._answers[sql, most] = None
            self._seconds_left -= time.monotonic() - began
        return self._answers.get((sql, most))

    def rows(self, query: exp.Expr, most: int) -> list[Row] | None:
        """Run a probe, and return at most `most` of its rows."""
        result = self.result(query, most)
        return result.rows if result else None

    def finds(self, query: exp.Select) -> bool | None:
        """Tell whether a query returns any row."""
        rows = self.rows(query if query.args.get("limit") else query.limit(1), 1)
        return None if rows is None else bool(rows)

    def other_rows(self, query: exp.Expr, result: QueryResult) -> QueryResult | None:
        """Return the rows of a changed query, if they are not those of `result`."""
        found = None if result.truncated else self.result(query, _MOST_COMPARED)
        if not found or found.truncated:
            return None
        return None if digest(found, "") == digest(result, "") else found

    def holds(self, table: Table, column: Column, text: str) -> bool | None:
        """Tell whether `column = text` is true of any row, as the engine compares them."""
        indexed = self._catalog.values.columns.get((table.full_name, column.name))
        if indexed and text in indexed.values:
            return True
        return self.finds(
            select_column(table, column).where(column_node(column).eq(string_node(text)))
        )

    def values(self, stored: StoredColumn, test: exp.Expr | None = None) -> list[object]:
        """Return some distinct values of a column that pass `test`, or [] if the probe fails."""
        test = test or column_node(stored.column).is_(exp.null()).not_()
        query = select_column(stored.table, stored.column).where(test).distinct()
        return [value for (value,) in self.rows(query.limit(SAMPLED_VALUES), SAMPLED_VALUES) or ()]


def column_node(column: Column) -> exp.Column:
    return exp.column(column.name, quoted=True)


def moment_node(column: Column, dialect: str) -> exp.Expr:
    """Build a column of dates, which is converted if it counts the time since 1970."""
    if not units_per_second(column):
        return column_node(column)
    return parse_one(as_moment(column, column_node(column).sql(dialect), dialect), dialect)


def string_node(text: str) -> exp.Literal:
    return exp.Literal.string(text)


def select_column(table: Table, column: Column) -> exp.Select:
    """Build `SELECT column FROM table`, for a probe to add to."""
    source = exp.table_(table.name, db=table.namespace, quoted=True)
    return exp.select(column_node(column)).from_(source)


def standalone(select: exp.Select, **clauses: object) -> exp.Select:
    """Copy a subquery so that it can run alone, with the CTEs it sees and `clauses` replaced."""
    copy = select.copy()
    for name, clause in clauses.items():
        copy.set(name, clause)
    holder: exp.Expr | None = select
    while holder and not holder.args.get("with_"):
        holder = holder.parent
    if holder:
        copy.set("with_", holder.args["with_"].copy())
    return copy


def with_replaced(tree: exp.Expr, old: exp.Expr, new: exp.Expr) -> exp.Expr:
    """Copy a query, with `new` in place of its node `old`."""
    if old is tree:
        return new
    copy = tree.copy()
    twins = zip(tree.walk(), copy.walk(), strict=True)
    next(twin for node, twin in twins if node is old).replace(new)
    return copy


def rows_under(select: exp.Select, **clauses: object) -> exp.Select:
    """Build a `SELECT 1` over a query's FROM and WHERE, to probe its rows before any grouping."""
    dropped = dict.fromkeys(("distinct", "group", "having", "qualify", "order", "limit", "offset"))
    return standalone(select, **{**dropped, "expressions": [exp.Literal.number(1)], **clauses})
