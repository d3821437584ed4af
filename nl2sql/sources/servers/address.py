"""Read a server's address, and keep its secrets apart from everything that is shown or stored.

A user names a server by a URL, by `env:VARIABLE`, or by a connection in the config file.
"""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from dotenv import dotenv_values

from nl2sql.errors import SourceError
from nl2sql.settings import Settings
from nl2sql.sources.dialects import Dialect, Server, dialects_by_scheme, listed_schemes

HIDDEN = "***"
ESCAPING = "In a URL, write a password's % as %25, ? as %3F and & as %26."

_SECRET = re.compile(r"password|passwd|pwd|token|secret", re.I)
_HOSTS = re.compile(r"((\[[\w:.%]+\]|[\w.%-]*)(:\d{1,5})?(,|$))+")

# Secrets are kept by the masked URL, since the app reopens a source by that and must still log in.
_secrets_given: dict[str, dict[str, str]] = {}

_FROM_VARIABLE = "env:"


@dataclass(frozen=True)
class Address:
    """An address holds the parts of a server's URL, with its secrets apart from the rest."""

    scheme: str
    user: str = ""
    hosts: str = ""  # with their ports, as written
    path: str = ""
    options: dict[str, str] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def dialect(self) -> Dialect:
        """Return the record of the engine that the scheme stands for."""
        return dialects_by_scheme()[self.scheme]

    @property
    def server(self) -> Server:
        """Return what that record says about connecting."""
        assert self.dialect.server
        return self.dialect.server

    @property
    def host(self) -> str:
        return unquote(re.sub(r":\d+$", "", self.hosts).strip("[]"))

    @property
    def port(self) -> int | None:
        return int(found[1]) if (found := re.search(r":(\d+)$", self.hosts)) else None

    @property
    def url(self) -> str:
        """Return the URL with *** in place of each secret, so that it is safe to show and store."""
        login = quote(self.user, safe="")
        if "password" in self.secrets:
            login += f":{HIDDEN}"
        place = f"{login}@{self.hosts}" if login else self.hosts
        url = f"{self.scheme}://" + f"{place}/{quote(self.path)}".removesuffix("/")
        options = [f"{name}={quote(value)}" for name, value in self.options.items()]
        options += [f"{name}={HIDDEN}" for name in self.secrets if name != "password"]
        return f"{url}?{'&'.join(options)}" if options else url

    def scrubbed(self, text: str) -> str:
        """Return the text with *** in place of each of this address's secrets."""
        for secret in filter(None, self.secrets.values()):
            text = text.replace(secret, HIDDEN)
        return text

    def unknown_option(self, name: str, known: str) -> SourceError:
        """Return the error for an option in the URL that the engine does not have."""
        # After an unescaped &, the rest of a password passes for an option.
        which = "an option" if self.secrets else f"the option `{name}`"
        advice = f" {ESCAPING}" if self.secrets else ""
        return SourceError(f"The URL has {which}, which is not known. Use {known}.{advice}")


def parse_address(url: str) -> Address:
    """Split a server's URL into an address. No error repeats any part of it but its scheme."""
    written, _, rest = url.strip().partition("://")
    scheme = written.lower().removeprefix("jdbc:").partition("+")[0]
    if scheme not in dialects_by_scheme():
        shown = f"{written}://" if re.fullmatch(r"[\w+.-]{1,30}", written) else "Such"
        raise SourceError(
            f"{shown} sources cannot be opened. Name a file, "
            f"or a URL that starts with {listed_schemes()}."
        )
    unreadable = SourceError(
        f"The URL cannot be read. Write it as {scheme}://USER:PASSWORD@HOST:PORT/DATABASE"
        f"?OPTION=VALUE. {ESCAPING}"
    )
    place, *query = re.split(r"\?(?=[\w-]+=)", rest, maxsplit=1)
    login, _, location = place.rpartition("@")
    hosts, _, path = location.partition("/")
    user, has_password, password = login.partition(":")
    options: dict[str, str] = {}
    secrets = {"password": _decoded(password)} if has_password else {}
    pairs = query[0].split("&") if query else []
    for pair in filter(None, pairs):
        name, is_pair, value = pair.partition("=")
        is_secret = bool(_SECRET.search(name))
        if not is_pair or ("@" in value and name != "user" and not is_secret):
            raise unreadable
        (secrets if is_secret else options)[name] = _decoded(value)
    ports = map(int, re.findall(r":(\d+)(?:,|$)", hosts))
    if not _HOSTS.fullmatch(hosts) or "/" in user or any(port > 65535 for port in ports):
        raise unreadable
    if re.search("[\0\ud800-\udfff]|%00", rest):
        raise unreadable
    user = options.pop("user", unquote(user))
    address = Address(scheme, user, hosts, unquote(path).strip("/"), options, secrets)
    _recall_secrets(address)
    return address


def _recall_secrets(address: Address) -> None:
    """Remember the address's secrets, and fill in any masked as *** from those given earlier."""
    given = _secrets_given.setdefault(address.url, {})
    given |= {name: secret for name, secret in address.secrets.items() if secret != HIDDEN}
    address.secrets.update({name: given.get(name, "") for name in address.secrets})


def _decoded(text: str) -> str:
    """Undo a URL's escapes, unless a % that starts no escape shows that the text has none."""
    try:
        is_escaped = not re.search(r"%(?![0-9a-fA-F]{2})", text)
        return unquote(text, errors="strict") if is_escaped else text
    except UnicodeDecodeError:
        return text


def names_a_server(name: str, settings: Settings) -> bool:
    """Tell whether a name has the form of a server's, without looking that up."""
    return name in settings.connections or name.startswith(_FROM_VARIABLE) or "://" in name


def address_of(name: str, settings: Settings) -> Address | None:
    """Return the address of the server that a name stands for, or None if it is not a server's."""
    if name in settings.connections:
        where = f"The connection `{name}` in {settings.folders.config_file}"
        name = settings.connections[name].get_secret_value()
        if "://" not in name and not name.startswith(_FROM_VARIABLE):
            raise SourceError(f"{where} is neither a URL nor env:VARIABLE. Correct it.")
    if name.startswith(_FROM_VARIABLE):
        return parse_address(_url_in_variable(name.removeprefix(_FROM_VARIABLE)))
    return parse_address(name) if "://" in name else None


def storable(name: str) -> str:
    """Return the name without its secrets. It opens the same source while this process runs."""
    is_url = "://" in name and not name.startswith(_FROM_VARIABLE)
    return parse_address(name).url if is_url else name


def without_password(argument: str) -> str:
    """Mask the secrets in a command-line argument, since a usage error may repeat the argument."""
    schemes = "|".join(map(re.escape, dialects_by_scheme()))
    url = rf"(?:jdbc:)?(?:{schemes})(?:\+\w+)?://.*"
    found = re.fullmatch(rf"(-s|--[\w-]+=|)({url})", argument, re.I | re.S)
    return f"{found[1]}{storable(found[2])}" if found else argument


def _url_in_variable(variable: str) -> str:
    if not variable.isidentifier():  # The shell may have put the URL itself here.
        raise SourceError("After env: comes a variable's name, with no $, as in env:DATABASE_URL.")
    stored = dotenv_values(".env", encoding="utf-8-sig", interpolate=False)
    if not (url := os.environ.get(variable) or stored.get(variable)):
        raise SourceError(f"{variable} is not set. Set it to the server's URL, here or in .env.")
    if "://" not in url:
        raise SourceError(f"{variable} does not hold a URL. Set it to one such as postgresql://…")
    return url
