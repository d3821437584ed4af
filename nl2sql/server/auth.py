"""Decide who may call the server, before any body is read."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from nl2sql.models.address import is_loopback
from nl2sql.server.bodies import MAX_BODY_BYTES

# A probe and a browser's address bar send no token, and these tell nothing of the data.
_OPEN = "/health", "/docs", "/openapi.json"
DOCS_FILES = "/docs-files"


class Authorizer:
    """This middleware refuses a request with a wrong host, origin, length or token."""

    def __init__(self, app: ASGIApp, token: str | None, is_public: bool) -> None:
        self._app = app
        self._token = token
        self._is_public = is_public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host, path = headers.get("host", ""), scope["path"]
        # A web page can point its own name at 127.0.0.1. Elsewhere the token stops it.
        if not self._is_public and not _names_loopback(host):
            return _refuse(400, "The Host header must be localhost or a loopback address.")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return _refuse(403, "Pages from another origin may not call this server.")
        # The app's own limit also covers a body in chunks, but does not say what it is.
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _refuse(413, f"The body is over {MAX_BODY_BYTES // 1024} KiB. Shorten it.")
        if self._token is None or path in _OPEN or path.startswith(f"{DOCS_FILES}/"):
            return None
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_right = secrets.compare_digest(given.strip().encode(), self._token.encode())
        if scheme.lower() == "bearer" and is_right:
            return None
        message = "Send the server's NL2SQL_API_TOKEN as `Authorization: Bearer TOKEN`."
        return _refuse(401, message, {"WWW-Authenticate": "Bearer"})


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _refuse(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": message}, status, headers)
