"""A model server's address, as the user is shown it."""

from ipaddress import ip_address

import httpx


def without_login(url: str) -> str:
    return str(httpx.URL(url).copy_with(userinfo=b"", query=None)).rstrip("/")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_this_machine(host: str) -> bool:
    """Ollama's server and client share OLLAMA_HOST, so it is often the address for listening."""
    return is_loopback(host) or host in ("0.0.0.0", "::")
