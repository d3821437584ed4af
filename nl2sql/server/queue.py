"""Make runs wait their turn for the model, and refuse them when too many wait."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from fastapi import HTTPException


class RunQueue:
    """This queue lets `parallel` runs go at once, while at most `size` more wait."""

    def __init__(self, size: int, parallel: int) -> None:
        self.waiting = self.running = 0
        self._places = size + parallel
        self._taken = 0
        self._turns = asyncio.Semaphore(parallel)
        self._last_seconds = 1.0

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold a place in the queue for a client, or refuse it with status 429."""
        if self._taken >= self._places:
            wait = max(math.ceil(self._last_seconds), 1)
            message = f"Too many questions are waiting. Ask again in {wait} s."
            raise HTTPException(429, message, {"Retry-After": str(wait)})
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait until a run may go, and hold that turn."""
        self.waiting += 1
        try:
            await self._turns.acquire()
        finally:
            self.waiting -= 1
        self.running += 1
        began = time.monotonic()
        try:
            yield
        finally:
            self._last_seconds = time.monotonic() - began
            self.running -= 1
            self._turns.release()
