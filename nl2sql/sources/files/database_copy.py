"""Copy another engine's database file into DuckDB, so that it can be joined with other sources."""

import re
from collections.abc import Iterator
from functools import partial

from nl2sql.sources.dialects import dialect_named
from nl2sql.sources.files.data_file import DataFile
from nl2sql.sources.files.grid import Cells, Grid, Parts, cell_text
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Table, quote
from nl2sql.sources.source import FileSource

_BATCH_ROWS = 5_000


def read_database(source: FileSource, file: DataFile) -> Parts:
    """Return the tables of a database file, each to be copied when it is asked for."""
    with source.connect(file.cancelled) as connection:
        return {table.full_name: partial(_grid, source, table) for table in connection.tables()}


def _grid(source: FileSource, table: Table, file: DataFile) -> Grid:
    def rows() -> Iterator[Cells]:
        stored: list[set[type]] = [set() for _ in table.columns]
        names = ", ".join(quote(column.name, source.dialect) for column in table.columns)
        sql = f"SELECT {names} FROM {table.sql_name}"
        try:
            with source.connect(file.cancelled) as connection:
                if table.is_view:  # A view may never end, and a count has a time limit.
                    connection.run(f"SELECT count(*) FROM {table.sql_name}")
                for _, batch in connection.batches(sql, _BATCH_ROWS):
                    for types, values in zip(stored, zip(*batch, strict=True), strict=False):
                        types.update(map(type, values))
                    yield from ([cell_text(value) for value in row] for row in batch)
        except QueryError as error:
            raise file.refusal(str(error).rstrip("."), "Or open the database alone") from None
        for index, column in enumerate(table.columns):
            if type_name := _type_by_values(column, stored[index] - {type(None)}):
                grid.types[index] = type_name

    headers = [column.name for column in table.columns]
    facts = [f"copied from {dialect_named(source.dialect).title} {file.path.name}"]
    grid = Grid(headers, rows(), facts, keys=dict(enumerate(table.columns)))
    return grid


def _type_by_values(column: Column, stored: set[type]) -> str | None:
    """Return a column's DuckDB type by the values that it holds, since SQLite enforces no type.

    None means that the type is to be worked out from the text, as in a CSV file.
    """
    if not stored:
        is_number = re.search("int|real|floa|doub|num|dec|bool", column.type, re.I)
        return "DOUBLE" if is_number else "VARCHAR"
    if stored == {str} and column.is_text:
        return "VARCHAR"
    by_storage: dict[tuple[type, ...], str] = {
        (int,): "BIGINT",
        (float,): "DOUBLE",
        (bytes,): "BLOB",
    }
    return by_storage.get(tuple(stored))
