"""Run a question for one client, and stop it if the client leaves."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import Response
from fastapi.sse import format_sse_event
from starlette.types import Receive, Scope, Send

from nl2sql.agent.assistant import OnEvent
from nl2sql.errors import Nl2sqlError
from nl2sql.server.queue import RunQueue
from nl2sql.trace.answer import Answer

EVENT_STREAM = "text/event-stream"
_HEARTBEAT_SECONDS = 15  # A model can be silent for longer than a proxy waits.

Work = Callable[[OnEvent], Awaitable[Answer]]


def json_reply(value: Any) -> Response:
    return Response(json.dumps(value, allow_nan=False), media_type="application/json")


class RunReply(Response):
    """This response runs a question as it is sent, giving JSON or server-sent events."""

    def __init__(self, work: Work, queue: RunQueue, is_stream: bool) -> None:
        super().__init__()
        self._work = work
        self._queue = queue
        self._is_stream = is_stream

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def reply() -> None:
            if self._is_stream:
                return await self._stream(send)
            answer = await self._in_turn(lambda _: None)
            return await json_reply(answer.as_json())(scope, receive, send)

        async def departure() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        with self._queue.place():
            replying = asyncio.create_task(reply())
            leaving = asyncio.create_task(departure())
            leaving.add_done_callback(lambda _: replying.cancel())
            try:
                await asyncio.wait([replying])
            finally:
                leaving.cancel()
        if not replying.cancelled():
            replying.result()

    async def _in_turn(self, on_event: OnEvent) -> Answer:
        async with self._queue.turn():
            return await self._work(on_event)

    async def _stream(self, send: Send) -> None:
        """Send the run's events, each named by its kind, and then `answer`, with every row."""
        chunks: asyncio.Queue[bytes] = asyncio.Queue()

        def put(name: str, value: Any) -> None:
            chunks.put_nowait(format_sse_event(event=name, data_str=json.dumps(value)))

        async def produce() -> None:
            try:
                answer = await self._in_turn(lambda e: put(e.kind, e.model_dump(mode="json")))
                put("answer", answer.as_json())
            except Nl2sqlError as error:
                put("error", {"detail": str(error)})
            finally:
                chunks.put_nowait(b"")

        headers = [(b"content-type", EVENT_STREAM.encode()), (b"cache-control", b"no-store")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(produce())
            chunk = b"..."
            while chunk:
                try:
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        chunk = await chunks.get()
                except TimeoutError:
                    chunk = format_sse_event(comment="working")
                await send({"type": "http.response.body", "body": chunk, "more_body": bool(chunk)})
