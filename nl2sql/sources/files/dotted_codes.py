"""Tell codes such as the versions 1.1 and 1.10 from numbers, as which they would be the same."""

import re

from duckdb import DuckDBPyConnection

_DOTTED = re.compile(r"\d{1,6}(?:\.\d{1,4})?")
_PADDED = re.compile(r"\d+\.\d+0")
_CODE_NAME = re.compile(
    r"(?<![a-z])(?:ver|version|release|code|id|no|nr|ref|section|chapter|clause|paragraph|verse"
    r"|item|step|question|wbs|icd\d*)$|^(?:version|code)(?![a-z])"
)
_MEASURE_NAME = re.compile(r"price|amount|cost|total|sum|rate|fee|value|weight|score|preis|betrag")
_MOST_CODES = 5_000


def merged_code(
    db: DuckDBPyConnection, rows: str, cell: str, name: str, seen: list[str]
) -> str | None:
    """Return a value such as 1.10 that would lose its meaning as a number, if the column has one.

    Prices that are typed as 4.5 and 4.50 are numbers all the same. So the column must be named like
    a code, or its second parts must count on from 9 to 10, 11 and so on.
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower().rstrip(". ")
    if not all(map(_DOTTED.fullmatch, seen)) or not any(map(_PADDED.fullmatch, seen)):
        return None
    is_named_so = _CODE_NAME.search(words)
    if not is_named_so and (_MEASURE_NAME.search(words) or not _may_count(seen)):
        return None
    found = db.execute(f"SELECT DISTINCT {cell} FROM {rows} LIMIT {_MOST_CODES}").fetchall()
    codes = {value for (value,) in found if value and _DOTTED.fullmatch(value)} | set(seen)
    padded = sorted(filter(_PADDED.fullmatch, codes))
    if is_named_so:
        return padded[0] if len(set(map(len, _second_parts(codes)))) > 1 else None
    seconds = {int(part) for part in _second_parts(codes) if len(part) > 1}
    counts_on = _may_count(list(codes)) and seconds == set(range(10, 10 + len(seconds)))
    return next((code for code in padded if counts_on and code[:-1] in codes), None)


def _may_count(values: list[str]) -> bool:
    parts = _second_parts(set(values))
    return any(len(part) == 1 for part in parts) and not any(re.match(r"0\d", p) for p in parts)


def _second_parts(values: set[str]) -> set[str]:
    return {value.partition(".")[2] for value in values} - {""}
