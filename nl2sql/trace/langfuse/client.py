"""The few requests that we make of Langfuse. Each is made once: retrying is the caller's choice."""

import gzip
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from urllib.parse import urlsplit

import httpx
from langfuse.api import CreateScoreBatchResults, CreateScoreRequest, LangfuseAPI, ScoreDataType
from langfuse.api.core import ApiError, RequestOptions

from nl2sql.trace.langfuse.destination import Destination
from nl2sql.trace.langfuse.ids import score_id, trace_id
from nl2sql.trace.langfuse.replies import NotFound, check_reply, no_reply, not_langfuse
from nl2sql.trace.langfuse.scores import Score
from nl2sql.trace.langfuse.trouble import Rejected, Trouble

TIMEOUT = 10.0
_ONCE: RequestOptions = {"max_retries": 0}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


class Client:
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
                event_hooks={"response": [lambda response: check_reply(response, url)]},
            )
        except (httpx.InvalidURL, ValueError, OSError, ImportError):
            raise Trouble(
                "cannot connect",
                f"No connection to {url} can be set up. "
                "Check the address, the proxy variables and SSL_CERT_FILE.",
            ) from None
        self._api = LangfuseAPI(base_url=url, httpx_client=self._http, timeout=TIMEOUT)

    def close(self) -> None:
        self._http.close()

    def project_id(self) -> str:
        """This also proves the server and the keys, before any run is sent to them."""
        with self._asking():
            projects = self._api.projects.get(request_options=_ONCE).data
        if not projects:
            raise not_langfuse(self._url)
        return str(projects[0].id)

    def send_spans(self, body: bytes) -> None:
        headers = {
            "content-type": "application/x-protobuf",
            "content-encoding": "gzip",
            "x-langfuse-ingestion-version": "4",
        }
        with self._asking():
            self._http.post(
                "api/public/otel/v1/traces", content=gzip.compress(body), headers=headers
            )

    def has_trace(self, run_id: str) -> bool:
        with self._asking():
            with suppress(NotFound):
                return self._has_observations(trace_id(run_id))
            with suppress(NotFound):  # An older server has only this way to ask.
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
        """Safe to repeat: a score with the same id and time replaces the earlier one."""
        batch = [_score_request(run_id, score, at) for score in scores]
        with self._asking():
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
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, UnicodeError) as error:
            raise no_reply(error, self._url) from None
        except (ApiError, ValueError):
            raise not_langfuse(self._url) from None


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
