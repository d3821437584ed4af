"""Find the real names that are nearest to a wrong one."""

from collections.abc import Iterable

from rapidfuzz import fuzz, process, utils
from rapidfuzz.distance import OSA

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import fold, name_words

_DATE_PARTS = frozenset({"date", "year", "quarter", "month", "day"})
# A shorter word is one slip away from too many others to be taken for a misspelling.
_SHORTEST_MISSPELT = 5  # letters, or one fewer in a name of several words


def nearest(name: str, names: Iterable[str], limit: int = 3) -> list[str]:
    """Return the `names` that look like `name`, the nearest first."""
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
    """Return the columns that `name` may have meant, each as `table.column`.

    A name that some tables do have gives only those. Otherwise one like `sale_year` gives dates.
    """
    owners: dict[str, list[str]] = {}
    for table in catalog.tables:
        for column in table.columns:
            owners.setdefault(column.name.casefold(), []).append(f"{table.full_name}.{column.name}")
    near = owners.get(name.casefold()) or (_date_columns(catalog) if is_of_dates(name) else [])
    return (near or [owner for real in nearest(name, owners) for owner in owners[real]])[:limit]


def is_of_dates(name: str) -> bool:
    """Return whether a name ends in a word such as "date" or "year"."""
    return not _DATE_PARTS.isdisjoint(name_words(name)[-1:])


def _date_columns(catalog: Catalog) -> list[str]:
    """Return the date columns, the biggest table's first since they are the likeliest meant."""
    tables = sorted(catalog.tables, key=lambda table: -(table.row_count or 0))
    return [
        f"{t.full_name}.{column.name}" for t in tables for column in t.columns if column.is_date
    ]


def respellings(name: str, names: Iterable[str]) -> list[str]:
    """Return the `names` that differ from `name` only by spacing, a plural or one typing slip."""
    names = list(names)
    words = name_words(name)
    letters = fold(name).replace(" ", "")
    return (
        [real for real in names if letters and fold(real).replace(" ", "") == letters]
        or [real for real in names if words and "".join(name_words(real)) == "".join(words)]
        or [real for real in names if _is_slip(words, name_words(real))]
    )


def _is_slip(written: tuple[str, ...], real: tuple[str, ...]) -> bool:
    if len(written) != len(real):
        return False
    differing = [(a, b) for a, b in zip(written, real, strict=True) if a != b]
    if len(differing) != 1:
        return False
    a, b = differing[0]
    shortest = _SHORTEST_MISSPELT - 1 if len(real) > 1 else _SHORTEST_MISSPELT
    is_long = max(len(a), len(b)) >= shortest
    # Words that start differently are different words, as `height` and `weight` are.
    return is_long and (a + b).isalpha() and a[:2] == b[:2] and OSA.distance(a, b) == 1
