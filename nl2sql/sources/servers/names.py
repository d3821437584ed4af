"""The three ways to name a server: a URL, `env:VARIABLE`, or a connection in the config file."""

import os
import re

from dotenv import dotenv_values

from nl2sql.errors import SourceError
from nl2sql.settings import Settings
from nl2sql.sources.dialects import dialects_by_scheme
from nl2sql.sources.servers.address import Address, parse_address

_FROM_VARIABLE = "env:"


def address_of(name: str, settings: Settings) -> Address | None:
    """None where the name is not a server's."""
    if name in settings.connections:
        where = f"The connection `{name}` in {settings.folders.config_file}"
        name = settings.connections[name].get_secret_value()
        if "://" not in name and not name.startswith(_FROM_VARIABLE):
            raise SourceError(f"{where} is neither a URL nor env:VARIABLE. Correct it.")
    if name.startswith(_FROM_VARIABLE):
        return parse_address(_url_in(name.removeprefix(_FROM_VARIABLE)))
    return parse_address(name) if "://" in name else None


def storable(name: str) -> str:
    """The name without its password. It opens the same source for as long as this process runs."""
    is_url = "://" in name and not name.startswith(_FROM_VARIABLE)
    return parse_address(name).url if is_url else name


def without_password(argument: str) -> str:
    """Of a command line, since a usage error repeats the argument that is out of place."""
    schemes = "|".join(map(re.escape, dialects_by_scheme()))
    url = rf"(?:jdbc:)?(?:{schemes})(?:\+\w+)?://.*"
    found = re.fullmatch(rf"(-s|--[\w-]+=|)({url})", argument, re.I | re.S)
    return f"{found[1]}{storable(found[2])}" if found else argument


def _url_in(variable: str) -> str:
    if not variable.isidentifier():  # The shell may have put the URL itself here.
        raise SourceError("After env: comes a variable's name, with no $, as in env:DATABASE_URL.")
    stored = dotenv_values(".env", encoding="utf-8-sig", interpolate=False)
    if not (url := os.environ.get(variable) or stored.get(variable)):
        raise SourceError(f"{variable} is not set. Set it to the server's URL, here or in .env.")
    if "://" not in url:
        raise SourceError(f"{variable} does not hold a URL. Set it to one such as postgresql://…")
    return url
