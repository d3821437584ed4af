"""Make one of the user's files ready to be queried beside others."""

import glob
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

from nl2sql.errors import SourceError
from nl2sql.sources.engines.duckdb.source import DuckDbSource, Mount, attached_name, new_connection
from nl2sql.sources.files.cache import cached
from nl2sql.sources.files.conversion import convert
from nl2sql.sources.files.data_file import DataFile, FileContents
from nl2sql.sources.files.database_copy import read_database
from nl2sql.sources.files.delimited import read_delimited
from nl2sql.sources.files.grid import Parts
from nl2sql.sources.files.json_records import read_json
from nl2sql.sources.files.kinds import FileKind, engine_of_file, kind_of_file, stem
from nl2sql.sources.files.workbook import read_workbook
from nl2sql.sources.open.source_names import KINDS
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Table, literal, quote
from nl2sql.sources.source import Limits, file_source

_READERS: dict[FileKind, Callable[[DataFile], Parts]] = {
    "delimited": read_delimited,
    "json": read_json,
    "workbook": read_workbook,
}


def mount_file(file: DataFile, cache: Path) -> tuple[list[Mount], FileContents]:
    """Return a mount for each table of a file, and what the user must be told or asked about it."""
    if engine := engine_of_file(file.path):
        source = file_source(engine, file.path, Limits.of(file.settings), cache)
        if isinstance(source, DuckDbSource):
            return _mount_duckdb(file, cache)
        return _mount_converted(file, cache, partial(read_database, source), keeps_names=True)
    match kind := kind_of_file(file.path):
        case None | "database":  # A database can be met here only if it was just written.
            raise SourceError(f"{file.label} is not a database or a data file. Name {KINDS}.")
        case "parquet":
            return [_mount_parquet(file)], FileContents()
    return _mount_converted(file, cache, _READERS[kind], keeps_names=False)


def _mount_converted(
    file: DataFile, cache: Path, read: Callable[[DataFile], Parts], keeps_names: bool
) -> tuple[list[Mount], FileContents]:
    """Mount our copy of a file. Unless it `keeps_names`, a lone table is named after the file."""
    copy, contents = cached(file, cache, partial(convert, file, read))
    is_alone = len(contents.tables) == 1 and not (contents.ambiguities or contents.failures)
    mounts = []
    for index, table in enumerate(contents.tables):
        if is_alone and not keeps_names:
            table = table.model_copy(update={"name": stem(file.path)})
        columns = ", ".join(quote(column.name) for column in table.columns)
        select = f"SELECT {columns} FROM {attached_name(copy)}.t{index}"
        mounts.append(Mount(table, select, file.path, attached=(copy,)))
    return mounts, contents


def _mount_parquet(file: DataFile) -> Mount:
    """Mount a Parquet file, which is queried in place."""
    pattern = glob.escape(str(file.path))
    select = f"FROM read_parquet({literal(pattern)}, hive_partitioning = false)"
    try:
        with new_connection() as db:
            described = db.execute(f"DESCRIBE {select}").fetchall()
    except duckdb.Error as error:
        cause = f"it is not sound Parquet ({str(error).splitlines()[0]})"
        raise file.refusal(cause, "Export it again") from None
    columns = tuple(Column(name=name, type=type_name) for name, type_name, *_ in described)
    table = Table(name=stem(file.path), columns=columns, read_as="Parquet")
    return Mount(table, select, file.path, reads=(str(file.path), pattern))


def _mount_duckdb(file: DataFile, cache: Path) -> tuple[list[Mount], FileContents]:
    """Mount the tables of a DuckDB file, which needs no copy."""
    mounts, contents = [], FileContents()
    path = file.path.resolve()
    alone = DuckDbSource(file.label, Limits.of(file.settings), cache, database=path)
    with alone.connect(file.cancelled) as connection:
        for table in connection.tables():
            try:
                connection.bind(f"FROM {table.sql_name}")
            except QueryError as error:
                contents.notices.append(f"{file.label}: {table.full_name} is left out. {error}")
                continue
            inside = f"{quote(table.namespace or 'main')}.{quote(table.name)}"
            table = table.model_copy(update={"read_as": f"in DuckDB {file.path.name}"})
            mounts.append(
                Mount(table, f"FROM {attached_name(path)}.{inside}", file.path, attached=(path,))
            )
    return mounts, contents
