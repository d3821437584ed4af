"""Make requests of Langfuse, and turn each failure into an error with a cause and a next step.

A request is made once, and the caller decides whether to retry. No error repeats what the server
wrote, since that may echo the keys.
"""

import gzip
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlsplit

import httpx
from langfuse.api import CreateScoreBatchResults, CreateScoreRequest, LangfuseAPI, ScoreDataType
from langfuse.api.core import ApiError, RequestOptions

from nl2sql.retry_after import seconds_until
from nl2sql.trace.langfuse.destination import Destination, score_id, trace_id
from nl2sql.trace.langfuse.errors import DeliveryError, Rejected, Unconfirmed

TIMEOUT = 10.0
_ONCE: RequestOptions = {"max_retries": 0}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_LONGEST_PAUSE = 3600
_LATER = "Runs wait, and are sent later or by `nl2sql trace sync`."
_CHECK_ADDRESS = "Set LANGFUSE_BASE_URL to Langfuse's own address"


@dataclass(frozen=True)
class Score:
    """A score is a named figure, or a yes or no, that Langfuse shows on a run."""

    name: str
    value: float | bool
    comment: str | None = None


class Client:
    """The client talks to one Langfuse project. A request that fails raises DeliveryError."""

    def __init__(self, destination: Destination) -> None:
        self._url = url = destination.url
        try:
            is_local = urlsplit(url).hostname in _THIS_MACHINE
            self._http = httpx.Client(
                base_url=url,
                auth=(destination.public_key, destination.secret_key),
                timeout=TIMEOUT,
                follow_redirects=False,
                # Given a transport, httpx uses no proxy.
                transport=httpx.HTTPTransport() if is_local else None,
                event_hooks={"response": [lambda response: _check_reply(response, url)]},
            )
        except (httpx.InvalidURL, ValueError, OSError, ImportError):
            raise DeliveryError(
                "cannot connect",
                f"No connection to {url} can be set up. "
                "Check the address, the proxy variables and SSL_CERT_FILE.",
            ) from None
        self._api = LangfuseAPI(base_url=url, httpx_client=self._http, timeout=TIMEOUT)

    def close(self) -> None:
        self._http.close()

    def project_id(self) -> str:
        """Return the project's id. This tests the server and the keys before any run is sent."""
        with self._translating_errors():
            projects = self._api.projects.get(request_options=_ONCE).data
        if not projects:
            raise _not_langfuse(self._url)
        return str(projects[0].id)

    def send_spans(self, body: bytes) -> None:
        """Post an encoded run. This is not safe to repeat, as Langfuse would keep both copies."""
        headers = {
            "content-type": "application/x-protobuf",
            "content-encoding": "gzip",
            "x-langfuse-ingestion-version": "4",
        }
        with self._translating_errors():
            self._http.post(
                "api/public/otel/v1/traces", content=gzip.compress(body), headers=headers
            )

    def has_trace(self, run_id: str) -> bool:
        with self._translating_errors():
            with suppress(_NotFound):
                return self._has_observations(trace_id(run_id))
            with suppress(_NotFound):  # An older server has only this way to ask.
                return self._http.get(f"api/public/traces/{trace_id(run_id)}").is_success
        return False

    def _has_observations(self, trace: str) -> bool:
        cursor = None
        while True:  # A page may be empty and still have a next one.
            page = self._api.observations.get_many(
                trace_id=trace, fields="core", cursor=cursor, request_options=_ONCE
            )
            if page.data or not (cursor := page.meta.cursor):
                return bool(page.data)

    def send_scores(self, run_id: str, scores: Sequence[Score], at: float) -> None:
        """Post a run's scores. This is safe to repeat, as the same id and time replace a score."""
        batch = [_score_request(run_id, score, at) for score in scores]
        with self._translating_errors():
            try:
                reply = self._api.scores.create(request=batch, request_options=_ONCE)
                if not isinstance(reply, CreateScoreBatchResults) or not reply.rejected:
                    return
            except Rejected:
                pass
            # A server older than the SDK takes one score at a time.
            for score in batch:
                headers = {"content-type": "application/json"}
                self._http.post("api/public/scores", content=score.json(), headers=headers)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, UnicodeError) as error:
            raise _no_reply(error, self._url) from None
        except (ApiError, ValueError):
            raise _not_langfuse(self._url) from None


def _score_request(run_id: str, score: Score, at: float) -> CreateScoreRequest:
    return CreateScoreRequest(
        id=score_id(run_id, score.name),
        trace_id=trace_id(run_id),
        name=score.name,
        value=float(score.value),
        data_type=ScoreDataType("BOOLEAN" if isinstance(score.value, bool) else "NUMERIC"),
        comment=score.comment,
        timestamp=datetime.fromtimestamp(at, UTC),
    )


class _NotFound(DeliveryError):
    """The server has no such page."""


def _check_reply(response: httpx.Response, url: str) -> None:
    """Raise the error that a reply stands for, unless it is a success in Langfuse's format."""
    status = response.status_code
    if response.is_success:
        # A login page answers 200 too. Langfuse answers in JSON, and OTLP allows protobuf.
        kind = response.headers.get("content-type", "")
        if "json" not in kind and "protobuf" not in kind:
            raise _not_langfuse(url)
    elif status < 400:
        message = f"{url} redirects, which is never followed. {_CHECK_ADDRESS}, with its scheme."
        raise DeliveryError("redirected", message)
    elif status in (401, 403):
        raise DeliveryError(
            "keys refused",
            f"Langfuse at {url} refused the keys (HTTP {status}). "
            "Check LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY against its project's settings.",
        )
    elif status in (404, 405):
        raise _NotFound("not Langfuse", f"{url} has no Langfuse API. {_CHECK_ADDRESS}.")
    elif status in (408, 429, 503):
        brief = "rate limited" if status == 429 else "unavailable"
        message = f"Langfuse at {url} takes nothing for now (HTTP {status}). {_LATER}"
        pause = seconds_until(response.headers.get("retry-after")) or 0
        raise DeliveryError(brief, message, min(pause, _LONGEST_PAUSE))
    elif status >= 500:
        # A gateway says this when it tires of waiting for a server that may yet do the work.
        raise Unconfirmed("server error", f"Langfuse at {url} failed (HTTP {status}). {_LATER}")
    else:
        raise Rejected(
            "rejected",
            f"Langfuse at {url} rejected a request (HTTP {status}). "
            "See its log, and the size limit of any proxy in front of it.",
        )


def _no_reply(error: Exception, url: str) -> DeliveryError:
    """Return the error for a request that got no reply."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return DeliveryError(
            "certificate not trusted",
            f"The certificate of {url} is not trusted. Name its authority in SSL_CERT_FILE.",
        )
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return DeliveryError("unreachable", f"Langfuse at {url} cannot be reached. {_LATER}")
    return Unconfirmed("no reply", f"Langfuse at {url} gave no reply. {_LATER}")


def _not_langfuse(url: str) -> DeliveryError:
    return DeliveryError(
        "not Langfuse",
        f"{url} answered, but not as Langfuse does: it may be a login page. "
        f"Sign in to the network if it asks you to. Otherwise: {_CHECK_ADDRESS}.",
    )
