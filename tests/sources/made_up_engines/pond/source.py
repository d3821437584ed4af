"""Run Pond's queries on SQLite in memory."""

import sqlite3

from sqlglot.dialects import SQLite

from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Table
from nl2sql.sources.source import Connection, FileSource
from tests.sources.made_up_engines.pond.dialect import DIALECT


class Pond(SQLite):
    """Defining this class teaches sqlglot the dialect's name."""


class PondSource(FileSource):
    dialect = DIALECT.name

    @classmethod
    def of_file(cls, path, limits, scratch):
        return cls(path.stem, [path], limits)

    def _connect(self, cancelled):
        return PondConnection(self, cancelled)


class PondConnection(Connection):
    driver_error = sqlite3.Error

    def __init__(self, source, cancelled):
        super().__init__(source.dialect, source.limits, cancelled)
        self._db = load(source.paths[0])

    def close(self):
        self._db.close()

    def _tables(self):
        return read_tables(self._db)

    def _bind(self, sql):
        self._db.execute(f"EXPLAIN {sql}")

    def _execute(self, sql):
        return execute(self._db, sql)

    def _interrupt(self):
        self._db.interrupt()

    def _translate_error(self, stage, error):
        return query_error(stage, error)


def load(path):
    db = sqlite3.connect(":memory:")
    db.executescript(path.read_text())
    return db


def read_tables(db, **facts):
    def columns(table):
        declared = db.execute("SELECT name, lower(type) FROM pragma_table_info(?)", [table])
        return tuple(Column(name=name, type=kind) for name, kind in declared)

    names = db.execute("SELECT name FROM sqlite_master").fetchall()
    return [Table(name=name, columns=columns(name), **facts) for (name,) in names]


def execute(db, sql):
    cursor = db.execute(sql)
    return [column[0] for column in cursor.description], cursor.fetchmany


def query_error(stage, error):
    message = str(error).replace("no such column:", "Nobody has seen")
    return QueryError(stage, stage, message.replace("no such table:", "Nobody knows"))
