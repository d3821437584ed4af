"""Get the models ready for an assistant, when they are first needed."""

import asyncio

from nl2sql.agent.efforts import default_effort
from nl2sql.agent.front_end import FrontEnd
from nl2sql.models.chat import ModelNotPulled
from nl2sql.models.provider import Models, Provider
from nl2sql.settings import Effort, Settings


class ModelKeeper:
    """The keeper chooses a provider, connects to it, and asks the user about a missing model."""

    def __init__(
        self, settings: Settings, front_end: FrontEnd, given: Models | None = None
    ) -> None:
        """If models are `given`, they answer every question and no provider is chosen."""
        self.provider: Provider | None = None
        self._settings = settings
        self._front_end = front_end
        self._given = given
        self._choosing = asyncio.Lock()
        self._told: str | None = None

    @property
    def effort(self) -> Effort:
        """Return the effort of a question that names none."""
        return default_effort(self._settings)

    async def chosen_provider(self) -> Provider:
        """Return where the models run, choosing it the first time."""
        async with self._choosing:
            if self.provider is None:
                self.provider = await Provider.choose(self._settings)
                self._give_notice(self.provider)
            return self.provider

    async def ready(self) -> Models:
        """Return the models, ready to be asked. One that Ollama lacks is offered to the user."""
        if self._given:
            return self._given
        provider, front_end = await self.chosen_provider(), self._front_end
        while True:
            try:
                return await self._load(provider, front_end.downloads_embedder)
            except ModelNotPulled as missing:
                if not provider.ollama or not (name := await front_end.pick_model(missing)):
                    raise
                if name == missing.name:
                    await provider.ollama.pull(name, front_end.show_progress)
                else:
                    provider.switch_model(name, instead_of=missing.name)

    async def connect(self) -> None:
        """Get ready for the first question, without downloading anything or asking the user."""
        provider = await self.chosen_provider()
        provider.load_embedder(self._front_end.inform, download=False)
        if provider.server:  # The embedded model is loaded by a warm-up or by a question.
            await provider.models(self._front_end.show_progress)
            self._give_notice(provider)

    async def for_warm_up(self) -> Models | None:
        """Return the models if they may be warmed up. The user is asked nothing."""
        if self.provider is None or not self.provider.may_warm_up:
            return None
        if not await self.provider.starts_quickly():
            return None
        models = await self._load(self.provider, download=False)
        # Connecting may have shown that a model runs off this machine.
        return models if self.provider.may_warm_up else None

    async def _load(self, provider: Provider, download: bool) -> Models:
        front_end = self._front_end
        if front_end.waits_for_embedder:
            models = await provider.ready(front_end.show_progress, front_end.inform, download)
        else:
            models = await provider.models(front_end.show_progress)
            provider.load_embedder(front_end.inform, download)
        self._give_notice(provider)
        return models

    def _give_notice(self, provider: Provider) -> None:
        """Show the provider's notice if it is new, as it can be after connecting to a model."""
        notice, told = provider.notice, self._told
        self._told = notice
        if notice and notice != told:
            self._front_end.inform(notice)
