"""Text and rows as Markdown that shows them as they are."""

import re
from collections.abc import Iterable
from typing import Any

from nl2sql.printable import printable
from nl2sql.sources.rows.result import as_text

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#!]")


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text)).replace("\n", "<br>")


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def table_head(columns: list[str]) -> str:
    return table_row(columns) + "|" + " --- |" * len(columns) + "\n"


def table_row(values: Iterable[Any]) -> str:
    cells = ("*NULL*" if value is None else escaped(as_text(value)) for value in values)
    return f"| {' | '.join(cells)} |\n"
