import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source


class Opened:
    def __init__(self, source):
        self.source = source
        self.told = "\n".join(source.notices)
        with source.connect() as connection:
            self.tables = {table.name: table for table in connection.tables()}

    def run(self, sql):
        with self.source.connect() as connection:
            return connection.run(sql).rows

    @property
    def table(self):
        [only] = self.tables.values()
        return only

    @property
    def names(self):
        return [column.name for column in self.table.columns]

    @property
    def rows(self):
        return self.run(f"SELECT * FROM {self.table.sql_name}")


@pytest.fixture
def opened():
    return lambda *names, **flags: Opened(open_source([*map(str, names)], load_settings(**flags)))


@pytest.fixture
def write():
    def write(name, content):
        path = Path(name).absolute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(opened, write):
    return lambda content, name="data.csv", **flags: opened(write(name, content), **flags)


@pytest.fixture
def database():
    """Make a DuckDB or an SQLite file, by its ending."""

    def make(name, script):
        path = Path(name).absolute()
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".duckdb":
            with duckdb.connect(path) as db:
                db.execute(script)
        else:
            with closing(sqlite3.connect(path)) as db:
                db.executescript(script)
        return path

    return make
