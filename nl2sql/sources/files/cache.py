"""Keep what is made from the user's files until they change, or until it is damaged.

An entry is a folder that is built aside and then renamed, so no instance sees half of one.
"""

import hashlib
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from nl2sql.folders import make_private
from nl2sql.sources.files.data_file import OPTIONS, DataFile, FileContents
from nl2sql.sources.source import file_state
from nl2sql.storage import DRAFT_PREFIX
from nl2sql.version import __version__

CACHE_VERSION = 5  # Raise it when an entry's layout, or what is read from any file, changes.
_UNUSED_SECONDS = 30 * 24 * 3600
_ABANDONED_SECONDS = 24 * 3600
_ATTEMPTS = 3
_SUMMED_BYTES = 32 << 20
_RECORD = "contents.json"


class _Record(BaseModel):
    contents: list[FileContents]
    seals: dict[str, tuple[int, int]]  # by the path of each file in the entry


def cached(
    files: Sequence[DataFile],
    root: Path,
    build: Callable[[Path], list[FileContents]],
    purpose: str = "",
) -> tuple[Path, list[FileContents]]:
    """Return the folder of what is made from the files as they are now, and their contents.

    Unless the cache has it, `build` is given a folder to fill, and returns each file's contents.
    Entries for the same first file and `purpose` replace each other.
    """
    folder, first = make_private(root / "files"), files[0]
    slot = _digest(str(first.origin), purpose, [getattr(first.settings, name) for name in OPTIONS])
    known = [(file.relative if files[1:] else "", sorted(file.answers.items())) for file in files]
    for _ in range(_ATTEMPTS):
        states = [file_state(file.path) for file in files]
        entry = folder / f"{slot}-v{CACHE_VERSION}-{_digest(__version__, states, known)}"
        if (stored := _stored(entry)) is not None:
            return entry, [each.relabelled(f.label) for each, f in zip(stored, files, strict=True)]
        with tempfile.TemporaryDirectory(dir=folder, prefix=DRAFT_PREFIX) as scratch:
            draft = make_private(Path(scratch, "draft"))
            contents = build(draft)
            if all(each.failures and not each.tables for each in contents):
                return entry, contents  # It is not kept, since the cause, a lock say, may pass.
            changed = [f for f, old in zip(files, states, strict=True) if file_state(f.path) != old]
            if not changed:
                _publish(draft, entry, contents)
                _remove_stale(folder, slot, keep=entry)
                return entry, contents
    advice = "Let the program that writes it finish, or open a copy"
    raise changed[0].refusal("it keeps changing", advice)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _seal(path: Path) -> tuple[int, int]:
    """Return a file's size with its checksum, or with its time if it would take long to read."""
    state = path.stat()
    is_small = state.st_size <= _SUMMED_BYTES
    return state.st_size, zlib.crc32(path.read_bytes()) if is_small else state.st_mtime_ns


def _stored(entry: Path) -> list[FileContents] | None:
    """Return the contents of an entry, or remove it if any of it is damaged."""
    if not entry.exists():
        return None
    with suppress(OSError, ValueError):
        record = _Record.model_validate_json((entry / _RECORD).read_bytes())
        if all(_seal(entry / name) == seal for name, seal in record.seals.items()):
            entry.touch()
            return record.contents
    shutil.rmtree(entry, ignore_errors=True)
    return None


def _publish(draft: Path, entry: Path, contents: list[FileContents]) -> None:
    seals = {
        str(path.relative_to(draft)): _seal(path) for path in draft.rglob("*") if path.is_file()
    }
    record = _Record(contents=contents, seals=seals)
    (draft / _RECORD).write_text(record.model_dump_json(), encoding="utf-8")
    try:
        draft.rename(entry)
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
