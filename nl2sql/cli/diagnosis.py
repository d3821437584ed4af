"""Examine the set-up for `nl2sql doctor`, and with `--prepare` fetch and try the models."""

import platform
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from importlib.metadata import version
from typing import Literal, NamedTuple

from nl2sql import __version__
from nl2sql.agent.prompts.messages import user
from nl2sql.cli.console import ProgressReport, say
from nl2sql.errors import Nl2sqlError
from nl2sql.folders import make_private
from nl2sql.models.chat import ChatRequest, ModelNotPulled, Sampling
from nl2sql.models.embedded.cache import model_folder
from nl2sql.models.embedded.client import DEFAULT_MODELS, find_local
from nl2sql.models.embedded.gguf_header import read_header
from nl2sql.models.provider import Models, Provider
from nl2sql.printable import counted
from nl2sql.settings import Settings
from nl2sql.sources.open.opener import open_source
from nl2sql.trace.langfuse.destination import destination_of
from nl2sql.trace.langfuse.errors import DeliveryError, SetupError, cannot_store
from nl2sql.trace.langfuse.outbox import Outbox

_LIBRARIES = "duckdb", "textual", "torch", "xllamacpp"
_USUAL_CONTEXT = 8192  # Another size would make Ollama load the model again for a question.


class Finding(NamedTuple):
    """A finding is one line of what `nl2sql doctor` prints."""

    level: Literal["ok", "note", "warning", "PROBLEM"]
    topic: str
    message: str


async def diagnose(settings: Settings, sources: list[str]) -> list[Finding]:
    """Check each part of the set-up, downloading nothing."""
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    versions = f"nl2sql {__version__}, Python {platform.python_version()}, {libraries}"
    return [
        Finding("ok", "versions", versions),
        *_storage(settings),
        *_source(settings, sources),
        *[finding async for finding in _models(settings)],
        _embedding_model(settings.embedding_model),
        _langfuse(settings),
    ]


def _storage(settings: Settings) -> Iterator[Finding]:
    folders = settings.folders
    state = "read from" if folders.config_file.exists() else "no file at"
    yield Finding("ok", "config", f"{state} {folders.config_file}")
    try:
        tempfile.TemporaryFile(dir=make_private(folders.traces)).close()
        yield Finding("ok", "traces", f"kept in {folders.traces}")
    except OSError as error:
        message = f"{folders.traces} cannot be written ({error.strerror}). Set NL2SQL_HOME."
        yield Finding("PROBLEM", "traces", message)


def _source(settings: Settings, names: list[str]) -> Iterator[Finding]:
    try:
        source = open_source(names, settings)
        with source.connect() as connection:
            tables = counted(len(connection.tables()), "table")
        powers = [server.write_access() for server in source.servers]
    except Nl2sqlError as error:
        yield Finding("PROBLEM", "source", str(error))
        return
    yield Finding("ok", "source", f"{source.name}: {tables}, read-only, on {source.dialect}")
    for notice in source.notices:
        yield Finding("note", "source", notice)
    for access in filter(None, powers):
        advice = "nl2sql only reads, but a role that can do no more is safer. To make one:"
        yield Finding("warning", "role", f"{access.warning} {advice}\n{access.remedy}")


async def _models(settings: Settings) -> AsyncIterator[Finding]:
    try:
        async with aclosing(await Provider.choose(settings)) as provider:
            if notice := provider.notice:
                yield Finding("note", "server", notice)
            if provider.server is None:
                yield _embedded_model(settings.embedded_model)
                yield _saved_prefixes(settings)
                return
            installed = counted(len(await provider.server.installed()), "model")
            kind = "Ollama" if provider.ollama else "OpenAI-compatible,"
            yield Finding("ok", "server", f"{kind} at {provider.server.address}, with {installed}")
            models = await provider.models(lambda _: None)
            if provider.notice and provider.notice != notice:  # Ollama passes a model's prompts on.
                yield Finding("note", "server", provider.notice)
            for info in (model.info for model in models.all):
                tools = "native tools" if info.native_tools else "tools through text"
                thinking = "thinking" if info.thinking else "no thinking"
                context = f"context up to {info.max_context:,} tokens"
                yield Finding("ok", "model", f"{info.name}: {tools}, {thinking}, {context}")
    except Nl2sqlError as error:
        yield Finding("PROBLEM", "model", str(error))


def _embedded_model(named: str | None) -> Finding:
    if (model := find_local(named)) is None:
        state = "embedded; the first question downloads it from Hugging Face"
        return Finding("note", "model", f"{named or DEFAULT_MODELS[0]}, {state}")
    if not model.is_gguf:
        state = "the first question converts it for llama.cpp, or else runs it in torch"
        return Finding("ok", "model", f"{model.name}, embedded, from {model.path}; {state}")
    context = f"context up to {read_header(model.path).max_context:,} tokens"
    return Finding("ok", "model", f"{model.name}, embedded, from {model.path}; {context}")


def _saved_prefixes(settings: Settings) -> Finding:
    folder, limit = settings.folders.prefixes, settings.prefix_cache_mb
    sizes = [file.stat().st_size for file in folder.glob("*.prefix")]
    used = f"{sum(sizes) / 1e6:,.0f} of {limit:,} MB"
    return Finding("ok", "prefixes", f"{len(sizes)} saved, taking {used}, in {folder}")


def _embedding_model(name: str) -> Finding:
    if name.lower() == "none":
        return Finding("ok", "embedding", "off, so examples are matched by words")
    if model_folder(name):
        return Finding("ok", "embedding", f"{name}, already downloaded")
    return Finding("note", "embedding", f"{name} is not on this machine; --prepare fetches it")


def _langfuse(settings: Settings) -> Finding:
    try:
        if (destination := destination_of(settings)) is None:
            return Finding("ok", "langfuse", "no keys, so nothing is sent")
        from nl2sql.trace.langfuse.client import Client

        with closing(Client(destination)) as client:
            client.project_id()
        waiting = counted(len(Outbox(settings, destination).backlog().waiting), "run")
    except (SetupError, DeliveryError) as error:
        return Finding("PROBLEM", "langfuse", str(error))
    except OSError as error:
        return Finding("PROBLEM", "langfuse", str(cannot_store(error)))
    values = "sent" if settings.langfuse_send_values else "left out"
    message = f"{destination.url} accepts the keys; {waiting} waiting; stored values are {values}"
    return Finding("ok", "langfuse", message)


async def prepare_for_offline(settings: Settings) -> list[Finding]:
    """Download the models that are missing, and make each of them reply once."""
    try:
        async with aclosing(await Provider.choose(settings)) as provider:
            return [*await _prepared_embedder(provider), await _prepared_chat_models(provider)]
    except Nl2sqlError as error:
        return [Finding("PROBLEM", "offline", str(error))]


async def _prepared_embedder(provider: Provider) -> list[Finding]:
    if (embedder := provider.embedder) is None:
        return []
    await embedder.start(say, download=True)
    if await embedder.similarities("price", ["cost"]):
        return [Finding("ok", "offline", f"{embedder.name} loads and works with no network")]
    advice = "Check the network, or set NL2SQL_EMBEDDING_MODEL=none."
    return [Finding("PROBLEM", "offline", f"{embedder.name} is not ready. {advice}")]


async def _prepared_chat_models(provider: Provider) -> Finding:
    try:
        models = await _fetched(provider)
        for model in models.all:
            request = ChatRequest(
                messages=(user("Hello"),),
                sampling=Sampling(temperature=0, max_tokens=1),
                context_tokens=min(model.info.max_context, _USUAL_CONTEXT),
            )
            await model.chat(request, lambda _: None)
    except Nl2sqlError as error:
        return Finding("PROBLEM", "offline", str(error))
    names = " and ".join(model.info.name for model in models.all)
    if host := provider.remote_host:
        return Finding("warning", "offline", f"{names} replied, but only while {host} is in reach")
    return Finding("ok", "offline", f"{names} replied, from this machine")


async def _fetched(provider: Provider) -> Models:
    pulled = set()
    while True:
        try:
            return await provider.models(ProgressReport())
        except ModelNotPulled as missing:
            if provider.ollama is None or missing.name in pulled:
                raise
            pulled.add(missing.name)
            say(f"Downloading {missing.name} through Ollama.")
            await provider.ollama.pull(missing.name, ProgressReport())
