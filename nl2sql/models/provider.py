"""Choose where the models run, and hold those that a run talks to."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from nl2sql.errors import UsageError
from nl2sql.extras import require_extra
from nl2sql.models.address import is_this_machine
from nl2sql.models.chat import ChatModel, OnProgress
from nl2sql.models.embedded.client import find_local, start_embedded
from nl2sql.models.embedding import Embedder
from nl2sql.models.ollama_chat import OllamaChat
from nl2sql.models.ollama_server import OllamaServer
from nl2sql.models.pacing import Pace, Paced
from nl2sql.settings import Settings

if TYPE_CHECKING:
    from nl2sql.models.openai_server import OpenAIServer


@dataclass(frozen=True)
class Models:
    """These are the models that a run talks to, each in its role."""

    main: ChatModel
    react: ChatModel  # runs the tool rounds; `main` itself unless a second one is set
    embedder: Embedder | None = None
    fallback: ChatModel | None = None  # takes over from a model that stays busy

    @property
    def all(self) -> list[ChatModel]:
        return list(dict.fromkeys(filter(None, [self.main, self.react, self.fallback])))

    def wrapped(self, wrap: Callable[[ChatModel], ChatModel]) -> "Models":
        new = {model: wrap(model) for model in self.all}
        fallback = new[self.fallback] if self.fallback else None
        return Models(new[self.main], new[self.react], self.embedder, fallback)


class Provider:
    """A provider is where the models run: Ollama, an OpenAI-compatible server, or our own child."""

    def __init__(self, settings: Settings, server: "OllamaServer | OpenAIServer | None") -> None:
        self.server = server  # None where the embedded model is used
        self.ollama = server if isinstance(server, OllamaServer) else None
        name = settings.embedding_model
        self.embedder = Embedder(name) if settings.examples and name.lower() != "none" else None
        self._settings = settings
        self._models: Models | None = None
        self._has_tried_embedded = False
        self._connecting = asyncio.Lock()

    @classmethod
    async def choose(cls, settings: Settings) -> "Provider":
        """Use the provider or host that was named, else a local Ollama, else the embedded model.

        One that was named is used even while it is down, so that the user hears of the fault.
        """
        if settings.provider == "embedded":
            return cls(settings, None)
        if settings.provider == "openai":
            return cls(settings, await asyncio.to_thread(_openai_server, settings))
        server = await asyncio.to_thread(
            OllamaServer, settings.ollama_host, settings.ollama_api_key, settings.model_timeout
        )
        if settings.provider or settings.ollama_host or await server.answers():
            return cls(settings, server)
        await server.close()
        return cls(settings, None)

    @property
    def model_name(self) -> str:
        return (
            self._models.main.info.name
            if self._models
            else self._configured_name or "embedded model"
        )

    @property
    def _configured_name(self) -> str | None:
        settings = self._settings
        if self.ollama:
            return settings.ollama_model
        return settings.openai_model if self.server else settings.embedded_model

    @property
    def remote_host(self) -> str | None:
        """Return the host that the prompts go to, if that is not this machine.

        A local Ollama may pass a model's prompts on. It says so once it is asked about the model,
        so read this again after `models`. Until then only a cloud model's name gives it away.
        """
        host = urlsplit(self.server.address).hostname if self.server else None
        if host and not is_this_machine(host):
            return host
        settings = self._settings
        roles = self._configured_name, settings.ollama_react_model, settings.fallback_model
        connected = [model.info.name for model in self._models.all] if self._models else []
        names = connected or [name for name in roles if name]
        told = self.ollama.remote_hosts if self.ollama else {}
        is_cloud = self.server and any(name.endswith((":cloud", "-cloud")) for name in names)
        return next(filter(None, map(told.get, names)), "ollama.com" if is_cloud else None)

    @property
    def may_warm_up(self) -> bool:
        """Return whether to send prompts unasked. That is never done off this machine."""
        return self._settings.warm_up and not self.remote_host

    async def starts_quickly(self) -> bool:
        """Return whether the models can be had with no download, no conversion and no torch."""
        if self.server or self._models:
            return True
        if self._has_tried_embedded:  # It failed, and only a question shows the user why.
            return False
        model = await asyncio.to_thread(find_local, self._settings.embedded_model)
        return model is not None and model.is_gguf

    @property
    def notice(self) -> str | None:
        """Return what to say, once, about a provider that the user may not expect."""
        if host := self.remote_host:
            return f"The model is not on this machine: the schema and some values go to {host}."
        if self.server or self._settings.provider:
            return None
        return "No Ollama answered, so the embedded model is used."

    async def models(self, on_progress: OnProgress) -> Models:
        """Return the chat models. The first call connects, downloads and loads as needed."""
        async with self._connecting:
            if self._models is None:
                self._models = await self._connect(on_progress)
            return self._models

    async def ready(
        self, on_progress: OnProgress, tell: Callable[[str], object], download: bool = False
    ) -> Models:
        """Return the models once the embedding model has loaded too, or is known to be missing."""
        loading = self.embedder.start(tell, download, is_needed=True) if self.embedder else None
        models = await self.models(on_progress)
        if loading:
            await asyncio.shield(loading)
        return models

    def load_embedder(self, tell: Callable[[str], object], download: bool) -> None:
        """Load the embedding model in the background. Until then, examples are matched by words."""
        if self.embedder:
            self.embedder.start(tell, download)

    def switch_model(self, name: str, instead_of: str | None = None) -> None:
        """Use another Ollama model, in place of the main one or of the one named."""
        settings = self._settings
        roles = ["ollama_model", "ollama_react_model", "fallback_model"]
        changed = (
            [r for r in roles if getattr(settings, r) == instead_of] if instead_of else roles[:1]
        )
        self._settings = settings.model_copy(update=dict.fromkeys(changed, name))
        self._models = None

    async def _connect(self, on_progress: OnProgress) -> Models:
        settings, server = self._settings, self.server
        if server is None:
            try:
                embedded = await start_embedded(settings, on_progress)
            finally:
                self._has_tried_embedded = True
            return Models(embedded, embedded, self.embedder)
        main = self.model_name
        react = (self.ollama and settings.ollama_react_model) or main
        names = dict.fromkeys(filter(None, [main, react, settings.fallback_model]))
        by_name = {name: await self._on_server(server, name) for name in names}
        fallback = by_name.get(settings.fallback_model or "")
        models = Models(by_name[main], by_name[react], self.embedder, fallback)
        if settings.requests_per_minute:
            pace = Pace(settings.requests_per_minute)
            return models.wrapped(lambda model: Paced(model, pace))
        return models

    async def _on_server(self, server: "OllamaServer | OpenAIServer", name: str) -> ChatModel:
        if isinstance(server, OllamaServer):
            return OllamaChat(server, await server.describe(name))
        from nl2sql.models.openai_chat import OpenAIChat

        context, tools = self._settings.context_tokens, self._settings.native_tools
        return OpenAIChat(server, await server.describe(name, context, tools))

    async def aclose(self) -> None:
        if self.embedder:
            await self.embedder.aclose()
        if self._models:
            await self._models.main.close()
        if self.server:
            await self.server.close()


def _openai_server(settings: Settings) -> "OpenAIServer":
    # There is no default address, so that nothing goes to a service that the user did not name.
    if not settings.openai_base_url or not settings.openai_model:
        raise UsageError(
            "NL2SQL_PROVIDER=openai needs a server and a model. Set OPENAI_BASE_URL, "
            "as in http://127.0.0.1:8080/v1, and OPENAI_MODEL."
        )
    require_extra("openai", "An OpenAI-compatible server")
    from nl2sql.models.openai_server import OpenAIServer

    return OpenAIServer(settings.openai_base_url, settings.openai_api_key, settings.model_timeout)
