"""A data file as DuckDB sees it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FileTable:
    name: str
    path: Path
    select: str  # the query that reads it
    reads: tuple[str, ...]  # the paths that the query needs to be allowed
    read_as: str
