"""List the data files in a folder and its subfolders, and what is passed over.

This imports no engine.
"""

import os
import re
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nl2sql.printable import valid_text
from nl2sql.sources.files.kinds import (
    HOW_TO_LOAD_DUMP,
    MAX_FILES,
    is_dump,
    kind_by_name,
    looks_delimited,
    may_be_text,
    stem,
)

# Hidden files start so, and so do those in which Office notes who has a workbook open.
NOT_DATA = (".", "~$")
PARTITION = re.compile(r"(\w+)=(.*)")
# Spark, Hive, Dask and DuckDB name the parts of one table so.
PART = re.compile(r"part[-.](?:[rm]-)?\d+|\d{6}_\d+|data_\d{1,3}\.parquet")

_OTHERS_FOLDERS = frozenset(
    """__macosx __pycache__ _delta_log _spark_metadata _temporary database_description node_modules
    site-packages venv""".split()  # noqa: SIM905
)
_PROSE = re.compile(
    r"_.*|read.?me.*|licen[cs]e.*|copying|notice|changes|changelog|authors|requirements.*", re.I
)
_MOST_NAMED = 5
_NAME_IT = "Name one as a source to open it"


@dataclass
class Listing:
    """A listing has the files to open, and those that are not opened, by the advice about them."""

    files: list[Path] = field(default_factory=list)
    passed_over: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))

    def notices(self, root: Path) -> list[str]:
        """Name what was passed over under `root`, and say how to open it."""
        return [
            f"Not opened: {some_of([p.relative_to(root).as_posix() for p in paths])}. {advice}."
            for advice, paths in self.passed_over.items()
        ]


def some_of(names: Sequence[str]) -> str:
    """Return the first few names, and say how many more there are."""
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return valid_text(", ".join(names[:_MOST_NAMED])) + more


def list_folder(root: Path, ours: Collection[Path] = ()) -> Listing:
    """List a folder's data files, the top ones first. `ours` are folders that hold none.

    A zip file, or a database in a subfolder, is opened only where there is nothing else: it is
    often a copy of the rest. A folder's one database is opened alone, so in its own engine.
    """
    listing, copies = Listing(), []
    for path in _files_under(root, ours, listing):
        kind = kind_by_name(path)
        if kind == "archive" or (kind == "database" and path.parent != root):
            copies.append(path)
        elif kind:
            listing.files.append(path)
        elif is_dump(path):
            listing.passed_over[HOW_TO_LOAD_DUMP].append(path)
        elif may_be_text(path) and not _PROSE.fullmatch(stem(path)):
            if PART.match(path.name) or (path.suffix and looks_delimited(path)):
                listing.files.append(path)
            elif path.suffix:
                listing.passed_over[_NAME_IT].append(path)
    match [path for path in listing.files if is_named_as_data(path, root)]:
        case [only] if kind_by_name(only) == "database":
            copies += [path for path in listing.files if path != only]
            listing.files = [only]
    if not listing.files:
        listing.files = copies
    elif copies:
        listing.passed_over[_NAME_IT] += copies
    if listing.files:
        listing.passed_over.pop(HOW_TO_LOAD_DUMP, None)  # Beside data, these are mostly queries.
    return listing


def is_named_as_data(path: Path, root: Path) -> bool:
    """Tell whether a file is in the folder itself, with the ending of a table or a database.

    The tables of such files keep their names, whatever else is found.
    """
    return path.parent == root and bool(kind_by_name(path)) and path.suffix.lower() != ".geojson"


def _files_under(root: Path, ours: Collection[Path], listing: Listing) -> list[Path]:
    """Return the files level by level, or only the top ones if the subfolders hold too many."""
    skipped = {os.path.realpath(folder) for folder in ours}
    files: list[Path] = []
    top_folders: list[Path] = []
    waiting, seen = deque([root]), 0
    while waiting:
        folder = waiting.popleft()
        try:
            with os.scandir(folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError:
            if folder == root:
                raise
            listing.passed_over["Check its permissions"].append(folder)
            continue
        if folder != root and (seen := seen + len(entries)) > MAX_FILES:
            advice = f"They hold over the limit of {MAX_FILES:,} files. {_NAME_IT}"
            listing.passed_over[advice] = top_folders
            return [path for path in files if path.parent == root]
        for entry in entries:
            if entry.name.startswith(NOT_DATA) or entry.name.endswith(".metadata.json"):
                continue
            if entry.is_file():
                files.append(folder / entry.name)
            elif entry.is_dir() and entry.name.lower() not in _OTHERS_FOLDERS:
                if entry.is_symlink():  # It could lead in a circle.
                    listing.passed_over[_NAME_IT].append(folder / entry.name)
                elif os.path.realpath(entry) not in skipped:
                    waiting.append(folder / entry.name)
        if folder == root:
            top_folders = list(waiting)
    return files
