"""Put the tables of several files into one schema."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nl2sql.printable import counted, valid_text
from nl2sql.sources.engines.duckdb.source import Mount
from nl2sql.sources.files.data_file import shown
from nl2sql.sources.files.grid import NO_VALUES, distinct_names
from nl2sql.sources.files.kinds import stem
from nl2sql.sources.schema import Column, Table, literal, quote

_WIDENINGS = (["INTEGER", "BIGINT", "HUGEINT", "DOUBLE"], ["DATE", "TIMESTAMP"])


def as_one_table(mounts: list[Mount], name: str, notices: list[str]) -> list[Mount]:
    """Combine a glob's files into one table, if each is one table with the same columns.

    Otherwise return the mounts as they are. If their columns differ, that is added to `notices`.
    """
    origins = [mount.origin for mount in mounts]
    if len(mounts) < 2 or len(set(origins)) < len(mounts):
        return mounts
    named = [{column.name.casefold(): column for column in m.table.columns} for m in mounts]
    apart = f"The {len(mounts)} files of {shown(name)} are separate tables, since"
    for origin, own_columns in zip(origins, named, strict=True):
        if own_columns.keys() != named[0].keys():
            notices.append(f"{apart} {valid_text(origin.name)} has other columns than the first.")
            return mounts
    columns = []
    for key, first in named[0].items():
        if (column := _common_column([own[key] for own in named])) is None:
            notices.append(f"{apart} column {shown(first.name)} differs in type or unit.")
            return mounts
        columns.append(column)
    values = ", ".join(f"CAST({quote(c.name)} AS {c.type}) AS {quote(c.name)}" for c in columns)
    [own] = distinct_names(["source_file"], taken=(column.name for column in columns))
    root = next(p for p in origins[0].parents if all(o.is_relative_to(p) for o in origins))
    parts = (
        f"SELECT {values}, {literal(valid_text(m.origin.relative_to(root).as_posix()))} AS {own} "
        f"FROM ({m.select})"
        for m in mounts
    )
    ways = dict.fromkeys(mount.table.read_as or "" for mount in mounts)
    table = Table(
        name=name,
        columns=(*columns, Column(name=own, type="VARCHAR")),
        read_as=f"{counted(len(mounts), 'file')} as one table; {' / '.join(list(ways)[:3])}",
    )
    attached = tuple(path for mount in mounts for path in mount.attached)
    reads = tuple(path for mount in mounts for path in mount.reads)
    return [Mount(table, " UNION ALL ".join(parts), origins[0], attached, reads)]


def _common_column(alike: list[Column]) -> Column | None:
    """Return a column whose type holds the values of all these, or None if there is none.

    There is none where dollars would be added to euros, or numbers would become text.
    """
    filled = [column for column in alike if column.note != NO_VALUES] or alike
    types = {column.type for column in filled}
    order = list(types) if len(types) == 1 else next((w for w in _WIDENINGS if types <= {*w}), None)
    if order is None or len({column.note for column in filled}) > 1:
        return None
    return Column(name=alike[0].name, type=max(types, key=order.index), note=filled[0].note)


def with_distinct_names(mounts: list[Mount]) -> list[Mount]:
    """Prefix the tables whose names clash with their source's name, and update the foreign keys."""
    own = [valid_text("_".join(filter(None, [m.table.namespace, m.table.name]))) for m in mounts]
    names = list(own)
    for group in _clashes(own):
        for index, prefix in zip(group, _prefixes([mounts[i] for i in group]), strict=True):
            names[index] = valid_text(f"{prefix}_{own[index]}")
    names = distinct_names(names)
    renamed = {
        (mount.origin, mount.table.full_name.casefold()): name
        for mount, name in zip(mounts, names, strict=True)
    }
    return [_renamed(mount, name, renamed) for mount, name in zip(mounts, names, strict=True)]


def _clashes(names: list[str]) -> list[list[int]]:
    """Return the positions of each name that occurs more than once."""
    folded = [name.casefold() for name in names]
    repeated = (name for name, count in Counter(folded).items() if count > 1)
    return [[index for index, own in enumerate(folded) if own == name] for name in repeated]


def _prefixes(clashing: list[Mount]) -> list[str]:
    """Return the prefixes that best tell the tables apart: file names, folders or endings."""

    def holder(mount: Mount) -> str:
        is_named_by_file = stem(mount.origin) == mount.table.name
        return mount.origin.resolve().parent.name if is_named_by_file else stem(mount.origin)

    ways: list[Callable[[Mount], str]] = [
        holder,
        lambda mount: mount.origin.resolve().parent.name,
        lambda mount: mount.origin.suffix.lstrip(".").lower(),
    ]
    options = ([way(mount) for mount in clashing] for way in ways)
    return max(options, key=lambda prefixes: len(set(prefixes)))


def _renamed(mount: Mount, name: str, renamed: dict[tuple[Path, str], str]) -> Mount:
    columns = []
    for column in mount.table.columns:
        if key := column.references:
            parent = renamed.get((mount.origin, key.table.casefold()))
            key = key.model_copy(update={"table": parent}) if parent else None
        columns.append(column.model_copy(update={"references": key}))
    changes = {"name": name, "namespace": None, "columns": tuple(columns)}
    changes["origin"] = valid_text(str(mount.origin))
    return replace(mount, table=mount.table.model_copy(update=changes))
