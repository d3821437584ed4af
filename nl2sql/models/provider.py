"""Choose between Ollama and the embedded model, and hold the models that a run talks to."""

import asyncio
from dataclasses import dataclass

from nl2sql.models.chat import ChatModel, OnProgress
from nl2sql.models.embedded.client import EmbeddedChat
from nl2sql.models.embedding import Embedder
from nl2sql.models.ollama_chat import OllamaChat
from nl2sql.models.ollama_server import OllamaServer
from nl2sql.settings import Effort, Settings


@dataclass(frozen=True)
class Models:
    main: ChatModel
    react: ChatModel  # runs the tool rounds; `main` itself unless a second one is set
    embedder: Embedder | None = None


class Provider:
    def __init__(self, settings: Settings, ollama: OllamaServer | None) -> None:
        self.ollama = ollama  # None where the embedded model is used
        name = settings.embedding_model
        self.embedder = Embedder(name) if settings.examples and name.lower() != "none" else None
        self._settings = settings
        self._models: Models | None = None
        self._connecting = asyncio.Lock()

    @classmethod
    async def choose(cls, settings: Settings) -> "Provider":
        """A host or provider that the user named is used whether it is up or not."""
        if settings.provider == "embedded":
            return cls(settings, None)
        server = await asyncio.to_thread(
            OllamaServer, settings.ollama_host, settings.ollama_api_key, settings.model_timeout
        )
        if settings.provider or settings.ollama_host or await server.answers():
            return cls(settings, server)
        await server.close()
        return cls(settings, None)

    @property
    def model_name(self) -> str:
        if self._models:
            return self._models.main.info.name
        if self.ollama:
            return self._settings.ollama_model
        return self._settings.embedded_model or "embedded model"

    @property
    def default_effort(self) -> Effort:
        return Effort.BALANCED if self.ollama else Effort.FAST

    @property
    def notice(self) -> str | None:
        """What to say, once, about a provider that the user did not ask for."""
        if self.ollama or self._settings.provider:
            return None
        return (
            "No Ollama answered, so the embedded model is used. It is slow on a CPU: "
            "Ollama (`ollama serve`) is quicker."
        )

    async def models(self, on_progress: OnProgress) -> Models:
        """Connect, download and load as needed, the first time."""
        async with self._connecting:
            if self._models is None:
                self._models = await self._connect(on_progress)
            return self._models

    def switch_model(self, name: str, instead_of: str | None = None) -> None:
        """Use another Ollama model, in place of the main one or of the one named."""
        settings = self._settings
        roles = {"ollama_model": settings.ollama_model}
        if instead_of:
            roles["ollama_react_model"] = settings.ollama_react_model or ""
        changed = {role: name for role, now in roles.items() if instead_of in (None, now)}
        self._settings = settings.model_copy(update=changed)
        self._models = None

    async def _connect(self, on_progress: OnProgress) -> Models:
        if self.ollama is None:
            embedded = await EmbeddedChat.start(self._settings.embedded_model, on_progress)
            return Models(embedded, embedded, self.embedder)
        name, react_name = self._settings.ollama_model, self._settings.ollama_react_model
        main = OllamaChat(self.ollama, await self.ollama.describe(name))
        if react_name is None or react_name == name:
            return Models(main, main, self.embedder)
        react = OllamaChat(self.ollama, await self.ollama.describe(react_name))
        return Models(main, react, self.embedder)

    async def aclose(self) -> None:
        if self.embedder:
            await self.embedder.close()
        if self._models:
            await self._models.main.close()
        if self.ollama:
            await self.ollama.close()
