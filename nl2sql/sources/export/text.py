"""Export as CSV, JSON or Markdown."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from nl2sql.sources.rows.formats import csv_line, table_head, table_row
from nl2sql.sources.rows.result import plain

Batch = tuple[list[str], Sequence[Sequence[Any]]]


def write_csv(batches: Iterable[Batch], path: Path) -> None:
    # Without the byte-order mark, Excel reads UTF-8 as its local code page.
    _write_lines(batches, path, csv_line, csv_line, "utf-8-sig")


def write_markdown(batches: Iterable[Batch], path: Path) -> None:
    _write_lines(batches, path, table_head, table_row, "utf-8")


def _write_lines(
    batches: Iterable[Batch],
    path: Path,
    head: Callable[[list[str]], str],
    line: Callable[[list[Any]], str],
    encoding: str,
) -> None:
    with path.open("w", encoding=encoding, newline="") as file:
        for number, (columns, rows) in enumerate(batches):
            if number == 0:
                file.write(head(columns))
            file.writelines(line(plain(tuple(row))) for row in rows)


def write_json(batches: Iterable[Batch], path: Path) -> None:
    separator = ""
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        for columns, rows in batches:
            names = distinct_keys(columns)
            for row in rows:
                record = dict(zip(names, map(plain, row), strict=True))
                file.write(f"{separator}\n{json.dumps(record, ensure_ascii=False)}")
                separator = ","
        file.write("\n]\n")


def distinct_keys(columns: list[str]) -> list[str]:
    """Rename a second column `a` to `a_1`, for the formats that find a column by its name."""
    names: list[str] = []
    for column in columns:
        name, number = column, 0
        while name in names or (number and name in columns):
            number += 1
            name = f"{column}_{number}"
        names.append(name)
    return names
