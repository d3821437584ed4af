"""The bounded queue in which runs wait for the model."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from fastapi import HTTPException


class RunQueue:
    def __init__(self, size: int, parallel: int) -> None:
        self.waiting = self.running = 0
        self._places = size + parallel
        self._taken = 0
        self._turns = asyncio.Semaphore(parallel)
        self._last_seconds = 1.0

    @contextmanager
    def place(self) -> Iterator[None]:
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
