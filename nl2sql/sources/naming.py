"""Check a source's name. This imports no engine, so the app can do it before its first frame."""

import os
from pathlib import Path

from nl2sql.errors import SourceError

KINDS = "a DuckDB or SQLite database, a CSV, Parquet or JSON file, or a folder of such files"


def check_named(name: str) -> Path:
    if "://" in name:
        # Only the scheme is repeated, since the rest may hold a password.
        raise SourceError(f"{name.partition('://')[0]}:// sources cannot be opened. Name {KINDS}.")
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on an unknown ~user)
    if not os.path.exists(path):  # noqa: PTH110 (and on a name too long)
        raise SourceError(f"The source '{name}' does not exist. Check the path, and name {KINDS}.")
    return Path(path)
