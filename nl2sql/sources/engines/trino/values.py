"""Read Trino's values. Its client rounds nanoseconds away, and raises on years before 1."""

import re
from base64 import b64decode
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo


def _timestamp(text: str) -> datetime:
    day, time, *zone = text.split()
    if re.search(r"\.\d{6}\d*[1-9]", time):
        raise ValueError("finer than a microsecond")
    if zone and zone[0][0] not in "+-":
        return datetime.fromisoformat(f"{day}T{time}").replace(tzinfo=ZoneInfo(zone[0]))
    return datetime.fromisoformat(f"{day}T{time}{''.join(zone)}")


_READERS: dict[str, Callable[[Any], Any]] = {
    "decimal": Decimal,
    "double": float,
    "real": float,
    "date": date.fromisoformat,
    "timestamp": _timestamp,
    "varbinary": b64decode,
}


def row_reader(columns: Sequence[dict[str, Any]]) -> Callable[[list[Any]], list[Any]]:
    """Return a function that converts a row's values. What Python cannot hold stays as text."""
    types = (re.split(r"\W", column["type"])[0] for column in columns)
    readers = [(index, _READERS[name]) for index, name in enumerate(types) if name in _READERS]

    def read(row: list[Any]) -> list[Any]:
        for index, reader in readers:
            if row[index] is not None:
                with suppress(ValueError, KeyError):
                    row[index] = reader(row[index])
        return row

    return read
