"""Turn a query's conditions on a table into a filter that its server applies to the copy.

DuckDB applies the conditions again, so a filter may let too many rows through, but never too few.
DuckDB also works out each value, so that the two engines need agree only on comparison.
"""

from collections.abc import Callable, Mapping
from typing import Any

from sqlglot import exp

from nl2sql.sources.dialects import Server
from nl2sql.sources.federation.table_use import TableUse
from nl2sql.sources.federation.types import (
    copied_type,
    is_comparable,
    is_padded,
    server_literal,
)
from nl2sql.sources.schema import Column, Table, literal, quote

# It runs a query on the files, and returns None if the query cannot stand alone.
QueryFiles = Callable[[str], list[Any] | None]

_MOST_KEYS = 10_000
_LONGEST_LIST = 60_000  # characters, well inside the guard's limit
# Each comparison has its sign, and the sign that means the same when its sides are swapped.
_COMPARISONS: dict[type, tuple[str, str]] = {
    exp.EQ: ("=", "="),
    exp.NEQ: ("<>", "<>"),
    exp.LT: ("<", ">"),
    exp.LTE: ("<=", ">="),
    exp.GT: (">", "<"),
    exp.GTE: (">=", "<="),
}
_UNREPEATABLE = (exp.Rand, exp.Uuid, exp.Anonymous, exp.Limit, exp.TableSample, exp.Collate)


class ServerFilter:
    """A filter is the WHERE with which a server picks the rows for one use of its table."""

    def __init__(
        self,
        use: TableUse,
        original: Table,
        server: Server,
        stored: Mapping[int, Table],
        query_files: QueryFiles,
    ) -> None:
        self._use = use
        self._original = original
        self._dialect = original.dialect
        self._server = server
        self._stored = stored
        self._query_files = query_files

    def sql(self) -> str | None:
        """Return the condition in the server's dialect, or None if it must send every row."""
        tests = [self._translated(test) for test in self._use.tests()]
        tests += [self._among_keys(*shared) for shared in self._use.shared_keys()]
        return " AND ".join(filter(None, tests)) or None

    def _translated(self, test: exp.Expr) -> str | None:
        """Write one condition for the server, or return None if that cannot be done safely."""
        test = test.unnest()
        if isinstance(test, exp.And | exp.Or):
            parts = list(map(self._translated, test.flatten()))
            if not (all(parts) if isinstance(test, exp.Or) else any(parts)):
                return None
            return f"({f' {test.key.upper()} '.join(filter(None, parts))})"
        if signs := _COMPARISONS.get(type(test)):
            return self._compared(test.this, signs[0], test.expression) or self._compared(
                test.expression, signs[1], test.this
            )
        if isinstance(test, exp.Between) and not test.args.get("symmetric"):
            low = self._compared(test.this, ">=", test.args["low"])
            high = self._compared(test.this, "<=", test.args["high"])
            return f"({low} AND {high})" if low and high else low or high
        if isinstance(test, exp.In) and (column := self._column(test.this)):
            listed = [test.args["query"]] if test.args.get("query") else test.expressions
            if listed and all(map(self._is_known_locally, listed)) and not test.find(exp.Array):
                rows = ", ".join(f"({value.sql('duckdb')})" for value in test.expressions)
                return self._among(column, f"VALUES {rows}" if rows else listed[0].sql("duckdb"))
        if isinstance(test, exp.Like) and not test.args.get("negate"):
            return self._like(test)
        return None

    def _compared(self, side: exp.Expr, sign: str, other: exp.Expr) -> str | None:
        if (column := self._column(side)) is None:
            return None
        if sign == "=" and (key := self._use.other_column(other)):
            return self._among_keys(column, *key)
        if not self._is_known_locally(other) or (column.is_text and sign != "="):
            return None  # Servers order text by their own rules.
        values = self._values(column, f"SELECT {other.sql('duckdb')}")
        return f"{self._name(column)} {sign} {values[0]}" if values else None

    def _like(self, test: exp.Like) -> str | None:
        column, pattern = self._column(test.this), test.expression
        if not column or not column.is_text or is_padded(column):
            return None
        if not pattern.is_string or "\\" in pattern.name:
            return None
        return f"{self._name(column)} LIKE {literal(pattern.name, self._dialect)}"

    def _among_keys(self, column: Column, table: Table, key: Column) -> str | None:
        """Write a test for the keys that a file holds, since a join with it needs no other rows."""
        original = self._column_named(column.name)
        if table.is_remote or original is None:
            return None
        return self._among(original, f"SELECT {quote(key.name)} FROM {table.sql_name}")

    def _among(self, column: Column, select: str) -> str | None:
        if (values := self._values(column, select)) is None:
            return None
        listed = ", ".join(values) or "NULL"
        return f"{self._name(column)} IN ({listed})" if len(listed) <= _LONGEST_LIST else None

    def _values(self, column: Column, select: str) -> list[str] | None:
        """Run `select` on the files, and return its values as the server's literals.

        A value that the column cannot equal is left out. None means that no filter can be made of
        them.
        """
        cast = f"TRY_CAST(v AS {copied_type(column)})"
        rows = self._query_files(
            f"SELECT DISTINCT {cast}::VARCHAR, typeof(v) = 'VARCHAR', "
            f"cast_to_type({cast}, v) = v "
            f"FROM ({select}) AS t(v) WHERE v IS NOT NULL LIMIT {_MOST_KEYS + 1}"
        )
        if rows is None or len(rows) > _MOST_KEYS:
            return None
        # Set against a number, text is read as a number, and then '05' equals 5.
        if column.is_text and not all(is_text for _, is_text, _ in rows):
            return None
        return [
            server_literal(text, column, self._server, self._dialect)
            for text, is_text, is_exact in rows
            if text is not None and (is_text or is_exact)
        ]

    def _column(self, node: exp.Expr) -> Column | None:
        own = self._use.own_column(node)
        return self._column_named(own.name) if own else None

    def _column_named(self, name: str) -> Column | None:
        column = self._original.column(name)
        return column if column and is_comparable(column, self._server) else None

    def _name(self, column: Column) -> str:
        name = quote(column.name, self._dialect)
        needs_cast = self._server.casts_enums_to_text and column.type.startswith("enum")
        return f"CAST({name} AS text)" if needs_cast else name

    def _is_known_locally(self, node: exp.Expr) -> bool:
        """Tell whether an expression depends on the files at most, and gives the same each time."""
        tables = [self._stored.get(id(table)) for table in node.find_all(exp.Table)]
        is_local = all(table and not table.is_remote for table in tables)
        is_closed = isinstance(node, exp.Subquery) or not node.find(exp.Column)
        return is_local and is_closed and not node.find(*_UNREPEATABLE)
