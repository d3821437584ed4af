"""Say why a server could not be reached, in the same words for every engine."""

import re

from nl2sql.errors import SourceError
from nl2sql.sources.dialects import Server
from nl2sql.sources.servers.address import ESCAPING, Address

CONNECT_SECONDS = 4  # for each of a host's addresses, of which there are often two

# Each key is a pattern of the drivers' errors. The first that matches gives the message.
_NETWORK_CAUSES = {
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
    """The connection to a server broke, so the work is worth one more try."""


def cannot_connect(address: Address, place: str, error: Exception) -> SourceError:
    """Return an error that names the cause of a driver's failure to connect, and the next step."""
    title, said = address.dialect.title, " ".join(str(error).split())
    causes = [*_login_causes(address.server), *_NETWORK_CAUSES.items()]
    message = next(text for sign, text in causes if sign is not None and re.search(sign, said))
    return SourceError(
        message.format(
            server=f"{title} at {place}",
            title=title,
            place=place,
            database=f"'{address.path}'" if address.path else "of the default name",
            places=address.server.password_places,
            seconds=CONNECT_SECONDS,
            said=address.scrubbed(said)[:400],
        )
    )


def _login_causes(server: Server) -> list[tuple[str | None, str]]:
    return [
        (
            server.says_no_password,
            "{server} needs a password, and nl2sql never saves one. "
            "Put it in {places}, or in a URL that you name with env:VARIABLE.",
        ),
        (
            server.says_wrong_password,
            "{server} refused the user name or the password. Check both. " + ESCAPING,
        ),
        (
            server.says_no_database,
            "{server} has no database {database}. Check the name after the / in the URL.",
        ),
        (
            server.says_no_access,
            "{server} has no database {database} that this user may open. "
            "Check its name, or ask for access.",
        ),
    ]
