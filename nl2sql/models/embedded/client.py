"""Find the embedded model, download and convert it if need be, and start it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nl2sql.errors import ModelError
from nl2sql.models.chat import WORK_ENDED, ChatModel, OnProgress, Progress
from nl2sql.models.embedded.child import Child, Packet
from nl2sql.models.embedded.llama_chat import LlamaChat
from nl2sql.models.embedded.torch_chat import TorchChat
from nl2sql.models.estimate import with_estimate
from nl2sql.settings import Settings

# The second is for where the hub refuses the first.
DEFAULT_MODELS = ("unsloth/Qwen3-4B-Instruct-2507-GGUF", "ibm-granite/granite-3.3-2b-instruct")
# A machine that an earlier version prepared for use offline has one of these.
FORMER_DEFAULTS = ("Qwen/Qwen3-1.7B", "HuggingFaceTB/SmolLM2-1.7B-Instruct")


@dataclass(frozen=True)
class LocalModel:
    """This is a model on this machine: a GGUF file, or a folder that has not been converted."""

    name: str
    path: Path

    @property
    def is_gguf(self) -> bool:
        return self.path.is_file()


async def start_embedded(settings: Settings, on_progress: OnProgress) -> ChatModel:
    """Return the embedded model, loaded. llama.cpp runs it, unless it cannot be converted."""
    on_progress = with_estimate(on_progress)
    model = await obtain(settings.embedded_model, on_progress)
    name, path = model.name, model.path
    if not model.is_gguf:
        converted = await _work("convert", [name, str(path)], on_progress)
        if trait := converted.get("untested"):
            on_progress(Progress(f"Loading {name}", total=0))
            try:
                chat = await TorchChat.start(name, str(path))
            finally:
                on_progress(WORK_ENDED)
            advice = "A GGUF file of it would be several times quicker."
            on_progress(Progress(f"{name} runs in torch, because {trait}. {advice}"))
            return chat
        path = Path(converted["path"])
    return await LlamaChat.start(name, path, settings, on_progress)


async def obtain(named: str | None, on_progress: OnProgress) -> LocalModel:
    """Return the named model or the default, after downloading it if need be."""
    if model := await asyncio.to_thread(find_local, named):
        return model
    try:
        return await download([named] if named else list(DEFAULT_MODELS), on_progress)
    except ModelError:
        if named or not (former := _first_local(FORMER_DEFAULTS)):
            raise
        on_progress(Progress(f"The default model could not be fetched, so {former.name} is used."))
        return former


async def download(names: list[str], on_progress: OnProgress) -> LocalModel:
    """Download the first of the models that the hub does not refuse."""
    fetched = await _work("download", names, on_progress)
    return LocalModel(fetched["name"], Path(fetched["path"]))


def find_local(named: str | None) -> LocalModel | None:
    """Return the named model or the default, if it is on this machine. The hub is not asked."""
    if not named:
        return _first_local(DEFAULT_MODELS)
    path = Path(named).expanduser().absolute()
    if path.is_file():
        return LocalModel(path.name.removesuffix(".gguf"), path)

    from nl2sql.models.embedded import cache  # The hub's client is slow to import.

    found: Path | None
    if path.is_dir():
        name, has_safetensors = path.name, any(path.glob("*.safetensors"))
        found = path if has_safetensors else cache.gguf_in(path) or path
        if found == path and not has_safetensors and any(path.glob("*.gguf")):
            raise ModelError(
                f"{named} holds no whole 4-bit GGUF model to choose. Name one of its files in "
                "NL2SQL_EMBEDDED_MODEL."
            )
    elif _is_path(named):
        raise ModelError(f"{named} does not exist. Correct NL2SQL_EMBEDDED_MODEL.")
    else:
        name, found = named, cache.cached_model(named)
    if found and found.is_dir() and (converted := cache.converted_file(found)).exists():
        found = converted
    return LocalModel(name, found) if found else None


def _first_local(names: Sequence[str]) -> LocalModel | None:
    return next(filter(None, map(find_local, names)), None)


def _is_path(named: str) -> bool:
    """Return whether a name is meant as a path, and so must never be sent to the hub."""
    repository = named.partition(":")[0]
    return (
        named.startswith(("/", ".", "~"))
        or "\\" in named
        or named[1:3] == ":/"
        or repository.count("/") > 1
        or repository.endswith(".gguf")
    )


async def _work(module: str, arguments: list[str], on_progress: OnProgress) -> Packet:
    """Run a child process that reports its progress, and return its result."""
    child = await Child.start(module, *arguments)
    try:
        while "message" in (packet := await child.receive()):
            on_progress(Progress(**packet))
    finally:
        await child.stop()
    if "error" in packet:
        raise ModelError(packet["error"])
    return packet
