"""Rows as CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Iterable
from typing import Any

from nl2sql.sources.rows.result import as_text

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|-Infinity")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def csv_line(values: Iterable[Any]) -> str:
    """NULL is an empty field and '' is a quoted one, so that the two stay apart."""
    return ",".join(map(_field, values)) + "\n"


def _field(value: Any) -> str:
    if value is None:
        return ""
    text = as_text(value)
    if _FORMULA_START.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if not text or _NEEDS_QUOTES.search(text) else text
