"""Keep to a number of requests a minute, for a server with a rate limit."""

from asyncio import sleep
from time import monotonic

from nl2sql.models.chat import ChatModel, ChatRequest, OnDelta, Reply


class Pace:
    """A pace spaces out the requests of all the models that share it."""

    def __init__(self, requests_per_minute: float) -> None:
        self._gap = 60 / requests_per_minute
        self._next = 0.0

    async def wait(self) -> None:
        now = monotonic()
        start = max(now, self._next)
        self._next = start + self._gap
        await sleep(start - now)


class Paced:
    """This wraps a model so that each of its requests waits for its turn."""

    def __init__(self, model: ChatModel, pace: Pace) -> None:
        self.info = model.info
        self._model = model
        self._pace = pace

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        await self._pace.wait()
        return await self._model.chat(request, on_delta)

    async def close(self) -> None:
        await self._model.close()
