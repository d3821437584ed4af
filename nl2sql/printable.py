"""Prepare text for display, so that it cannot act on the terminal that shows it."""

import re

# These are the C0 and C1 controls (except tab and newline), direction overrides and surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, keeping the line breaks."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def valid_text(text: str) -> str:
    """Replace the lone surrogates that stand for bytes in another encoding, as in a file's name."""
    return text.encode(errors="replace").decode()


def one_line(text: str, width: int | None = None) -> str:
    """Return printable text on a single line, cut to `width` characters with an ellipsis."""
    if width is not None:
        text = text[: width + 1]
    line = printable(text).replace("\n", "\\n").replace("\t", "\\t")
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, as in '1 row' or '1,200 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
