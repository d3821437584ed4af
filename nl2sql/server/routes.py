"""Define the HTTP routes."""

from functools import partial
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from nl2sql import __version__
from nl2sql.agent.assistant import Assistant
from nl2sql.agent.conversation import Previous
from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.printable import one_line
from nl2sql.server import bodies
from nl2sql.server.auth import DOCS_FILES, Authorizer
from nl2sql.server.evaluator import Evaluator
from nl2sql.server.queue import RunQueue
from nl2sql.server.streaming import EVENT_STREAM, RunReply, json_reply
from nl2sql.settings import Effort
from nl2sql.sources.schema import Schema
from nl2sql.trace.answer import Answer
from nl2sql.trace.compatibility import as_public
from nl2sql.trace.files import TraceError

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": bodies.Problem} for status in (400, 401, 403, 404, 413, 422, 429, 503)
}
_ANSWERS: dict[str, Any] = {
    "response_model": Answer,
    "responses": {200: {"content": {EVENT_STREAM: {}}}},
}


def make_app(
    assistant: Assistant,
    queue: RunQueue,
    evaluator: Evaluator | None,
    token: str | None,
    is_public: bool,
) -> FastAPI:
    # Its docs page is served from here, where FastAPI's own would load scripts from a CDN.
    app = FastAPIOffline(
        title="nl2sql",
        version=__version__,
        redoc_url=None,
        static_url=DOCS_FILES,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry=dict.fromkeys(["tracing", "metrics", "logs", "auto_configure"], False),
        responses=_PROBLEMS,
        # Only so that the docs offer a field for the token. The authorizer checks it.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
        exception_handlers={Nl2sqlError: _problem_reply, RequestValidationError: _invalid},
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=bodies.MAX_BODY_BYTES)
    app.add_middleware(Authorizer, token=token, is_public=is_public)

    def reply(
        body: bodies.PipelineQuestion, http: Request, effort: Effort | None, pipeline: bool
    ) -> Response:
        request = assistant.request(body.question, body.continue_run, body.assume)
        is_stream = body.stream or http.headers.get("accept", "").startswith(EVENT_STREAM)
        return RunReply(partial(assistant.ask, request, effort, pipeline), queue, is_stream)

    def started_with_questions() -> Evaluator:
        if evaluator is None:
            raise HTTPException(404, "There is no question file. Start with --questions FILE.")
        return evaluator

    @app.post("/agent/sql", **_ANSWERS)
    async def agent(body: bodies.AgentQuestion, http: Request) -> Response:
        """Answer a question with tools, checks and a vote. `status` says how it went."""
        return reply(body, http, body.effort, pipeline=False)

    @app.post("/pipeline/sql", **_ANSWERS)
    async def pipeline(body: bodies.PipelineQuestion, http: Request) -> Response:
        """Answer with the fixed chain: decompose, compile, guard, run, and retry once."""
        return reply(body, http, None, pipeline=True)

    @app.get("/health")
    async def health() -> bodies.Health:
        """Say whether this server is up. It asks neither the model nor the database."""
        return bodies.Health(version=__version__, running=queue.running, waiting=queue.waiting)

    @app.get("/schema")
    async def schema() -> Schema:
        return await assistant.schema()

    @app.get("/runs/{run_id}", response_model=bodies.StoredRun)
    async def run(run_id: str) -> Response:
        events = assistant.events_of(run_id)
        stored = bodies.StoredRun(
            run_id=run_id, answer=Previous.of(events).answer, events=list(map(as_public, events))
        )
        return json_reply(stored.model_dump(mode="json"))

    @app.post("/evaluate", status_code=202)
    async def start_evaluation() -> bodies.Progress:
        """Start the question file that the server was given, unless it is running."""
        started_with_questions().start()
        return started_with_questions().progress

    @app.get("/evaluate")
    async def evaluation() -> bodies.Progress:
        return started_with_questions().progress

    return app


async def _problem_reply(_: Request, error: Nl2sqlError) -> Response:
    status = 404 if isinstance(error, TraceError) else 422 if isinstance(error, UsageError) else 503
    return JSONResponse({"detail": one_line(str(error), 2000)}, status)


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    """Say in words what is wrong with a body, leaving out the input, which may be long."""
    problem = error.errors()[0]
    field = one_line(".".join(map(str, problem["loc"])), 80)
    example = 'Send JSON such as {"question": "..."}, with Content-Type: application/json.'
    return JSONResponse({"detail": f"{field}: {problem['msg']}. {example}"}, 422)
