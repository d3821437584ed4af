"""A table that DuckDB reaches through a view: of a data file, or of one database among several."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from nl2sql.sources.schema import Table


@dataclass(frozen=True)
class Mount:
    table: Table
    select: str
    origin: Path  # the user's file
    attached: tuple[Path, ...] = ()  # the DuckDB files that `select` reads,
    reads: tuple[str, ...] = ()  # and the other paths


def alias(database: Path) -> str:
    """The name under which a DuckDB file is attached."""
    return "file_" + hashlib.sha256(os.fsencode(database)).hexdigest()[:12]
