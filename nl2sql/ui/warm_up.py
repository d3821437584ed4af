"""Have the model read the schema while the screen is idle, and a question while it is typed."""

import asyncio
import time
from contextlib import suppress

from nl2sql.errors import Nl2sqlError
from nl2sql.ui.state import AppState

_PAUSE_SECONDS = 0.8
_FEWEST_WORDS = 4
_KEPT_SECONDS = 240  # By default, Ollama unloads a model after 5 idle minutes.


class WarmUp:
    """This decides when to warm the model up, so that it is not asked at every key."""

    def __init__(self, state: AppState) -> None:
        self._state = state
        self._draft = ""
        self._changed = asyncio.Event()
        self._warmed: object = None  # the catalog and model whose prefix has been read
        self._warmed_at = 0.0
        self._task: asyncio.Task[None] | None = None

    def begin(self) -> None:
        """Warm the model up, if both the source and the provider are there by now."""
        self.typed(self._draft)

    def typed(self, draft: str) -> None:
        """Note what is in the Ask box now, and warm the model up once the typing pauses."""
        self._draft = draft
        self._changed.set()
        self._task = self._task or asyncio.create_task(self._work())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _work(self) -> None:
        """Send one request at a time and cut none short, so that the server keeps what it read."""
        while True:
            await self._changed.wait()
            self._changed.clear()
            await asyncio.sleep(_PAUSE_SECONDS if self._is_warm else 0)
            if not self._changed.is_set():
                with suppress(Nl2sqlError):
                    await self._warm()

    @property
    def _subject(self) -> object:
        workspace, provider = self._state.workspace, self._state.provider
        return workspace and provider and (id(workspace.catalog), provider.model_name)

    @property
    def _is_warm(self) -> bool:
        return self._warmed == self._subject and time.time() < self._warmed_at + _KEPT_SECONDS

    async def _warm(self) -> None:
        state = self._state
        if not state.workspace or not state.provider or state.runs.live:
            return
        assistant = await state.assistant()
        if not await assistant.models.for_warm_up():  # A missing model must not count as warm.
            return
        if not self._is_warm:
            self._warmed, self._warmed_at = self._subject, time.time()
            await assistant.warm_up()
        elif len(self._draft.split()) >= _FEWEST_WORDS:
            await assistant.warm_up(state.runs.request_for(self._draft, state.workspace))
