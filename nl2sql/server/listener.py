"""Listen for HTTP until a signal comes, and then close every trace."""

import asyncio
import socket
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, aclosing

import uvicorn

from nl2sql.agent.assistant import Assistant
from nl2sql.errors import ModelError, UsageError
from nl2sql.evaluation.questions import Question
from nl2sql.models.address import is_loopback
from nl2sql.server.evaluator import Evaluator
from nl2sql.server.queue import RunQueue
from nl2sql.server.routes import make_app
from nl2sql.settings import Settings

_SHORTEST_TOKEN = 16
_GRACE_SECONDS = 5


def token_for(host: str, settings: Settings) -> str | None:
    """Return the bearer token, which is required where other machines can reach `host`."""
    token = settings.api_token.get_secret_value().strip() if settings.api_token else None
    if not is_loopback(host) and len(token or "") < _SHORTEST_TOKEN:
        raise UsageError(
            f"Other machines can reach {host}, so it needs a bearer token. Set NL2SQL_API_TOKEN "
            f"to {_SHORTEST_TOKEN} or more random characters, or leave --host out."
        )
    return token or None


def bound(host: str, port: int) -> socket.socket:
    """Return a socket that listens on this address."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError) as error:
        raise UsageError(
            f"Cannot listen on {host}:{port} ({error}). Change --host or --port."
        ) from None
    # Connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def listen(
    assistant: Assistant,
    listener: socket.socket,
    queue: RunQueue,
    questions: Sequence[Question],
    tell: Callable[[str], None],
) -> None:
    """Serve the assistant on the socket until a signal comes."""
    source = (await assistant.sources.current()).source
    host, port = listener.getsockname()[:2]
    evaluator = Evaluator(assistant, queue, questions) if questions else None
    token = token_for(host, assistant.settings)
    app = make_app(assistant, queue, evaluator, token, is_public=not is_loopback(host))

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            assistant.stop_runs()  # Each client still gets its answer, as cancelled.
            await super().shutdown(sockets)

    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS)
    async with AsyncExitStack() as stack:
        if evaluator:
            await stack.enter_async_context(aclosing(evaluator))
        stack.callback(asyncio.create_task(_warm_up(assistant, tell)).cancel)
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        tell(f"Serving {source.name} at {address}, with docs at /docs.")
        await Server(config).serve([listener])


async def _warm_up(assistant: Assistant, tell: Callable[[str], None]) -> None:
    try:
        await assistant.warm_up()
    except ModelError as error:
        tell(str(error))
