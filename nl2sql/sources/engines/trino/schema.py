"""Read the tables of one Trino catalog."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from trino.exceptions import TrinoQueryError

from nl2sql.errors import SourceError
from nl2sql.sources.schema import Column, Table, literal

Query = Callable[[str], list[list[Any]]]

_MOST_COUNTED = 20  # A table's statistics take a query of their own.


def check_found(query: Query, catalog: str, schema: str) -> None:
    """Raise a SourceError that lists the choices, unless the catalog and the schema exist."""
    for kind, wanted in (("catalog", catalog), ("schema", schema)):
        if kind == "schema" and not wanted:
            return
        names = [name for (name,) in query(f"SHOW {kind}s")]
        if wanted.lower() not in names:
            problem = f"Trino has no {kind} '{wanted}'" if wanted else "The URL names no catalog"
            raise SourceError(
                f"{problem}. End the URL in /CATALOG or /CATALOG/SCHEMA. "
                f"The {kind}s are {', '.join(names[:30])}."
            )


def read_tables(query: Query, schema: str) -> list[Table]:
    """Return the tables of `schema`, or without one, of the whole catalog."""
    wanted = f"= {literal(schema.lower())}" if schema else "<> 'information_schema'"
    columns: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for namespace, table, name, type_name, comment in query(
        "SELECT table_schema, table_name, column_name, data_type, comment "
        f"FROM information_schema.columns WHERE table_schema {wanted} ORDER BY ordinal_position"
    ):
        columns[namespace, table].append(Column(name=name, type=type_name, comment=comment))
    tables = [
        Table(
            name=name,
            namespace=None if schema else namespace,
            columns=tuple(columns[namespace, name]),
            is_view=kind == "VIEW",
            is_remote=True,
            dialect="trino",
        )
        for namespace, name, kind in query(
            "SELECT table_schema, table_name, table_type FROM information_schema.tables "
            f"WHERE table_schema {wanted} ORDER BY 1, 2"
        )
        if columns[namespace, name]
    ]
    return [_with_row_count(query, t) for t in tables] if len(tables) <= _MOST_COUNTED else tables


def _with_row_count(query: Query, table: Table) -> Table:
    with suppress(TrinoQueryError):
        if rows := query(f"SHOW STATS FOR {table.sql_name}")[-1][4]:
            return table.model_copy(update={"row_count": round(rows), "is_estimate": True})
    return table
