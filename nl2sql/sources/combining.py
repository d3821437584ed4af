"""Put the tables of several files into one schema."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nl2sql.printable import counted
from nl2sql.sources.files.grid import distinct_names
from nl2sql.sources.files.kinds import stem
from nl2sql.sources.mount import Mount
from nl2sql.sources.schema import Column, Table, literal

_WIDENING = ["BIGINT", "HUGEINT", "DOUBLE"]


def stacked(mounts: list[Mount], name: str) -> list[Mount]:
    """A glob's files as one table where they are parts of one, with the same columns."""
    origins = [mount.origin for mount in mounts]
    if len(mounts) < 2 or len(set(origins)) < len(mounts):
        return mounts
    if len({tuple(c.name for c in mount.table.columns) for mount in mounts}) > 1:
        return mounts
    columns = []
    for alike in zip(*(mount.table.columns for mount in mounts), strict=True):
        types = {column.type for column in alike}
        is_one_kind = len(types) == 1 or types <= set(_WIDENING)
        if not is_one_kind or len({column.note for column in alike}) > 1:
            return mounts  # Stacked, dollars would be added to euros, or numbers become text.
        widest = max(types, key=_WIDENING.index) if len(types) > 1 else alike[0].type
        columns.append(Column(name=alike[0].name, type=widest, note=alike[0].note))
    [own] = distinct_names(["source_file"], taken=(column.name for column in columns))
    root = next(p for p in origins[0].parents if all(o.is_relative_to(p) for o in origins))
    parts = (
        f"SELECT *, {literal(_text(m.origin.relative_to(root).as_posix()))} AS {own} "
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


def named_apart(mounts: list[Mount]) -> list[Mount]:
    """Tables whose names clash get their source as a prefix, and declared keys follow them."""
    own = [_text("_".join(filter(None, [m.table.namespace, m.table.name]))) for m in mounts]
    names = list(own)
    for group in _groups(own):
        for index, prefix in zip(group, _prefixes([mounts[i] for i in group]), strict=True):
            names[index] = _text(f"{prefix}_{own[index]}")
    names = distinct_names(names)
    renamed = {
        (mount.origin, mount.table.full_name.casefold()): name
        for mount, name in zip(mounts, names, strict=True)
    }
    return [_renamed(mount, name, renamed) for mount, name in zip(mounts, names, strict=True)]


def _groups(names: list[str]) -> list[list[int]]:
    """The places of each name that occurs more than once."""
    folded = [name.casefold() for name in names]
    repeated = (name for name, count in Counter(folded).items() if count > 1)
    return [[index for index, own in enumerate(folded) if own == name] for name in repeated]


def _prefixes(clashing: list[Mount]) -> list[str]:
    """What tells their sources apart: the file's name, else its folder, else its ending."""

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
    changes["origin"] = _text(str(mount.origin))
    return replace(mount, table=mount.table.model_copy(update=changes))


def _text(name: str) -> str:
    """A file's name may hold bytes that are not text."""
    return name.encode(errors="replace").decode()
