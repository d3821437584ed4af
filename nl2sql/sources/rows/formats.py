"""Write rows as CSV or Markdown, in which no value can act as a formula or as markup."""

import re
from collections.abc import Iterable
from typing import Any

from nl2sql.printable import printable
from nl2sql.sources.rows.result import as_text

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|-Infinity")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#!]")


def csv_line(values: Iterable[Any]) -> str:
    """Write one line of CSV. NULL is an empty field and '' a quoted one, so the two stay apart."""
    return ",".join(map(_field, values)) + "\n"


def _field(value: Any) -> str:
    if value is None:
        return ""
    text = as_text(value)
    if _FORMULA_START.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if not text or _NEEDS_QUOTES.search(text) else text


def escaped(text: str) -> str:
    """Escape text so that Markdown shows it as it is, even in a table's cell."""
    return _MARKUP.sub(r"\\\g<0>", printable(text)).replace("\n", "<br>")


def fenced(text: str, language: str = "") -> str:
    """Put text in a Markdown code block, with a fence that the text cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def table_head(columns: list[str]) -> str:
    """Write the two lines that open a Markdown table."""
    return table_row(columns) + "|" + " --- |" * len(columns) + "\n"


def table_row(values: Iterable[Any]) -> str:
    """Write one row of a Markdown table."""
    cells = ("*NULL*" if value is None else escaped(as_text(value)) for value in values)
    return f"| {' | '.join(cells)} |\n"
