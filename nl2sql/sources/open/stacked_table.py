"""Write the SQL that gives the rows of several files as one table."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from nl2sql.printable import counted
from nl2sql.sources.engines.duckdb.source import Mount
from nl2sql.sources.files.data_file import FILE_COLUMN, shown
from nl2sql.sources.files.grid import NO_VALUES, distinct_names
from nl2sql.sources.open.file_mounts import MountedFile
from nl2sql.sources.open.file_series import NO_VALUE, partitions_of
from nl2sql.sources.schema import Column, Table, literal, quote

_WIDENINGS = (
    ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "DOUBLE"],
    ["FLOAT", "DOUBLE"],  # A FLOAT would round whole numbers of eight digits.
    ["DATE", "TIMESTAMP"],
    ["TIME", "INTERVAL"],
)
_CALENDAR_KEY = re.compile(r"month|day|hour|minute|week|^(?:mm?|dd?|hh?|hr)$", re.I)


class NotAlike(Exception):
    """The files cannot be one table. The message completes a sentence that ends in "since"."""


def stacked_table(
    files: Sequence[MountedFile], name: str, notices: list[str], names_files: bool
) -> Mount:
    """Return one table of the files' rows, with the columns that their folders give.

    If it `names_files`, it has a `source_file` column. The parts of a dataset need none.
    """
    columns = _common_columns(files, name, notices)
    taken = {column.name.casefold() for column in columns}
    derived = [each for each in _partition_columns(files) if each[0].name.casefold() not in taken]
    if names_files:
        [own] = distinct_names(["source_file"], taken=[*taken, *(c.name for c, _ in derived)])
        derived.append((Column(name=own, type="VARCHAR"), FILE_COLUMN))
    selected = [quote(c.name) for c in columns] + [f"{v} AS {quote(c.name)}" for c, v in derived]
    select = f"SELECT {', '.join(selected)} FROM ({' UNION ALL '.join(_branches(files, columns))})"
    mounts = [each.mounts[0] for each in files]
    ways = list(dict.fromkeys(mount.table.read_as or "" for mount in mounts))
    table = Table(
        name=name,
        columns=(*columns, *(column for column, _ in derived)),
        read_as=f"{counted(len(files), 'file')} as one table; {' / '.join(ways[:3])}",
    )
    attached = tuple(dict.fromkeys(path for mount in mounts for path in mount.attached))
    holds = frozenset(mount.origin for mount in mounts)
    return Mount(table, select, mounts[0].origin, attached, holds=holds)


def _common_columns(files: Sequence[MountedFile], name: str, notices: list[str]) -> list[Column]:
    """Return the files' columns, each with a type that holds the values of all."""
    by_name: dict[str, dict[Column, str]] = defaultdict(dict)  # Each form has a file that has it.
    for each in files:
        for column in each.mounts[0].table.columns:
            by_name[column.name.casefold()].setdefault(column, each.file.relative)
    columns, said = [], []
    for forms in by_name.values():
        first = next(iter(forms))
        filled = [column for column in forms if column.note != NO_VALUES] or [first]
        types = {column.type for column in filled}
        units = {c.note for c in filled if c.is_number or (c.type != "VARCHAR" and not c.is_date)}
        order = (
            list(types) if len(types) == 1 else next((w for w in _WIDENINGS if types <= {*w}), [])
        )
        if order and (len(units) < 2 or "TIME" in types):
            widest = max(filled, key=lambda column: order.index(column.type))
            columns.append(Column(name=first.name, type=widest.type, note=widest.note))
        elif "VARCHAR" in types and units <= {None}:
            text = next(forms[column] for column in filled if column.type == "VARCHAR")
            said.append(
                f"{shown(name)}: column {shown(first.name)} is text, since it is in {text}."
            )
            columns.append(Column(name=first.name, type="VARCHAR"))
        else:  # Dollars would be added to euros.
            other = next(c for c in filled if (c.type, c.note) != (filled[0].type, filled[0].note))
            places = f"{forms[filled[0]]} and {forms[other]}"
            raise NotAlike(f"column {shown(first.name)} differs in type or unit between {places}")
    notices += said
    return columns


def _branches(files: Sequence[MountedFile], columns: list[Column]) -> Iterator[str]:
    """Yield a SELECT for each set of files that one scan can read, with `FILE_COLUMN` last."""
    scans: dict[object, list[MountedFile]] = defaultdict(list)
    for each in files:
        parquet = each.is_parquet and (each.mounts[0].table.columns, _root_of(each))
        scans[each.shared or parquet or each.file.path].append(each)
    for own in scans.values():
        first, table = own[0], own[0].mounts[0].table
        values = ", ".join(_as_column(table.column(each.name), each) for each in columns)
        if first.is_parquet:
            paths = ", ".join(literal(glob.escape(str(each.file.path))) for each in own)
            options = f"hive_partitioning = false, filename = '{FILE_COLUMN}'"
            relative = f"replace(substr({FILE_COLUMN}, {len(_root_of(first)) + 1}), '\\', '/')"
            scan = f"read_parquet([{paths}], {options})"
            yield f"SELECT {values}, {relative} AS {FILE_COLUMN} FROM {scan}"
        elif first.shared:
            stored, count = first.shared
            names = ", ".join(literal(each.file.relative) for each in own)
            where = f" WHERE {FILE_COLUMN} IN ({names})" if len(own) < count else ""
            yield f"SELECT {values}, {FILE_COLUMN} FROM {stored}{where}"
        else:
            relative = literal(first.file.relative)
            yield f"SELECT {values}, {relative} AS {FILE_COLUMN} FROM ({first.mounts[0].select})"


def _root_of(each: MountedFile) -> str:
    return str(each.file.path)[: -len(each.file.relative)]


def _as_column(own: Column | None, common: Column) -> str:
    value = quote(own.name) if own else "NULL"
    if own and (own.type, common.type) == ("TIME", "INTERVAL"):
        value += "::VARCHAR"
    return f"CAST({value} AS {common.type}) AS {quote(common.name)}"


def _partition_columns(files: Sequence[MountedFile]) -> Iterator[tuple[Column, str]]:
    """Yield a column for each key in the names of the files' folders, and the SQL for its value."""
    values: dict[str, set[str]] = defaultdict(set)
    for each in files:
        for key, value in partitions_of(each.file.relative).items():
            values[key].add(value)
    for key, found in values.items():
        type_name = _partition_type(key, found - {NO_VALUE, "NULL", ""})
        written = f"regexp_extract({FILE_COLUMN}, {literal(f'(?:^|/){key}=([^/]*)/')}, 1)"
        text = f"nullif(nullif(nullif(url_decode({written}), '{NO_VALUE}'), 'NULL'), '')"
        yield Column(name=key, type=type_name), f"CAST({text} AS {type_name})"


def _partition_type(key: str, values: set[str]) -> str:
    # A leading zero marks a code, except in a month, a day or an hour.
    whole = r"\d{1,8}" if _CALENDAR_KEY.search(key) else r"-?(?:0|[1-9]\d{0,17})"
    if values and all(re.fullmatch(whole, value, re.ASCII) for value in values):
        return "BIGINT"
    try:
        return (
            "DATE" if values and all(str(date.fromisoformat(v)) == v for v in values) else "VARCHAR"
        )
    except ValueError:
        return "VARCHAR"
