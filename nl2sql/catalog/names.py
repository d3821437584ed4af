"""The real names nearest to a wrong one."""

from collections.abc import Iterable

from rapidfuzz import fuzz, process, utils

from nl2sql.catalog.catalog import Catalog


def nearest(name: str, names: Iterable[str], limit: int = 3) -> list[str]:
    found = process.extract(
        name,
        list(names),
        scorer=fuzz.WRatio,
        processor=utils.default_process,
        score_cutoff=65,
        limit=limit,
    )
    return [match for match, _, _ in found]


def nearest_columns(name: str, catalog: Catalog, limit: int = 4) -> list[str]:
    """As `table.column`. A name that exists, though elsewhere, gives only where it does."""
    owners: dict[str, list[str]] = {}
    for table in catalog.tables:
        for column in table.columns:
            owners.setdefault(column.name.casefold(), []).append(f"{table.full_name}.{column.name}")
    near = owners.get(name.casefold()) or [o for n in nearest(name, owners) for o in owners[n]]
    return near[:limit]
