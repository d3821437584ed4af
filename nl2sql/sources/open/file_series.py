"""Tell from files' names which belong together: the exports of a series, or a table's parts."""

import re
from pathlib import PurePosixPath
from urllib.parse import unquote

from nl2sql.sources.files.dates import FULL_MONTH
from nl2sql.sources.files.kinds import kind_by_name, stem
from nl2sql.sources.open.folder_listing import PART, PARTITION

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"

_WORD = re.compile(r"[^\W_]+")
# These differ from one export to the next: ids, numbers with their Q or W, and names of months.
_RUNNING = re.compile(
    r"(?<![^\W_])(?=[a-f]*\d)[\da-f]{8,}(?![^\W_])|(?<![^\W\d_])(?:fy|[qwhtv])?\d+|\d+"
    rf"|(?<![^\W\d_]){FULL_MONTH}(?![^\W\d_])",
    re.I,
)


def lasting_words(name: str) -> list[str]:
    """Return the words of a name that stay the same from one export to the next."""
    return _WORD.findall(_RUNNING.sub(" ", name))


def series_of(relative: str) -> tuple[str, ...]:
    """Return what a file's path has in common with the others of its series: folders, then name."""
    path = PurePosixPath(relative)
    *folders, name = ["_".join(lasting_words(part)) for part in (*path.parent.parts, stem(path))]
    return (*filter(None, folders), name)


def dataset_of(relative: str, root_name: str) -> PurePosixPath | None:
    """Return the folder of the table that a file is one part of, if it is such a part."""
    path = PurePosixPath(relative)
    for index, folder in enumerate(path.parent.parts):
        if PARTITION.fullmatch(folder):
            return PurePosixPath(*path.parts[:index])
    folder_kind = kind_by_name(PurePosixPath(path.parent.name or root_name))
    is_named_like_file = folder_kind in ("parquet", "delimited", "json")
    return path.parent if PART.match(path.name) or is_named_like_file else None


def partitions_of(relative: str) -> dict[str, str]:
    """Return the values that a file's folders give, as `year=2025` does."""
    found = filter(None, map(PARTITION.fullmatch, PurePosixPath(relative).parent.parts))
    return {match[1]: unquote(match[2]) for match in found}
