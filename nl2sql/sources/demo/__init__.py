"""Build the demo database, a kitchen shop, from a seed the first time that it is needed."""

from pathlib import Path

import duckdb

from nl2sql.sources.demo.rows import generate_rows
from nl2sql.sources.engines.duckdb.source import OFFLINE
from nl2sql.sources.schema import literal
from nl2sql.storage import atomic_write

_VERSION = 1  # Raise it when the schema or the rows change.


def demo_database(cache: Path) -> Path:
    """Return the path of the demo database in `cache`, building it if it is not there."""
    path = cache / f"demo-shop-{_VERSION}.duckdb"
    if not path.exists():
        with atomic_write(path) as draft:
            _build(draft)
    return path


def _build(path: Path) -> None:
    with duckdb.connect(path, config=OFFLINE) as db:
        db.execute(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
        for table, rows in generate_rows().items():
            # A manager must be stored before the statement that adds their staff.
            batches = [[row] for row in rows] if table == "employees" else [rows]
            for batch in batches:
                values = ", ".join(f"({', '.join(map(_value, row))})" for row in batch)
                db.execute(f"INSERT INTO {table} VALUES {values}")


def _value(value: object) -> str:
    return "NULL" if value is None else literal(str(value))
