"""The demo database: a kitchen shop, generated from a seed the first time it is needed."""

import tempfile
from pathlib import Path

import duckdb

from nl2sql.sources.demo.rows import generate_rows
from nl2sql.sources.engines.duckdb.source import OFFLINE
from nl2sql.sources.schema import literal

_VERSION = 1  # Raise it when the schema or the rows change.


def demo_database(cache: Path) -> Path:
    path = cache / f"demo-shop-{_VERSION}.duckdb"
    if not path.exists():
        # Built aside and moved, so that a second instance never sees half of it.
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _build(Path(scratch) / path.name)
            (Path(scratch) / path.name).replace(path)
    return path


def _build(path: Path) -> None:
    with duckdb.connect(path, config=OFFLINE) as db:
        db.execute(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
        for table, rows in generate_rows().items():
            # A manager must be stored before the statement that adds their staff.
            for batch in [[row] for row in rows] if table == "employees" else [rows]:
                values = ", ".join(f"({', '.join(map(_value, row))})" for row in batch)
                db.execute(f"INSERT INTO {table} VALUES {values}")


def _value(value: object) -> str:
    return "NULL" if value is None else literal(str(value))
