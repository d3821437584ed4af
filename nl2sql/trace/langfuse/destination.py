"""Work out where a run goes: the server that the settings name, and the run's ids there.

There is no default server. The ids are computed from the run's own, so that any process can link to
a run or look for it.
"""

import hashlib
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from pydantic import SecretStr

from nl2sql.printable import valid_text
from nl2sql.settings import Settings
from nl2sql.trace.langfuse.errors import SetupError

HOW_TO_SET_UP = "Set LANGFUSE_PUBLIC_KEY, LANGFUSE_SECRET_KEY and LANGFUSE_BASE_URL."
_EXAMPLE = "such as http://localhost:3000"


@dataclass(frozen=True)
class Destination:
    """A destination is a Langfuse server, with the keys of one project on it."""

    url: str  # with no user name or password, so it can be shown
    public_key: str = field(repr=False)
    secret_key: str = field(repr=False)

    @property
    def key_digest(self) -> str:
        """Return a digest that stands for the keys in our files, which never hold a key."""
        return hashlib.sha256(self.public_key.encode()).hexdigest()[:16]


def destination_of(settings: Settings) -> Destination | None:
    """Return the destination, or None if no key is set. Unusable settings raise SetupError."""
    public, secret = _text(settings.langfuse_public_key), _text(settings.langfuse_secret_key)
    if not public and not secret:
        return None
    if not public or not secret:
        missing = "LANGFUSE_SECRET_KEY" if public else "LANGFUSE_PUBLIC_KEY"
        raise SetupError(
            "a key is missing",
            f"Nothing is sent to Langfuse, since only one of its two keys is set. Set {missing}.",
        )
    if settings.langfuse_base_url:
        return Destination(_url(settings.langfuse_base_url, "LANGFUSE_BASE_URL"), public, secret)
    if settings.langfuse_host:
        return Destination(_url(settings.langfuse_host, "LANGFUSE_HOST"), public, secret)
    raise SetupError(
        "no server named",
        "Nothing is sent to Langfuse, since its keys are set but no server is named. "
        f"Set LANGFUSE_BASE_URL to its address, {_EXAMPLE}.",
    )


def _text(key: SecretStr | None) -> str:
    return valid_text(key.get_secret_value().strip()) if key else ""


def _url(written: str, variable: str) -> str:
    """Return the address without any login, or raise a SetupError that names `variable`."""
    try:
        parts = urlsplit(written.strip())
        # A login in the URL is dropped, since Langfuse's keys need the Authorization header.
        url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        # An @ past the host means a password that holds / ? or #, and so a misread host.
        is_misread = "@" in parts.path + parts.query + parts.fragment
        if is_address and not is_misread and url.isprintable() and " " not in url:
            return url
    except ValueError:
        pass
    # The value is not repeated, since it may hold a password.
    raise SetupError(
        "bad address",
        f"Nothing is sent to Langfuse, since {variable} is not an http or https address. "
        f"Set it to one, {_EXAMPLE}.",
    )


def trace_id(run_id: str) -> str:
    """Return the same id as the SDK's `Langfuse.create_trace_id(seed=run_id)`."""
    return _digest(run_id)[:32]


def span_id(run_id: str, key: str) -> str:
    return _digest(f"{run_id}/span/{key}")[:16]


def score_id(run_id: str, name: str) -> str:
    return _digest(f"{run_id}/score/{name}")[:32]


def _digest(seed: str) -> str:
    return hashlib.sha256(seed.encode(errors="replace")).hexdigest()
