"""Give the tables of several files distinct names in one schema."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nl2sql.printable import valid_text
from nl2sql.sources.engines.duckdb.source import Mount
from nl2sql.sources.files.grid import distinct_names
from nl2sql.sources.files.kinds import stem


def with_distinct_names(mounts: list[Mount]) -> list[Mount]:
    """Prefix the tables whose names clash with their source's name, and update the foreign keys.

    A table that has a spare prefix takes that, and leaves the others' names as they are.
    """
    own = [valid_text("_".join(filter(None, [m.table.namespace, m.table.name]))) for m in mounts]
    firm = [index for index, mount in enumerate(mounts) if mount.spare_prefix is None]
    wholes = [index for index, mount in enumerate(mounts) if mount.spare_prefix and mount.holds]
    rest = [index for index, mount in enumerate(mounts) if mount.spare_prefix and not mount.holds]
    names = list(own)
    for group in _clashes(own, firm):
        for index, prefix in zip(group, _prefixes([mounts[i] for i in group]), strict=True):
            names[index] = valid_text(f"{prefix}_{own[index]}")
    taken: list[str] = []
    for rank in (firm, wholes, rest):
        uses = Counter(name.casefold() for name in [*taken, *(names[index] for index in rank)])
        for index in rank if rank is not firm else ():
            if uses[own[index].casefold()] > 1:
                names[index] = valid_text(f"{mounts[index].spare_prefix}_{own[index]}")
        for index, name in zip(rank, distinct_names((names[i] for i in rank), taken), strict=True):
            names[index] = name
            taken.append(name)
    renamed = {
        (mount.origin, mount.table.full_name.casefold()): name
        for mount, name in zip(mounts, names, strict=True)
    }
    return [_renamed(mount, name, renamed) for mount, name in zip(mounts, names, strict=True)]


def _clashes(names: list[str], among: list[int]) -> list[list[int]]:
    """Return the positions of each name that occurs more than once among some of them."""
    places = defaultdict(list)
    for index in among:
        places[names[index].casefold()].append(index)
    return [group for group in places.values() if len(group) > 1]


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
            column = column.model_copy(update={"references": key})
        columns.append(column)
    changes = {"name": name, "namespace": None, "columns": tuple(columns)}
    changes["origin"] = valid_text(str(mount.origin))
    return replace(mount, table=mount.table.model_copy(update=changes))
