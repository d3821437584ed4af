"""Keep each converted file until its original changes.

An entry is a folder that is built aside and then renamed, so no instance sees half of one.
"""

import hashlib
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nl2sql.folders import make_private
from nl2sql.sources.files.data_file import OPTIONS, DataFile, FileContents
from nl2sql.sources.source import file_state
from nl2sql.storage import DRAFT_PREFIX, atomic_write
from nl2sql.version import __version__

CACHE_VERSION = 4  # Raise it when an entry's layout, or what is read from any file, changes.
_UNUSED_SECONDS = 30 * 24 * 3600
_ABANDONED_SECONDS = 24 * 3600
_ATTEMPTS = 3
_DATABASE, _CONTENTS = "tables.duckdb", "contents.json"


def cached(
    file: DataFile, root: Path, build: Callable[[Path], FileContents]
) -> tuple[Path, FileContents]:
    """Return the DuckDB copy of a file as it is now, and its contents.

    `build` is called to write the copy, unless the cache has it.
    """
    folder = make_private(root / "files")
    options = [getattr(file.settings, name) for name in OPTIONS]
    slot = _digest(str(file.path), options)
    for _ in range(_ATTEMPTS):
        state = file_state(file.path)
        version = _digest(__version__, state, sorted(file.answers.items()))
        entry = folder / f"{slot}-v{CACHE_VERSION}-{version}"
        if contents := _stored(entry):
            return entry / _DATABASE, contents.relabelled(file.label)
        with tempfile.TemporaryDirectory(dir=folder, prefix=DRAFT_PREFIX) as scratch:
            contents = build(Path(scratch) / _DATABASE)
            if contents.failures and not contents.tables:
                return entry / _DATABASE, contents  # Not cached: the cause, a lock say, may pass.
            if file_state(file.path) == state:
                _publish(Path(scratch) / _DATABASE, entry, contents)
                _remove_stale(folder, slot, keep=entry)
                return entry / _DATABASE, contents
    raise file.refusal("it keeps changing", "Let the program that writes it finish, or open a copy")


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _stored(entry: Path) -> FileContents | None:
    if not entry.exists():
        return None
    with suppress(OSError, ValueError):
        contents = FileContents.model_validate_json((entry / _CONTENTS).read_bytes())
        if (entry / _DATABASE).stat().st_size:
            entry.touch()
            return contents
    shutil.rmtree(entry, ignore_errors=True)
    return None


def _publish(database: Path, entry: Path, contents: FileContents) -> None:
    try:
        with atomic_write(entry) as draft:
            database.rename(make_private(draft) / _DATABASE)
            (draft / _CONTENTS).write_text(contents.model_dump_json(), encoding="utf-8")
    except OSError:
        if not entry.exists():  # Otherwise another instance was first, with the same.
            raise


def _remove_stale(folder: Path, slot: str, keep: Path) -> None:
    """Remove older copies of this file, copies unused for long, and what a crash left."""
    for entry in folder.iterdir():
        with suppress(OSError):
            life = _ABANDONED_SECONDS if entry.name.startswith(DRAFT_PREFIX) else _UNUSED_SECONDS
            is_old = time.time() - entry.stat().st_mtime > life
            if entry != keep and (is_old or entry.name.startswith(slot)):
                shutil.rmtree(entry)
