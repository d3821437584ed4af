"""JSON and JSON Lines: a row a record, with nested values kept as lists and structs."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from nl2sql.sources.files.decoding import TextFile
from nl2sql.sources.files.grid import NESTED, Cells, Grid, Parts, cell_text, distinct_names
from nl2sql.sources.files.header import Row
from nl2sql.sources.files.job import Job, shown
from nl2sql.sources.files.layout import Layout, NoRows
from nl2sql.sources.files.limits import MAX_JSON_DEPTH, MAX_JSON_DOCUMENT_MB, check_columns

_LONGEST = MAX_JSON_DOCUMENT_MB << 20
_TOO_DEEP = (f"it is nested beyond the limit of {MAX_JSON_DEPTH} levels", "Flatten it")


def read_json(job: Job) -> Parts:
    text = TextFile(job)
    first = list(islice((line for line in text.lines(_LONGEST) if line.strip()), 2))
    if not first:
        raise NoRows
    is_named_lines = bool({".jsonl", ".ndjson"} & set(map(str.lower, job.path.suffixes)))
    if _is_whole(first[0]) and (len(first) > 1 or is_named_lines):
        numbered = enumerate(text.lines(_LONGEST), 1)
        records = (_parse(job, line, number) for number, line in numbered if line.strip())
        return {"": partial(_grid, text, records, "JSON Lines", [])}
    return _tables(text, _parse(job, _document(job, text), 1))


def _is_whole(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _document(job: Job, text: TextFile) -> str:
    size = job.path.stat().st_size
    lines, length = [], 0
    for line in text.lines(_LONGEST):
        lines.append(line)
        if max(size, length := length + len(line)) > _LONGEST:
            cause = f"it is over the limit of {MAX_JSON_DOCUMENT_MB} MB for one JSON document"
            raise job.refusal(cause, "Save it as JSON Lines, which may be of any size")
    return "".join(lines)


class _RepeatedKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):  # The last would win, and the others be lost.
        keys = [key for key, _ in pairs]
        raise _RepeatedKey(next(key for key, own in zip(keys, [*found, None]) if key != own))  # noqa: B905
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _parse(job: Job, text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text.rstrip())
    except json.JSONDecodeError as error:
        near = shown(text[error.pos : error.pos + 20].strip())
        cause = f"line {line + error.lineno - 1} is not JSON ({error.msg}, at {near})"
        raise job.refusal(cause, "Correct it there") from None
    except _RepeatedKey as error:
        cause = f"an object has the key {shown(str(error))} twice"
        raise job.refusal(cause, "Rename or remove one of the two") from None
    except ValueError:
        raise job.refusal("a number has thousands of digits", "Put it in quotes") from None
    except RecursionError:
        raise job.refusal(*_TOO_DEEP) from None


def _tables(text: TextFile, document: Any) -> Parts:
    def table(records: Iterable[Any], shape: str, notices: Iterable[str] = ()) -> Any:
        return partial(_grid, text, records, f"JSON, {shape}", list(notices))

    if _all_are(list, document):
        return {"": partial(_rows_grid, document)}
    if not isinstance(document, dict):
        return {"": table(document if isinstance(document, list) else [document], "a list")}
    values = list(document.values())
    if lists := {key: value for key, value in document.items() if _all_are(dict, value)}:
        others = [shown(key) for key in document if key not in lists]
        left = [f"only its lists of records are read, not {', '.join(others[:5])}."] * bool(others)
        return {key: table(rows, f"the list '{key}'", left) for key, rows in lists.items()}
    if _all_are(dict, values):
        if all(list(value) == list(map(str, range(len(value) or 1))) for value in values):
            return _tables(text, {key: list(value.values()) for key, value in document.items()})
        key = "key" if any("name" in value for value in values) else "name"
        [key] = distinct_names([key], taken={name for value in values for name in value})
        records = ({key: name, **value} for name, value in document.items())
        return {"": table(records, f"an object whose keys are the column '{key}'")}
    if _all_are(list, values) and len(set(map(len, values))) == 1:
        rows = zip(*values, strict=True)
        return {"": table((dict(zip(document, row, strict=True)) for row in rows), "by column")}
    return {"": table([document], "one record")}


def _all_are(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _rows_grid(lists: list[list[Any]], job: Job) -> Grid:
    rows = ([_cell(job, value) or "" for value in row] for row in lists)
    numbered = (Row(number, cells) for number, cells in enumerate(rows, 1))
    return Layout(job, numbered, ["JSON, a list of rows"]).grid


def _grid(text: TextFile, records: Iterable[Any], shape: str, notices: list[str], job: Job) -> Grid:
    def rows() -> Iterator[Cells]:
        places: dict[str, int] = {}
        flat: set[int] = set()
        for record in records:
            cells: list[str | None] = [None] * len(places)
            for key, value in record.items() if isinstance(record, dict) else [("value", record)]:
                if (place := places.setdefault(key, len(places))) == len(cells):
                    check_columns(job, len(places))
                    grid.headers.append(key)
                    cells.append(None)
                if isinstance(value, dict | list):
                    grid.types[place] = NESTED
                elif value is not None:
                    flat.add(place)
                cells[place] = _cell(job, value)
            yield cells
        for place in flat & grid.types.keys():  # nested in some rows only
            del grid.types[place]

    grid = Grid([], rows(), [shape, *text.facts], [*notices, *text.notices])
    return grid


def _cell(job: Job, value: Any) -> str | None:
    if not isinstance(value, dict | list):
        return cell_text(value)
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        inner = (v for each in level for v in (each.values() if isinstance(each, dict) else each))
        if not (level := [v for v in inner if isinstance(v, dict | list)]):
            return json.dumps(value, ensure_ascii=False)
    raise job.refusal(*_TOO_DEEP)
