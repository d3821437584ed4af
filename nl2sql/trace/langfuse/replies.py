"""Read a server's reply, or the lack of one, as trouble with its cause and next step.

Nothing that the server wrote is repeated, since it may echo the keys.
"""

import httpx

from nl2sql.retry_after import seconds_until
from nl2sql.trace.langfuse.trouble import Rejected, Trouble, Unconfirmed

_LONGEST_PAUSE = 3600
_LATER = "Runs wait, and are sent later or by `nl2sql trace sync`."
_CHECK_ADDRESS = "Set LANGFUSE_BASE_URL to Langfuse's own address"


class NotFound(Trouble):
    """The server has no such page."""


def check_reply(response: httpx.Response, url: str) -> None:
    status = response.status_code
    if response.is_success:
        # A login page answers 200 too. Langfuse answers in JSON, and OTLP allows protobuf.
        kind = response.headers.get("content-type", "")
        if "json" not in kind and "protobuf" not in kind:
            raise not_langfuse(url)
    elif status < 400:
        message = f"{url} redirects, which is never followed. {_CHECK_ADDRESS}, with its scheme."
        raise Trouble("redirected", message)
    elif status in (401, 403):
        raise Trouble(
            "keys refused",
            f"Langfuse at {url} refused the keys (HTTP {status}). "
            "Check LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY against its project's settings.",
        )
    elif status in (404, 405):
        raise NotFound("not Langfuse", f"{url} has no Langfuse API. {_CHECK_ADDRESS}.")
    elif status in (408, 429, 503):
        brief = "rate limited" if status == 429 else "unavailable"
        message = f"Langfuse at {url} takes nothing for now (HTTP {status}). {_LATER}"
        pause = seconds_until(response.headers.get("retry-after")) or 0
        raise Trouble(brief, message, min(pause, _LONGEST_PAUSE))
    elif status >= 500:
        # A gateway says this when it tires of waiting for a server that may yet do the work.
        raise Unconfirmed("server error", f"Langfuse at {url} failed (HTTP {status}). {_LATER}")
    else:
        raise Rejected(
            "rejected",
            f"Langfuse at {url} rejected a request (HTTP {status}). "
            "See its log, and the size limit of any proxy in front of it.",
        )


def no_reply(error: Exception, url: str) -> Trouble:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Trouble(
            "certificate not trusted",
            f"The certificate of {url} is not trusted. Name its authority in SSL_CERT_FILE.",
        )
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return Trouble("unreachable", f"Langfuse at {url} cannot be reached. {_LATER}")
    return Unconfirmed("no reply", f"Langfuse at {url} gave no reply. {_LATER}")


def not_langfuse(url: str) -> Trouble:
    return Trouble(
        "not Langfuse",
        f"{url} answered, but not as Langfuse does: it may be a login page. "
        f"Sign in to the network if it asks you to. Otherwise: {_CHECK_ADDRESS}.",
    )
