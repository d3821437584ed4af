"""The user's notes on their data, which the model reads after the schema."""

from pathlib import Path

from nl2sql.errors import UsageError
from nl2sql.text_encoding import decoded


def read_notes(path: Path) -> str:
    try:
        text = decoded(path.expanduser().read_bytes())
    except OSError as error:
        raise UsageError(
            f"The notes file {path} cannot be read ({error.strerror}). Check the path."
        ) from None
    if text is None:
        raise UsageError(f"The notes file {path} is not text. Save it as plain text in UTF-8.")
    return "\n".join(str(text).strip().splitlines())
