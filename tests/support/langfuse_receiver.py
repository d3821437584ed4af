"""A stand-in for Langfuse on loopback. It decodes the real OTLP payload, and is not Langfuse.

Like Langfuse, it keeps a span that comes twice as two, and replaces a score that comes again with
the same id and time.
"""

import base64
import gzip
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from nl2sql.trace.langfuse.destination import trace_id
from tests.support.loopback import serving

SPANS = "/api/public/otel/v1/traces"
SCORES = "/api/public/scores"
PROJECTS = "/api/public/projects"
OBSERVATIONS = "/api/public/v2/observations"
EVERYTHING = "*"

# Besides these, a fault may be an HTTP status.
HANG = "hang"  # neither takes the request nor answers
TAKE_AND_HANG = "take and hang"
LOGIN_PAGE = "login page"


@dataclass
class Span:
    trace_id: str
    id: str
    parent_id: str
    name: str
    start: float
    end: float
    attributes: dict

    def __getitem__(self, name):
        """An observation's attribute by its short name, decoded where it is JSON."""
        value = self.attributes.get(f"langfuse.observation.{name}")
        return json.loads(value) if isinstance(value, str) and value[:2] in _JSON_STARTS else value


_JSON_STARTS = ('{"', "[{", '["', "[]", "{}")


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes  # decompressed


class Receiver:
    def __init__(self, project):
        self.url = None
        self.project = project
        self.public_key, self.secret_key = f"pk-lf-{project}", f"sk-lf-{project}-hush"
        self.faults = {}  # by path, or EVERYTHING
        self.fault_headers = {}
        self.is_older = False  # takes one score a request, and has no observations API
        self.is_lagging = False  # does not yet show what it has taken
        self.rejects_scores = False
        self.requests = []
        self.spans = []
        self.stored_scores = {}
        self.closing = threading.Event()

    @property
    def environment(self):
        return {
            "LANGFUSE_PUBLIC_KEY": self.public_key,
            "LANGFUSE_SECRET_KEY": self.secret_key,
            "LANGFUSE_BASE_URL": self.url,
        }

    def use(self, monkeypatch):
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def spans_of(self, run_id):
        return [span for span in self.spans if span.trace_id == trace_id(run_id)]

    def copies_of(self, run_id):
        """How many times the run's trace is here."""
        return sum(not span.parent_id for span in self.spans_of(run_id))

    def scores_of(self, run_id):
        scores = [s for s in self.stored_scores.values() if s["traceId"] == trace_id(run_id)]
        by_name = {score["name"]: score for score in scores}
        assert len(by_name) == len(scores), f"A score is here twice: {scores}"
        return by_name

    def count(self, path):
        return sum(request.path == path for request in self.requests)

    def answer(self, request, query):
        """The status and the JSON body."""
        keys = base64.b64encode(f"{self.public_key}:{self.secret_key}".encode()).decode()
        if request.headers.get("authorization") != f"Basic {keys}":
            return 401, {"message": "Invalid credentials"}
        if request.path == PROJECTS:
            owner = {"id": "organisation", "name": "Organisation"}
            project = {"id": self.project, "name": "P", "organization": owner, "metadata": {}}
            return 200, {"data": [project]}
        if request.path == SPANS:
            self.spans += _decoded(request.body)
            return 200, {}
        if request.path == SCORES:
            return self._take_scores(json.loads(request.body))
        if request.path == OBSERVATIONS and not self.is_older:
            found = [self._observation(span) for span in self._shown(query["traceId"][0])]
            return 200, {"data": found, "meta": {}}
        if self.is_older and self._shown(request.path.removeprefix("/api/public/traces/")):
            return 200, {}
        return 404, {"message": "Not found"}

    def _take_scores(self, body):
        if isinstance(body, list) and self.rejects_scores:
            return 207, {"accepted": 0, "rejected": len(body), "errors": [{"message": "Invalid"}]}
        if self.rejects_scores or (isinstance(body, list) and self.is_older):
            return 400, {"message": "Invalid request data"}
        for score in body if isinstance(body, list) else [body]:
            self.stored_scores[score["id"], score["timestamp"]] = score
        return 202, {"message": "Accepted"}

    def _shown(self, trace):
        return [span for span in self.spans if span.trace_id == trace and not self.is_lagging]

    def _observation(self, span):
        return {
            "id": span.id,
            "traceId": span.trace_id,
            "startTime": "2026-01-01T00:00:00Z",
            "projectId": self.project,
            "type": span["type"].upper(),
        }


def _decoded(body):
    return [
        Span(
            span.trace_id.hex(),
            span.span_id.hex(),
            span.parent_span_id.hex(),
            span.name,
            span.start_time_unix_nano / 1e9,
            span.end_time_unix_nano / 1e9,
            {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes},
        )
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]


class _Handler(BaseHTTPRequestHandler):
    receiver: Receiver

    def do_GET(self):
        receiver, address = self.receiver, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.headers.get("content-encoding") == "gzip":
            body = gzip.decompress(body)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, address.path, headers, body)
        fault = receiver.faults.get(request.path, receiver.faults.get(EVERYTHING))
        receiver.requests.append(request)
        if fault == LOGIN_PAGE:
            self._reply(200, "text/html", "<html><form>Sign in</form></html>")
        elif isinstance(fault, int):
            self._reply(fault, "application/json", "{}", receiver.fault_headers)
        elif fault is None:
            status, reply = receiver.answer(request, parse_qs(address.query))
            self._reply(status, "application/json", json.dumps(reply))
        else:
            if fault == TAKE_AND_HANG:
                receiver.answer(request, parse_qs(address.query))
            receiver.closing.wait()

    do_POST = do_GET

    def _reply(self, status, kind, text, headers=None):
        self.send_response(status)
        for name, value in {"content-type": kind, **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def langfuse_receiver(project="project-1"):
    receiver = Receiver(project)
    with serving(type("Handler", (_Handler,), {"receiver": receiver})) as url:
        receiver.url = url
        try:
            yield receiver
        finally:
            receiver.closing.set()
