"""Load a server's driver, which is an extra, when it is first needed."""

import sys

from nl2sql.errors import SourceError
from nl2sql.sources.servers.address import Address
from nl2sql.sources.servers.server import ServerSource
from nl2sql.sources.source import Limits

_DRIVERS = {"postgres": "psycopg[binary]", "mysql": "PyMySQL[rsa]", "trino": "trino"}


def server_at(address: Address, limits: Limits) -> ServerSource:
    try:
        return _source_type(address.engine)(address, limits)
    except ImportError:
        raise SourceError(
            f"{address.scheme}:// needs a driver, which is in the extra `{address.engine}`. "
            f"Install it: {sys.executable} -m pip install '{_DRIVERS[address.engine]}'"
        ) from None


def _source_type(engine: str) -> type[ServerSource]:
    if engine == "postgres":
        from nl2sql.sources.servers.postgres import PostgresSource

        return PostgresSource
    if engine == "mysql":
        from nl2sql.sources.servers.mysql import MysqlSource

        return MysqlSource
    from nl2sql.sources.servers.trino import TrinoSource

    return TrinoSource
