"""Fetch PostgreSQL's values without the errors and the silent changes that psycopg makes.

It raises on `infinity` and on years outside 1-9999, gives a month as 30 days, and rounds long
numbers in JSON.
"""

import json
from decimal import Decimal
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.types import datetime as dates
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader

_LIMITED_IN_PYTHON = {
    "date": dates.DateLoader,
    "time": dates.TimeLoader,
    "timetz": dates.TimetzLoader,
    "timestamp": dates.TimestampLoader,
    "timestamptz": dates.TimestamptzLoader,
}


def _or_as_text(loader: Any) -> Any:
    """Return a loader that gives a value as text where Python's type cannot hold it."""

    class Lenient(loader):  # type: ignore[misc]
        def load(self, data: Buffer) -> Any:
            try:
                return super().load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Lenient


def _exact_number(text: str) -> float | Decimal:
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else Decimal(text)


_LOADERS = {name: _or_as_text(loader) for name, loader in _LIMITED_IN_PYTHON.items()}


def _loads(text: str | bytes) -> Any:
    return json.loads(text, parse_float=_exact_number)


def load_exactly(db: psycopg.Connection[Any]) -> None:
    """Make the connection load dates, intervals and JSON numbers without changing them."""
    for name, loader in (_LOADERS | {"interval": TextLoader}).items():
        db.adapters.register_loader(name, loader)
    set_json_loads(_loads, db)
