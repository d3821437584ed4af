"""Make the user's files ready to be queried beside each other."""

import glob
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import duckdb

from nl2sql.errors import SourceError
from nl2sql.printable import valid_text
from nl2sql.sources.dialects import Dialect
from nl2sql.sources.engines.duckdb.source import (
    COPY,
    DuckDbSource,
    Mount,
    attached_name,
    new_connection,
)
from nl2sql.sources.files.ambiguity import answer_key
from nl2sql.sources.files.cache import cached
from nl2sql.sources.files.conversion import SMALL_BYTES, convert
from nl2sql.sources.files.data_file import FILE_COLUMN, DataFile, FileContents, StoredTable
from nl2sql.sources.files.database_copy import read_database
from nl2sql.sources.files.delimited import read_delimited
from nl2sql.sources.files.grid import Reader
from nl2sql.sources.files.json_records import read_json
from nl2sql.sources.files.kinds import (
    HOW_TO_LOAD_DUMP,
    FileKind,
    engine_of_file,
    is_dump,
    is_gzipped,
    kind_of_file,
    stem,
)
from nl2sql.sources.files.workbook import read_workbook
from nl2sql.sources.open.file_series import series_of
from nl2sql.sources.open.source_names import KINDS
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Table, literal, quote
from nl2sql.sources.source import FileSource, Limits, file_source

_READERS: dict[FileKind, Reader] = {
    "delimited": read_delimited,
    "json": read_json,
    "workbook": read_workbook,
}
# Small files share a copy, as each copy costs time at every query. A change redoes one such batch.
_BATCH_FILES, _BATCH_BYTES = 500, 4 << 20
_PACKING = 8  # A workbook or a gzipped file holds about this many times its size in text.
_FIRST_REPORT_SECONDS, _REPORT_EVERY_SECONDS = 0.3, 1


@dataclass
class MountedFile:
    """This is a file with a mount for each of its tables, and what to tell or ask about it."""

    file: DataFile
    contents: FileContents = field(default_factory=FileContents)
    mounts: list[Mount] = field(default_factory=list)
    read: Reader | None = None  # if it is a data file that we convert
    is_parquet: bool = False
    shared: tuple[str, int] | None = None  # a table with other files' rows too, and their number

    def fail(self, error: SourceError | OSError) -> None:
        self.contents = FileContents()
        self.contents.add_failure(error)


def mount_files(files: Sequence[DataFile], cache: Path, name: str) -> list[MountedFile]:
    """Mount the files that one of the user's names stands for. Each may fail alone."""
    with ExitStack() as closing:
        return _Mounter(files, cache, name, closing).mounted()


def database_source(file: DataFile, engine: Dialect, cache: Path) -> FileSource:
    """Return a database file in its own engine, by way of a mended copy if the engine needs one."""
    limits = Limits.of(file.settings)
    source = file_source(engine, file.path, limits, cache)
    notices = [f"{file.label}: {notice}" for notice in source.read_notices()]
    if source.needs_copy():
        name = valid_text(file.path.name)

        def build(folder: Path) -> list[FileContents]:
            if file.path.stat().st_size > 20 * SMALL_BYTES:
                file.progress(f"Copying {file.label}, to sort its indexes. This is done once.")
            source.write_copy(folder / name, file.cancelled)
            return [FileContents(label=file.label)]

        entry, _ = cached([file], cache, build, purpose="database")
        source = file_source(engine, entry / name, limits, cache)
    source.notices = notices
    return source


class _Mounter:
    def __init__(
        self, files: Sequence[DataFile], cache: Path, name: str, closing: ExitStack
    ) -> None:
        self._all = [MountedFile(file) for file in files]
        self._places = {file.path: place for place, file in enumerate(files, 1)}
        self._cache, self._name, self._closing = cache, name, closing
        self._next_report = time.monotonic() + _FIRST_REPORT_SECONDS

    def mounted(self) -> list[MountedFile]:
        for each in self._all:
            try:
                self._mount_or_choose_reader(each)
            except (SourceError, OSError) as error:
                each.fail(error)
        for batch in _batches([each for each in self._all if each.read]):
            self._convert(batch, "")
        for batch in _batches(_settled_by_their_series(self._all)):
            self._convert(batch, "settled")
        return self._all

    def _report(self, file: DataFile) -> None:
        file.stop_if_cancelled()
        if len(self._all) > 1 and time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + _REPORT_EVERY_SECONDS
            place = self._places[file.path]
            file.progress(f"Reading file {place:,} of {len(self._all):,}: {file.label}")

    def _mount_or_choose_reader(self, each: MountedFile) -> None:
        file = each.file
        kind = kind_of_file(file.path)
        if kind == "database" and (engine := engine_of_file(file.path)):
            self._report(file)
            self._mount_database(each, database_source(file, engine, self._cache))
        elif kind == "parquet":
            self._report(file)
            each.mounts, each.is_parquet = [_mount_parquet(self._db, file)], True
        elif kind in _READERS:
            each.read = _READERS[kind]
        elif kind == "archive":
            raise file.refusal("it is a zip file inside another", "Unpack the outer one")
        elif is_dump(file.path):
            raise file.refusal("it is a script of SQL, and not a database", HOW_TO_LOAD_DUMP)
        elif file.settings.delimiter:
            each.read = read_delimited
        else:
            raise SourceError(
                f"{file.label} is not a database or a data file. Name {KINDS}. "
                "If it is delimited text, give `--delimiter`."
            )

    @cached_property
    def _db(self) -> duckdb.DuckDBPyConnection:
        return self._closing.enter_context(new_connection())

    def _mount_database(self, each: MountedFile, source: FileSource) -> None:
        file = each.file
        if isinstance(source, DuckDbSource):
            each.mounts, each.contents = _mount_duckdb(file, self._cache)
            return
        build = partial(convert, [(file, partial(read_database, source))], self._report)
        entry, [each.contents] = cached([file], self._cache, build)
        each.contents.notices += source.notices
        each.mounts = [_mount_stored(file, entry, t, t.table.name) for t in each.contents.tables]

    def _convert(self, batch: list[MountedFile], purpose: str) -> None:
        build = partial(convert, [(e.file, e.read) for e in batch if e.read], self._report)
        own = f"{purpose} {self._name}" if len(batch) > 1 else purpose
        try:
            entry, contents = cached([each.file for each in batch], self._cache, build, own)
        except (SourceError, OSError) as error:
            if half := len(batch) // 2:  # One file may be to blame, if it is being written, say.
                self._convert(batch[:half], purpose)
                self._convert(batch[half:], purpose)
            else:
                batch[0].fail(error)
            return
        for each, found in zip(batch, contents, strict=True):
            _mount_converted(each, entry, found)


def _batches(files: list[MountedFile]) -> Iterator[list[MountedFile]]:
    """Yield each large file alone, and the small ones in batches."""
    batch: list[MountedFile] = []
    room = _BATCH_BYTES
    for each in files:
        size = _text_bytes(each)
        if size >= SMALL_BYTES:
            yield [each]
            continue
        if len(batch) == _BATCH_FILES or size > room:
            yield batch
            batch, room = [], _BATCH_BYTES
        batch.append(each)
        room -= size
    if batch:
        yield batch


def _text_bytes(each: MountedFile) -> int:
    try:
        is_packed = each.read is read_workbook or is_gzipped(each.file.path)
        return each.file.path.stat().st_size * (_PACKING if is_packed else 1)
    except OSError:
        return SMALL_BYTES  # It then fails alone.


def _settled_by_their_series(files: list[MountedFile]) -> list[MountedFile]:
    """Answer a file's questions as the others of its series show, and return the files answered.

    The export of 01/02/2026 cannot show its order of dates, but that of 13/02/2026 does.
    """
    if not any(each.contents.ambiguities for each in files):
        return []
    shown: dict[object, set[str]] = defaultdict(set)
    for each in files:
        for key, value in each.contents.formats.items():
            shown[series_of(each.file.relative), key].add(value)
    settled = []
    for each in files:
        series = series_of(each.file.relative)
        keys = (answer_key(asked.option, asked.subject) for asked in each.contents.ambiguities)
        answers = {key: min(shown[series, key]) for key in keys if len(shown[series, key]) == 1}
        if answers and each.read:
            each.file = replace(each.file, answers={**answers, **each.file.answers})
            settled.append(each)
    return settled


def _mount_converted(each: MountedFile, entry: Path, contents: FileContents) -> None:
    """Mount our copy of a data file. The tables of its only sheet are named after the file."""
    each.contents, each.mounts = contents, []
    for stored in contents.tables:
        name = stem(each.file.origin) if contents.parts == 1 else stored.table.name
        name = f"{name}_{stored.suffix}" if stored.suffix else name
        mount = _mount_stored(each.file, entry, stored, name)
        each.mounts.append(replace(mount, spare_prefix="more") if stored.suffix else mount)
        if stored.shared_by:
            each.shared = f"{attached_name(entry / COPY)}.{stored.stored_as}", stored.shared_by


def _mount_stored(file: DataFile, entry: Path, stored: StoredTable, name: str) -> Mount:
    columns = ", ".join(quote(column.name) for column in stored.table.columns)
    copy = entry / COPY
    select = f"SELECT {columns} FROM {attached_name(copy)}.{stored.stored_as}"
    if stored.shared_by:
        select += f" WHERE {FILE_COLUMN} = {literal(file.relative)}"
    table = stored.table.model_copy(update={"name": name})
    return Mount(table, select, file.origin, attached=(copy,))


def _mount_parquet(db: duckdb.DuckDBPyConnection, file: DataFile) -> Mount:
    """Mount a Parquet file, which is queried in place."""
    pattern = glob.escape(str(file.path))
    select = f"FROM read_parquet({literal(pattern)}, hive_partitioning = false)"
    try:
        described = db.execute(f"DESCRIBE {select}").fetchall()
    except duckdb.Error as error:
        cause = f"it is not sound Parquet ({str(error).splitlines()[0]})"
        raise file.refusal(cause, "Export it again") from None
    columns = tuple(Column(name=name, type=type_name) for name, type_name, *_ in described)
    table = Table(name=stem(file.origin), columns=columns, read_as="Parquet")
    return Mount(table, select, file.origin, reads=tuple({str(file.path), pattern}))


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
            select = f"FROM {attached_name(path)}.{inside}"
            mounts.append(Mount(table, select, file.origin, attached=(path,)))
    return mounts, contents
