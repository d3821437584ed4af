"""Tell what kind of file something is: by its first bytes where they say, else by its name."""

import gzip
import io
import re
from pathlib import Path
from typing import Literal

from nl2sql.sources.dialects import DatabaseFile, Dialect, dialects

FileKind = Literal["database", "parquet", "workbook", "json", "delimited"]

_ENDINGS: dict[FileKind, tuple[str, ...]] = {
    "parquet": (".parquet", ".pq"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "json": (".json", ".jsonl", ".ndjson"),
    "delimited": (".csv", ".tsv", ".tab", ".psv"),
}
_SIGNATURES: dict[bytes, FileKind] = {
    b"PAR1\x15": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
}


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    """Open a file for its bytes, unzipping it if it is gzipped."""
    return gzip.GzipFile(path) if is_gzipped(path) else path.open("rb")


def _without_gzip(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def stem(path: Path) -> str:
    """Return a file's name without its ending, or without both in `sales.csv.gz`."""
    return _without_gzip(path).stem


def kind_by_name(path: Path) -> FileKind | None:
    ending = _without_gzip(path).suffix.lower()
    if any(ending in files.endings for _, files in _database_files()):
        return "database"
    return next((kind for kind, endings in _ENDINGS.items() if ending in endings), None)


def may_be_text(path: Path) -> bool:
    """Tell whether a file has no ending, or one such as .txt that does not give its format."""
    return _without_gzip(path).suffix.lower() in ("", ".txt", ".dat")


def engine_of_file(path: Path) -> Dialect | None:
    """Return the record of the engine whose database the file is, going by its first bytes."""
    start = _first_bytes(path)
    return next((d for d, files in _database_files() if re.match(files.signature, start)), None)


def kind_of_file(path: Path) -> FileKind | None:
    """Return a file's kind by its first bytes or else its name, or None if it is not data."""
    if engine_of_file(path):
        return "database"
    start = _first_bytes(path)
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    named = kind_by_name(path)
    if named == "database":
        return None
    if path.suffix.lower() == ".xls" and b"\t" in start and b"<" not in start:
        return "delimited"  # as many shop systems write their "Excel" export
    if named or not may_be_text(path):
        return named
    with open_bytes(path) as text:
        first = text.read(256).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
    return "json" if first[:1] in (b"{", b"[") else "delimited"


def _database_files() -> list[tuple[Dialect, DatabaseFile]]:
    return [(each, each.opens) for each in dialects() if isinstance(each.opens, DatabaseFile)]


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)
