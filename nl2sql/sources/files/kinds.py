"""Tell what kind of file something is: by its first bytes where they say, else by its name."""

import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from pathlib import Path, PurePath
from typing import Literal

from nl2sql.sources.dialects import DatabaseFile, Dialect, dialects

FileKind = Literal["database", "parquet", "workbook", "json", "delimited", "archive"]

_ENDINGS: dict[FileKind, tuple[str, ...]] = {
    "parquet": (".parquet", ".pq"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "json": (".json", ".jsonl", ".ndjson", ".geojson"),
    "delimited": (".csv", ".tsv", ".tab", ".psv"),
    "archive": (".zip",),
}
_SIGNATURES: dict[bytes, FileKind] = {
    b"PAR1\x15": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
}
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")
_BEFORE_TEXT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"
_SNIFFED_BYTES = 8192

MAX_FILES = 50_000  # in a zip file, or under a folder
# The library raises these for an archive that is damaged, locked or packed in a rare way.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
GZIP_ERRORS = (gzip.BadGzipFile, zlib.error, EOFError)
HOW_TO_LOAD_DUMP = (
    "Load it into a database and open that: with `sqlite3 new.db < FILE` if SQLite wrote it, "
    "and otherwise into your server with `psql -f FILE`, `pg_restore FILE` or `mysql < FILE`"
)


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    """Open a file for its bytes, unzipping it if it is gzipped."""
    return gzip.GzipFile(path) if is_gzipped(path) else path.open("rb")


def _without_gzip(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def stem(path: PurePath) -> str:
    """Return a file's name without its ending, or without both in `sales.csv.gz`."""
    return _without_gzip(path).stem


def kind_by_name(path: PurePath) -> FileKind | None:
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
    named = kind_by_name(path)
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            is_zip = start.startswith(b"PK") and named != "workbook"
            return "archive" if is_zip and not _holds_workbook(path) else kind
    if named == "database":
        return None
    is_text = start.startswith(_BYTE_ORDER_MARKS) or (start and b"\0" not in start)
    if named == "workbook" and is_text and not is_markup(path):
        is_table = path.suffix.lower() == ".xls" or looks_delimited(path)
        return "delimited" if is_table else named  # as many shops write their "Excel" export
    if named or not may_be_text(path):
        return named
    with open_bytes(path) as text:
        first = text.read(256).lstrip(_BEFORE_TEXT)
    return "json" if first[:1] in (b"{", b"[") else "delimited"


def is_markup(path: Path) -> bool:
    """Tell whether a file is HTML or XML."""
    return _first_bytes(path).lstrip(_BEFORE_TEXT).startswith((b"<", b"MIME-Version"))


def is_dump(path: Path) -> bool:
    """Tell whether a file is named like a script that makes a database."""
    return _without_gzip(path).suffix.lower() in (".sql", ".dump", ".pgdump")


def looks_delimited(path: Path) -> bool:
    """Tell whether most of a text's first lines have equally many fields, unlike those of prose."""
    try:
        with open_bytes(path) as stream:
            start = stream.read(_SNIFFED_BYTES)
    except (OSError, *GZIP_ERRORS):
        return False
    lines = re.sub(rb'"[^"]*"', b"x", start.replace(b"\0", b"")).splitlines()
    lines = [
        line for line in (lines[:-1] if len(start) == _SNIFFED_BYTES else lines) if line.strip()
    ]
    for mark in (b"\t", b";", b"|", b","):
        split = [line for line in lines if mark in line.lstrip() and not line.endswith(b".")]
        counts = Counter(line.rstrip(mark).count(mark) for line in split)
        if any(count > max(1, len(lines) / 2) for count in counts.values()):
            return True
        if len(split) == len(lines) > 0 and b" " not in lines[0]:  # Its last fields may be empty.
            return True
    return False


def _holds_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
    except ZIP_ERRORS:
        return False


def _database_files() -> list[tuple[Dialect, DatabaseFile]]:
    return [(each, each.opens) for each in dialects() if isinstance(each.opens, DatabaseFile)]


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)
