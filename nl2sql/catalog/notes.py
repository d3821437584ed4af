"""The user's notes on their data, which the model reads after the schema."""

from pathlib import Path

from charset_normalizer import from_bytes

from nl2sql.errors import UsageError


def read_notes(path: Path) -> str:
    try:
        text = from_bytes(path.expanduser().read_bytes()).best()
    except OSError as error:
        raise UsageError(
            f"The notes file {path} cannot be read ({error.strerror}). Check the path."
        ) from None
    if text is None:
        raise UsageError(f"The notes file {path} is not text. Save it as Markdown or plain text.")
    return "\n".join(str(text).strip().splitlines())
