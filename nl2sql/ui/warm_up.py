"""Have the model read the schema while the screen is idle, and a question while it is typed."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from nl2sql.errors import Nl2sqlError

if TYPE_CHECKING:
    from nl2sql.ui.state import Workbench

_PAUSE_SECONDS = 0.8
_FEWEST_WORDS = 4
_KEPT_SECONDS = 240  # By default, Ollama unloads a model after 5 idle minutes.


class ReadingAhead:
    def __init__(self, bench: "Workbench") -> None:
        self._bench = bench
        self._draft = ""
        self._changed = asyncio.Event()
        self._warmed: object = None  # the catalog and model whose prefix has been read
        self._warmed_at = 0.0
        self._task: asyncio.Task[None] | None = None

    def typed(self, draft: str = "") -> None:
        self._draft = draft
        self._changed.set()
        self._task = self._task or asyncio.create_task(self._work())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _work(self) -> None:
        """One request at a time, and none is cut short, so that the server keeps what it read."""
        while True:
            await self._changed.wait()
            self._changed.clear()
            await asyncio.sleep(_PAUSE_SECONDS if self._is_warm else 0)
            if not self._changed.is_set():
                with suppress(Nl2sqlError):
                    await self._read()

    @property
    def _subject(self) -> object:
        session, provider = self._bench.session, self._bench.provider
        return session and provider and (id(session.catalog), provider.model_name)

    @property
    def _is_warm(self) -> bool:
        return self._warmed == self._subject and time.time() < self._warmed_at + _KEPT_SECONDS

    async def _read(self) -> None:
        bench = self._bench
        session, provider = bench.session, bench.provider
        if not session or not provider or not provider.reads_ahead or bench.run:
            return
        from nl2sql.agent.warm_up import read_ahead

        models = await provider.models(bench.report)
        if not self._is_warm:
            self._warmed, self._warmed_at = self._subject, time.time()
            await read_ahead(session, models)
        elif len(self._draft.split()) >= _FEWEST_WORDS:
            await read_ahead(session, models, bench.request_for(self._draft, session))
