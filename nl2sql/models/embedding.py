"""Compare texts by meaning, with an embedding model in a child process."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from nl2sql.errors import ModelError
from nl2sql.models.embedded import client
from nl2sql.models.embedded.child import Child

_SECONDS_FOR_A_COMPARISON = 10
_PREPARE = "Examples are matched by words until `nl2sql doctor --prepare` fetches it."
_INSTEAD = "Examples are matched by words instead. NL2SQL_EMBEDDING_MODEL=none keeps it so."


class Embedder:
    """This loads the embedding model in the background, so that no caller has to wait for it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._worker: Child | None = None
        self._loading: asyncio.Task[None] | None = None
        self._has_tried_download = False
        self._requests = 0
        self._turn = asyncio.Lock()

    @property
    def is_ready(self) -> bool:
        return self._worker is not None and self._worker.is_alive

    def start(
        self, tell: Callable[[str], object], download: bool, is_needed: bool = False
    ) -> "asyncio.Task[None]":
        """Begin to load the model. With `download` it is fetched if need be, one try at most.

        `is_needed` means that a question is waiting, so the user is told if the model is missing.
        """
        earlier = self._loading
        if earlier is None or (download and not self._has_tried_download):
            self._has_tried_download = download
            loading = self._load(earlier, tell, download, is_needed)
            self._loading = earlier = asyncio.create_task(loading)
        return earlier

    async def similarities(self, text: str, others: Sequence[str]) -> list[float] | None:
        """Return the cosine of `text` to each of `others`, or None if the model is not ready."""
        async with self._turn:
            if self._worker is None or not self.is_ready:
                return None
            self._requests += 1
            self._worker.send({"number": self._requests, "text": text, "others": list(others)})
            with suppress(ModelError, TimeoutError):
                async with asyncio.timeout(_SECONDS_FOR_A_COMPARISON):
                    while (packet := await self._worker.receive())["number"] != self._requests:
                        pass  # the reply to a run that was cancelled
                    return list(packet["similarities"] or ()) or None
            return None

    async def aclose(self) -> None:
        if self._loading:
            self._loading.cancel()
            await asyncio.gather(self._loading, return_exceptions=True)
        if self._worker:
            await self._worker.stop()

    async def _load(
        self,
        earlier: "asyncio.Task[None] | None",
        tell: Callable[[str], object],
        download: bool,
        is_needed: bool,
    ) -> None:
        if earlier:
            await earlier
        try:
            if self.is_ready or await self._open():
                return
            if not download:
                if is_needed:
                    tell(f"The embedding model {self.name} is not on this machine. {_PREPARE}")
                return
            tell(f"Downloading {self.name} from Hugging Face, once, to match examples by meaning.")
            await client.download([self.name], lambda _: None)
            if not await self._open():
                raise ModelError("some of its files are missing")
        except ModelError:
            self._has_tried_download = True
            tell(f"The embedding model {self.name} cannot be fetched or loaded. {_INSTEAD}")

    async def _open(self) -> bool:
        """Start the child process, and return whether it found the model on this machine."""
        # Set before the import, this is the only switch that keeps it off the network.
        worker = await Child.start("embedding_worker", self.name, env={"HF_HUB_OFFLINE": "1"})
        try:
            if (await worker.receive())["found"]:
                self._worker = worker
        finally:
            if self._worker is not worker:
                await worker.stop()
        return self._worker is worker
