"""Tell whether a model server is on this machine, and show its address without a login."""

from ipaddress import ip_address

import httpx

_CONNECT_SECONDS = 5


def without_login(url: str) -> str:
    return str(httpx.URL(url).copy_with(userinfo=b"", query=None)).rstrip("/")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_this_machine(host: str) -> bool:
    """Return whether a host is loopback, or an address on which a local server listens.

    Ollama's server and client share OLLAMA_HOST, so it often holds the latter.
    """
    return is_loopback(host) or host in ("0.0.0.0", "::")


def seconds_to_connect(host: str, whole_wait: float) -> float:
    """Return how much of a request's wait may go on making the connection.

    A host elsewhere that is down says nothing, so it is given up early. This machine refuses at
    once, so here a short limit would only mistake a busy moment for a server that is down.
    """
    return whole_wait if is_this_machine(host) else min(whole_wait, _CONNECT_SECONDS)
