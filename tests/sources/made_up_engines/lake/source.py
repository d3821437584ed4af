"""Act as a Lake server, with no network: the URL's path names a Pond file."""

import sqlite3
from pathlib import Path

from sqlglot.dialects import SQLite

from nl2sql.sources.servers.server import Estimate, ServerConnection, ServerSource
from tests.sources.made_up_engines.lake.dialect import DIALECT
from tests.sources.made_up_engines.pond import source as pond


class Lake(SQLite):
    """Defining this class teaches sqlglot the dialect's name."""


class LakeSource(ServerSource):
    dialect = DIALECT.name

    def _locate(self):
        return self.address.path, self.address.host

    def _connect(self, cancelled):
        return LakeConnection(self, cancelled)


class LakeConnection(ServerConnection):
    driver_error = sqlite3.Error

    def _open(self):
        if not self._server.address.secrets:
            raise sqlite3.Error("Who goes there?")
        self._db = pond.load(Path(self._server.database))

    def close(self):
        self._db.close()

    def write_access(self):
        return None

    def _read_tables(self):
        return pond.read_tables(self._db, is_remote=True, dialect=DIALECT.name)

    def _plan(self, sql):
        self._db.execute(f"EXPLAIN {sql}")
        return Estimate(0, 0, 0)

    def _start(self, sql):
        return pond.execute(self._db, sql)

    def _finish(self):
        pass

    def _interrupt(self):
        self._db.interrupt()

    def _translate_error(self, stage, error):
        return pond.query_error(stage, error)
