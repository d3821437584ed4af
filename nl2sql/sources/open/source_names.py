"""Check a source's name. This imports no engine, so the app can do it before its first frame."""

import glob
import os
import re
from pathlib import Path

from nl2sql.errors import SourceError
from nl2sql.settings import Settings
from nl2sql.sources.dialects import listed_file_engines
from nl2sql.sources.servers.names import address_of

KINDS = (
    f"a {listed_file_engines()} database, a CSV, Excel, JSON or Parquet file, "
    "a folder or glob of such files, or a server's URL"
)
STANDARD_INPUT = "-"


def check_source(name: str, settings: Settings) -> None:
    if address_of(name, settings) is None:
        check_named(name)


def check_named(name: str) -> Path:
    """The file or folder that it names, or itself where it is a glob that matches something."""
    if name == STANDARD_INPUT:
        raise SourceError(
            "The app needs standard input for its keys. "
            "Save the data to a file, or use `-s -` with `nl2sql ask` or `nl2sql sql`."
        )
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on an unknown ~user)
    if not os.path.exists(path) and not matching(path):  # noqa: PTH110 (and on a name too long)
        if re.search(r":.*@|password *=", name, re.I):  # It is not repeated, for its password.
            raise SourceError("Name a server by a URL: postgresql://USER:PASSWORD@HOST/DATABASE.")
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
