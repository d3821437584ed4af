"""Write a file so that nobody sees half of it, lock one, and read the text that users write."""

import os
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nl2sql.errors import UsageError
from nl2sql.folders import make_private

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch
    from filelock import BaseFileLock

DRAFT_PREFIX = ".nl2sql-"
OWNER_ONLY = 0o600

# Only these encodings are detected, since the library takes 'Zürich' for Urdu when it is offered
# every code page. Each maps to the name that users know.
ENCODINGS = {"utf_8": "UTF-8", "utf_32": "UTF-32", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


@contextmanager
def atomic_write(path: Path, mode: int | None = None, durable: bool = False) -> Iterator[Path]:
    """Yield a path to write at, and move what is there to `path` once the block ends well.

    A reader sees the old file or the new one. Without a `mode`, the umask gives the permissions.
    A `durable` file is on the disk before it is moved, so a power cut cannot leave it empty.
    A symbolic link at `path` is replaced: to write through it, pass `path.resolve()`.
    """
    # The folder is its owner's alone, so the draft is private before it has its mode.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=DRAFT_PREFIX) as folder:
        draft = Path(folder, "draft")
        yield draft
        if durable:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(path)


def write_text(path: Path, text: str, mode: int | None = None, durable: bool = False) -> None:
    """Replace a file with `text` in UTF-8, by way of `atomic_write`."""
    with atomic_write(path, mode, durable) as draft:
        draft.write_text(text, encoding="utf-8")


def file_lock(path: Path) -> "BaseFileLock":
    """Return a lock between processes, which any thread may release."""
    from filelock import FileLock  # It is slow to import.

    make_private(path.parent)
    return FileLock(path, thread_local=False)


def decode(data: bytes) -> "CharsetMatch | None":
    """Return the text in `data` with its encoding, or None if none of `ENCODINGS` fits."""
    import charset_normalizer  # It is slow to import.

    # With no chunk to judge by its looks, the library never passes over valid UTF-8.
    return charset_normalizer.from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=list(ENCODINGS), preemptive_behaviour=False
    ).best()


def read_text(
    path: Path,
    label: str,
    max_mb: int = 5,
    if_too_large: str = "Shorten it",
    if_not_text: str = "Save it as plain text in UTF-8",
) -> str:
    """Return the text of a user's file, with a line feed for each line end.

    A UsageError starts with `label`, which names the file, and ends with the advice that fits.
    """
    try:
        if path.stat().st_size > max_mb * 10**6:
            raise UsageError(f"{label} is over {max_mb} MB. {if_too_large}.")
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"{label} cannot be read ({error.strerror}). Check the path.") from None
    text = decode(data)
    if text is None:
        raise UsageError(f"{label} is not text. {if_not_text}.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    """Return the contents of a TOML file, or raise an OSError or a ValueError.

    TOML is UTF-8 by its standard, so start-up can read it without the detection of encodings.
    """
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))
