"""Read a question file, or a file of recorded SQL. A malformed one is refused with its line."""

import csv
import io
import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from nl2sql.catalog.words import fold
from nl2sql.errors import UsageError
from nl2sql.storage import read_text

MAX_FILE_MB = 100
_HEADER_WITHIN = 20  # lines

Entry = dict[str, Any]


class _Line(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    id: str | int


class Question(_Line):
    """This is one line of a question file."""

    question: str
    db: str | int | None = None
    gold_sql: str | None = None
    gold_alternatives: list[str] | None = None
    evidence: str | None = None  # a hint that goes with the question
    conversation: str | int | None = None  # Questions that share one follow each other.

    @property
    def text(self) -> str:
        return f"{self.question}\nHint: {self.evidence}" if self.evidence else self.question


class _Recorded(_Line):
    sql: str | None


L = TypeVar("L", bound=_Line)


def read_questions(path: Path) -> list[Question]:
    """Return a file's questions. One with no id is given its place in the file."""
    entries = enumerate(_entries(path, "question"), 1)
    numbered = [(line, entry | {"id": entry.get("id", place)}) for place, (line, entry) in entries]
    return _validated(path, numbered, Question)


def read_recorded(path: Path) -> dict[str, str]:
    """Return the recorded SQL for each question's id."""
    return {str(r.id): r.sql or "" for r in _validated(path, [*_entries(path, "sql")], _Recorded)}


def sample_of(questions: Sequence[Question], size: int) -> list[Question]:
    """Return a sample that is the same every time, and is a part of any larger one.

    A conversation counts as one question, and is taken whole.
    """
    units = [(q.conversation, q.id if q.conversation is None else None) for q in questions]
    draws = random.Random(0)
    chosen = set(sorted(dict.fromkeys(units), key=lambda _: draws.random())[:size])
    return [question for question, unit in zip(questions, units, strict=True) if unit in chosen]


def _validated(path: Path, entries: list[tuple[int, Entry]], shape: type[L]) -> list[L]:
    found: dict[str, L] = {}
    for line, entry in entries:
        try:
            item = shape.model_validate(entry)
        except ValidationError as error:
            problem = error.errors()[0]
            raise _malformed(path, line, f"`{problem['loc'][0]}`: {problem['msg']}") from None
        if found.setdefault(str(item.id), item) is not item:
            raise _malformed(path, line, f"the id '{item.id}' is used twice")
    if not found:
        raise UsageError(f"{path} has no entries. Add one a line.")
    return list(found.values())


def _entries(path: Path, needed: str) -> Iterator[tuple[int, Entry]]:
    advice = "Save it as JSON Lines or CSV, in UTF-8"
    written = read_text(path, str(path), MAX_FILE_MB, if_too_large="Split it", if_not_text=advice)
    lines = list(io.StringIO(written, newline=None))
    is_json = path.suffix.lower() in (".jsonl", ".json") or written.lstrip()[:1] in "{["
    return _json_entries(path, lines) if is_json else _csv_entries(path, lines, needed)


def _json_entries(path: Path, lines: list[str]) -> Iterator[tuple[int, Entry]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            entry = None
        if not isinstance(entry, dict):
            raise _malformed(path, number, "it is not one whole JSON object")
        yield number, {_field(name): value for name, value in entry.items()}


def _csv_entries(path: Path, lines: list[str], needed: str) -> Iterator[tuple[int, Entry]]:
    headers = (
        (len(cells), -index, delimiter)
        for index, line in enumerate(lines[:_HEADER_WITHIN])
        for delimiter in ",;\t|"
        if needed in (cells := [_field(cell) for cell in line.split(delimiter)])
    )
    if (header := max(headers, default=None)) is None:
        raise _malformed(path, 1, f"there is no header with a `{needed}` column")
    skipped = -header[1]
    rows = csv.reader(lines[skipped:], delimiter=header[2], strict=True, skipinitialspace=True)
    line = skipped + 1
    try:
        names = [_field(name) for name in next(rows)]
        line = skipped + rows.line_num + 1
        for row in rows:
            if any(cell.strip() for cell in row[len(names) :]):
                raise _malformed(path, line, "it has more fields than the header; quote its text")
            if entry := {n: cell for n, cell in zip(names, row, strict=False) if cell.strip()}:
                yield line, {needed: ""} | entry
            line = skipped + rows.line_num + 1
    except csv.Error as error:
        raise _malformed(path, line, f"its quotes are not right ({error})") from None


def _field(name: str) -> str:
    return fold(name).replace(" ", "_")


def _malformed(path: Path, line: int, cause: str) -> UsageError:
    return UsageError(f"{path}, line {line:,}: {cause}. Correct that line.")
