"""Check a source's name. This imports no engine, so the app can do it before its first frame."""

import glob
import os
from pathlib import Path

from nl2sql.errors import SourceError

KINDS = (
    "a DuckDB or SQLite database, a CSV, Excel, JSON or Parquet file, "
    "or a folder or glob of such files"
)
STANDARD_INPUT = "-"


def check_named(name: str) -> Path:
    """The file or folder that it names, or itself where it is a glob that matches something."""
    if name == STANDARD_INPUT:
        raise SourceError(
            "The app needs standard input for its keys. "
            "Save the data to a file, or use `-s -` with `nl2sql ask` or `nl2sql sql`."
        )
    if "://" in name:
        # Only the scheme is repeated, since the rest may hold a password.
        raise SourceError(f"{name.partition('://')[0]}:// sources cannot be opened. Name {KINDS}.")
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on an unknown ~user)
    if not os.path.exists(path) and not matching(path):  # noqa: PTH110 (and on a name too long)
        raise SourceError(f"The source '{name}' does not exist. Check the path, and name {KINDS}.")
    return Path(path)


def matching(pattern: str) -> list[Path]:
    """A glob's matches. The folders that it starts with are taken as named, brackets and all."""
    if "\0" in pattern:
        return []
    parents = (parent for parent in Path(pattern).parents if os.path.isdir(parent))  # noqa: PTH112
    if (root := next(parents, None)) is None:
        return []
    rest = str(Path(pattern).relative_to(root))
    return sorted(root / found for found in glob.glob(rest, root_dir=root, recursive=True))  # noqa: PTH207
