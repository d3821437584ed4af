"""Read JSON and JSON Lines. Each record is a row, and nested values stay lists and structs."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from nl2sql.sources.files.data_file import (
    MAX_JSON_DEPTH,
    MAX_JSON_DOCUMENT_MB,
    DataFile,
    shown,
)
from nl2sql.sources.files.geojson import feature_records, is_geojson
from nl2sql.sources.files.grid import NESTED, Cells, Grid, Parts, cell_text, distinct_names
from nl2sql.sources.files.header import Row
from nl2sql.sources.files.layout import Layout, NoRows
from nl2sql.sources.files.text_file import LongLine, TextFile

_LONGEST = MAX_JSON_DOCUMENT_MB << 20
_TOO_DEEP = (f"it is nested beyond the limit of {MAX_JSON_DEPTH} levels", "Flatten it")
_TOO_LARGE = (
    f"it is over the limit of {MAX_JSON_DOCUMENT_MB} MB for one JSON document",
    "Save it as JSON Lines, which may be of any size",
)


def read_json(file: DataFile) -> Parts:
    is_named_lines = bool({".jsonl", ".ndjson"} & set(map(str.lower, file.path.suffixes)))
    is_large = file.path.stat().st_size > _LONGEST
    text = TextFile(file) if is_large else TextFile(file, longest=_LONGEST)
    try:
        first = list(islice((line for line in text.lines() if line.strip()), 2))
    except LongLine:
        if is_named_lines:
            raise
        raise file.refusal(*_TOO_LARGE) from None
    if not first:
        raise NoRows
    if (len(first) > 1 or is_named_lines) and _is_complete_json(first[0]):
        numbered = enumerate(text.lines(), 1)
        records = (_parse(file, line, number) for number, line in numbered if line.strip())
        return {"": partial(_grid, text, records, "JSON Lines", [])}
    if is_large:
        raise file.refusal(*_TOO_LARGE)
    return _tables(text, _parse(file, _document(file, text), 1))


def _is_complete_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _document(file: DataFile, text: TextFile) -> str:
    lines, length = [], 0
    for line in text.lines():
        lines.append(line)
        if (length := length + len(line)) > _LONGEST:  # once unzipped
            raise file.refusal(*_TOO_LARGE)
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


def _parse(file: DataFile, text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text.rstrip())
    except json.JSONDecodeError as error:
        near = shown(text[error.pos : error.pos + 20].strip())
        cause = f"line {line + error.lineno - 1} is not JSON ({error.msg}, at {near})"
        raise file.refusal(cause, "Correct it there") from None
    except _RepeatedKey as error:
        cause = f"an object has the key {shown(str(error))} twice"
        raise file.refusal(cause, "Rename or remove one of the two") from None
    except ValueError:
        raise file.refusal("a number has thousands of digits", "Put it in quotes") from None
    except RecursionError:
        raise file.refusal(*_TOO_DEEP) from None


def _tables(text: TextFile, document: Any, left_out: Sequence[str] = ()) -> Parts:
    """Find the tables in a JSON document, by its shape.

    `left_out` names the keys that were passed on the way down to `document`.
    """

    def table(records: Iterable[Any], shape: str, unread: Sequence[str] = left_out) -> Any:
        notice = f"only its records are read, not {', '.join(map(shown, unread[:5]))}."
        return partial(_grid, text, records, f"JSON, {shape}", [notice] if unread else [])

    if paged := _paged_records(document):
        return {"": table(paged[0], "a list inside a list", unread=paged[1])}
    if _all_are(list, document):
        return {"": partial(_rows_grid, document)}
    if not isinstance(document, dict):
        return {"": table(document if isinstance(document, list) else [document], "a list")}
    if is_geojson(document):
        return {"": table(feature_records(document, text.path), "GeoJSON")}
    if document.keys() - {"index"} == {"columns", "data"} and _is_split(document):
        return {"": partial(_rows_grid, [document["columns"], *document["data"]])}
    if lists := {key: value for key, value in document.items() if _all_are(dict, value)}:
        others = [*left_out, *(key for key in document if key not in lists)]
        return {key: table(rows, f"the list '{key}'", others) for key, rows in lists.items()}
    objects = {key: value for key, value in document.items() if isinstance(value, dict)}
    if len(objects) == 1 and _holds_records(inner := next(iter(objects.values()))):
        return _tables(text, inner, [*left_out, *(key for key in document if key not in objects)])
    values = list(document.values())
    if _all_are(dict, values):
        if all(list(value) == list(map(str, range(len(value) or 1))) for value in values):
            by_column = {key: list(value.values()) for key, value in document.items()}
            return _tables(text, by_column, left_out)
        key = "key" if any("name" in value for value in values) else "name"
        [key] = distinct_names([key], taken={name for value in values for name in value})
        records = ({key: name, **value} for name, value in document.items())
        return {"": table(records, f"an object whose keys are the column '{key}'")}
    if _all_are(list, values) and len(set(map(len, values))) == 1:
        rows = zip(*values, strict=True)
        return {"": table((dict(zip(document, row, strict=True)) for row in rows), "by column")}
    return {"": table([document], "one record")}


def _paged_records(document: Any) -> tuple[list[Any], list[str]] | None:
    """Return the records of `[paging, [records]]` or of a list of pages, and the paging's keys."""
    if not isinstance(document, list):
        return None
    pages = [each for each in document if isinstance(each, list)]
    others = [each for each in document if not isinstance(each, list)]
    records = [record for page in pages for record in page]
    if not _all_are(dict, records) or len(others) > len(pages) + 1:
        return None
    said = (key for each in others for key in (each if isinstance(each, dict) else [str(each)]))
    return records, list(dict.fromkeys(said))


def _is_split(document: dict[str, Any]) -> bool:
    """Tell whether the column names are apart from the rows, as pandas can write them."""
    return _all_are(str, document["columns"]) and _all_are(list, document["data"])


def _holds_records(wrapper: dict[str, Any]) -> bool:
    values = list(wrapper.values())
    is_keyed = len(values) > 1 and _all_are(dict, values)
    return is_keyed or any(_all_are(dict, value) for value in values)


def _all_are(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _rows_grid(lists: list[list[Any]], file: DataFile) -> Grid:
    rows = ([_cell(file, value) or "" for value in row] for row in lists)
    numbered = (Row(number, cells) for number, cells in enumerate(rows, 1))
    return Layout(file, numbered, ["JSON, a list of rows"]).grid


def _grid(
    text: TextFile, records: Iterable[Any], shape: str, notices: list[str], file: DataFile
) -> Grid:
    def rows() -> Iterator[Cells]:
        places: dict[str, int] = {}
        flat: set[int] = set()
        for record in records:
            cells: list[str | None] = [None] * len(places)
            fields = record if isinstance(record, dict) else {"value": record}
            for key, value in fields.items():
                if (place := places.setdefault(key, len(places))) == len(cells):
                    file.check_columns(len(places))
                    grid.headers.append(key)
                    cells.append(None)
                if isinstance(value, dict | list):
                    grid.types[place] = NESTED
                elif value is not None:
                    flat.add(place)
                cells[place] = _cell(file, value)
            yield cells
        for place in flat & grid.types.keys():  # nested in some rows only
            del grid.types[place]

    grid = Grid([], rows(), [shape, *text.facts], [*notices, *text.notices])
    return grid


def _cell(file: DataFile, value: Any) -> str | None:
    if not isinstance(value, dict | list):
        return cell_text(value)
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        inner = (v for each in level for v in (each.values() if isinstance(each, dict) else each))
        if not (level := [v for v in inner if isinstance(v, dict | list)]):
            return json.dumps(value, ensure_ascii=False)
    raise file.refusal(*_TOO_DEEP)
