"""The one call that tells how a user's text file is encoded."""

from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from nl2sql.errors import UsageError

_MAX_BYTES = 5_000_000

# Offered every code page, the library takes 'Zürich' for Urdu.
ENCODINGS = {"utf_8": "UTF-8", "utf_32": "UTF-32", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def decoded(data: bytes) -> CharsetMatch | None:
    # With no chunk to judge by its looks, the library never passes over valid UTF-8.
    return from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=list(ENCODINGS), preemptive_behaviour=False
    ).best()


def read_text(path: Path, what: str) -> str:
    """A file that the user wrote, with plain line ends."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UsageError(f"The {what} {path} is over {_MAX_BYTES // 10**6} MB. Shorten it.")
        text = decoded(path.read_bytes())
    except OSError as error:
        raise UsageError(
            f"The {what} {path} cannot be read ({error.strerror}). Check the path."
        ) from None
    if text is None or str(text).count("\0") > 1:  # One may be a stray; binary files have many.
        raise UsageError(f"The {what} {path} is not text. Save it as plain text in UTF-8.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n").rstrip()
