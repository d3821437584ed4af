"""Chat with a model that cannot be converted to GGUF, which torch runs in a child process."""

import asyncio

from nl2sql.errors import ModelError
from nl2sql.models.chat import ChatRequest, ModelInfo, OnDelta, PromptTooLong, Reply
from nl2sql.models.embedded.child import Child, Packet
from nl2sql.models.streaming import ReplyStream


class TorchChat:
    """This is the `ChatModel` for any folder that transformers can load."""

    def __init__(self, info: ModelInfo, folder: str, worker: Child) -> None:
        self.info = info
        self.reused_tokens = 0  # how much of the last prompt was already in the cache
        self._folder = folder
        self._worker = worker
        self._requests = 0
        self._turn = asyncio.Lock()

    @classmethod
    async def start(cls, name: str, folder: str) -> "TorchChat":
        worker, facts = await _load(name, folder)
        return cls(ModelInfo(name=name, provider="embedded", **facts), folder, worker)

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        async with self._turn:
            if not self._worker.is_alive:
                self._worker, _ = await _load(self.info.name, self._folder)
            self._requests += 1
            self._worker.send({"number": self._requests, "request": request.model_dump()})
            try:
                return await self._collect(request, on_delta)
            except asyncio.CancelledError:
                self._worker.send({"cancel": self._requests})
                raise

    async def _collect(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        stream = ReplyStream(request.sampling, on_delta)
        while True:
            packet = await self._worker.receive()
            if packet["number"] != self._requests:
                continue  # the tail of a cancelled reply
            if "too_long" in packet:
                raise PromptTooLong(self.info, request.context_tokens)
            if "reply" in packet:
                self.reused_tokens = packet["reused"]
                return stream.reply(**packet["reply"])
            if not stream.is_finished:
                stream.add(packet["text"])
                if stream.is_finished:  # The worker then sends its counts.
                    self._worker.send({"cancel": self._requests})

    async def close(self) -> None:
        await self._worker.stop()


async def _load(name: str, folder: str) -> tuple[Child, Packet]:
    # Set before the import, this is the only switch that keeps transformers off the network.
    worker = await Child.start("torch_worker", folder, env={"HF_HUB_OFFLINE": "1"})
    try:
        facts = await worker.receive()
        if "error" in facts:
            raise ModelError(
                f"{name} cannot be loaded ({facts['error']}). "
                "Name a transformers chat model in NL2SQL_EMBEDDED_MODEL."
            )
    except BaseException:
        await worker.stop()
        raise
    return worker, facts
