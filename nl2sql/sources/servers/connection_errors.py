"""Why a server could not be reached, in the same words for every engine."""

import re

from nl2sql.errors import SourceError
from nl2sql.sources.servers.address import ESCAPING, Address

CONNECT_SECONDS = 4  # for each of a host's addresses, of which there are often two

_PASSWORD_PLACES = {
    "postgres": "PGPASSWORD or ~/.pgpass",
    "mysql": "MYSQL_PWD or ~/.my.cnf",
    "trino": "TRINO_PASSWORD",
}
# By what the drivers and servers say. The first that matches is the cause.
_CAUSES = {
    r"no password supplied|using password: NO|error 401: b'Unauthorized": (
        "{server} needs a password, and nl2sql never saves one. "
        "Put it in {places}, or in a URL that you name with env:VARIABLE."
    ),
    r"password authentication failed|using password: YES|error 401": (
        "{server} refused the user name or the password. Check both. " + ESCAPING
    ),
    r'database ".*" does not exist|Unknown database': (
        "{server} has no database {database}. Check the name after the / in the URL."
    ),
    r"permission denied for database|denied for user .* to database": (
        "{server} has no database {database} that this user may open. "
        "Check its name, or ask for access."
    ),
    r"Connection refused|actively refused|on socket .* No such file": (
        "Nothing is listening at {place}. Check the host and the port, and that {title} is running."
    ),
    r"resolve|translate host|Name or service not known|nodename nor|getaddrinfo|name resolution": (
        "The host of {place} is not known. Check its spelling, and your network or VPN."
    ),
    r"timeout expired|timed out": (
        "{server} did not answer within {seconds} s. Check the port, and your network or VPN."
    ),
    r"SSL|TLS|certificate": (
        "{server} could not be reached securely ({said}). Check the TLS options in the URL."
    ),
    "": "{server} could not be opened ({said}). Check the URL, or ask who runs the server.",
}


class ConnectionLost(SourceError):
    """Worth one more try."""


def cannot_connect(title: str, address: Address, place: str, error: Exception) -> SourceError:
    said = " ".join(str(error).split())
    message = next(text for sign, text in _CAUSES.items() if re.search(sign, said))
    return SourceError(
        message.format(
            server=f"{title} at {place}",
            title=title,
            place=place,
            database=f"'{address.path}'" if address.path else "of the default name",
            places=_PASSWORD_PLACES[address.engine],
            seconds=CONNECT_SECONDS,
            said=address.scrubbed(said)[:400],
        )
    )
