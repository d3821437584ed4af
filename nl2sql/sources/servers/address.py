"""Read a server's URL, and keep its secrets apart from everything that is shown or stored."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from nl2sql.errors import SourceError
from nl2sql.sources.dialects import Dialect, Server, dialects_by_scheme, listed_schemes

HIDDEN = "***"
ESCAPING = "In a URL, write a password's % as %25, ? as %3F and & as %26."

_SECRET = re.compile(r"password|passwd|pwd|token|secret", re.I)
_HOSTS = re.compile(r"((\[[\w:.%]+\]|[\w.%-]*)(:\d{1,5})?(,|$))+")

# By the URL as it is shown. The app opens a source again by that name, and must still get in.
_secrets_given: dict[str, dict[str, str]] = {}


@dataclass(frozen=True)
class Address:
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
        """With *** for each secret."""
        login = quote(self.user, safe="") + f":{HIDDEN}" * ("password" in self.secrets)
        options = [f"{name}={quote(value)}" for name, value in self.options.items()]
        options += [f"{name}={HIDDEN}" for name in self.secrets if name != "password"]
        place = f"{login}{'@' * bool(login)}{self.hosts}/{quote(self.path)}".removesuffix("/")
        return f"{self.scheme}://{place}{'?' * bool(options)}{'&'.join(options)}"

    def scrubbed(self, text: str) -> str:
        for secret in filter(None, self.secrets.values()):
            text = text.replace(secret, HIDDEN)
        return text

    def unknown_option(self, name: str, known: str) -> SourceError:
        # After an unescaped &, the rest of a password passes for an option.
        which = "an option" if self.secrets else f"the option `{name}`"
        advice = f" {ESCAPING}" if self.secrets else ""
        return SourceError(f"The URL has {which}, which is not known. Use {known}.{advice}")


def parse_address(url: str) -> Address:
    """No error repeats any part of the URL but its scheme."""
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
    for pair in filter(None, query[0].split("&")) if query else ():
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
    given = _secrets_given.setdefault(address.url, {})
    given |= {name: secret for name, secret in address.secrets.items() if secret != HIDDEN}
    address.secrets.update({name: given.get(name, "") for name in address.secrets})


def _decoded(text: str) -> str:
    """A % that starts no escape shows that the text was not escaped at all."""
    try:
        is_escaped = not re.search(r"%(?![0-9a-fA-F]{2})", text)
        return unquote(text, errors="strict") if is_escaped else text
    except UnicodeDecodeError:
        return text
