"""Find, load and chat with the embedded model, from the app's side of the child process."""

import asyncio
from pathlib import Path

from nl2sql.errors import ModelError
from nl2sql.models.chat import (
    ChatRequest,
    Delta,
    ModelInfo,
    OnDelta,
    OnProgress,
    Progress,
    PromptTooLong,
    Reply,
)
from nl2sql.models.embedded.child import Child, Packet

DEFAULT_MODELS = ("Qwen/Qwen3-1.7B", "HuggingFaceTB/SmolLM2-1.7B-Instruct")


class EmbeddedChat:
    """This is the `ChatModel` whose replies are generated in a child process."""

    def __init__(self, info: ModelInfo, folder: str, worker: Child) -> None:
        self.info = info
        self.reused_tokens = 0  # how much of the last prompt was already in the cache
        self._folder = folder
        self._worker = worker
        self._requests = 0
        self._turn = asyncio.Lock()

    @classmethod
    async def start(cls, named: str | None, on_progress: OnProgress) -> "EmbeddedChat":
        name, folder = await locate(named, on_progress)
        on_progress(Progress(f"Loading {name}", total=0))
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
        while True:
            packet = await self._worker.receive()
            if packet["number"] != self._requests:
                continue  # the tail of a cancelled reply
            if "too_long" in packet:
                raise PromptTooLong(self.info, request.context_tokens)
            if "reply" in packet:
                self.reused_tokens = packet["reused"]
                return Reply.model_validate(packet["reply"])
            on_delta(Delta(packet["text"]))

    async def close(self) -> None:
        await self._worker.stop()


def embedded_state(named: str | None) -> tuple[bool, str]:
    """Return whether the model is ready for use offline, and a description of its state."""
    from nl2sql.models.embedded.cache import cached_folder  # The hub's client is slow to import.

    if folder := _named_folder(named):
        return True, f"embedded, from the folder {folder}"
    names = [named] if named else DEFAULT_MODELS
    if name := next(filter(cached_folder, names), None):
        return True, f"{name}, embedded and already downloaded"
    return False, f"{names[0]}, embedded; the first question downloads it from Hugging Face"


def _named_folder(named: str | None) -> Path | None:
    if named and (folder := Path(named).expanduser()).is_dir():
        return folder.absolute()
    if named and (named.startswith(("/", ".", "~")) or named.count("/") > 1):
        raise ModelError(f"The folder {named} does not exist. Correct NL2SQL_EMBEDDED_MODEL.")
    return None


async def locate(named: str | None, on_progress: OnProgress) -> tuple[str, str]:
    """Return the model's name and folder, after downloading it if need be."""
    if folder := _named_folder(named):
        return folder.name, str(folder)
    child = await Child.start("download", *([named] if named else DEFAULT_MODELS))
    try:
        while "message" in (packet := await child.receive()):
            on_progress(Progress(**packet))
    finally:
        await child.stop()
    if "error" in packet:
        raise ModelError(packet["error"])
    return packet["name"], packet["folder"]


async def _load(name: str, folder: str) -> tuple[Child, Packet]:
    # Set before the import, this is the only switch that keeps transformers off the network.
    worker = await Child.start("worker", folder, env={"HF_HUB_OFFLINE": "1"})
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
