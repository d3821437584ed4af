"""Load a server's driver, which is an extra, when it is first needed."""

from nl2sql.extras import require_extra
from nl2sql.sources.servers.address import Address
from nl2sql.sources.servers.server import ServerSource
from nl2sql.sources.source import Limits


def server_at(address: Address, limits: Limits) -> ServerSource:
    require_extra(address.engine, f"{address.scheme}://")
    return _source_type(address.engine)(address, limits)


def _source_type(engine: str) -> type[ServerSource]:
    if engine == "postgres":
        from nl2sql.sources.engines.postgres.source import PostgresSource

        return PostgresSource
    if engine == "mysql":
        from nl2sql.sources.engines.mysql.source import MysqlSource

        return MysqlSource
    from nl2sql.sources.engines.trino.source import TrinoSource

    return TrinoSource
