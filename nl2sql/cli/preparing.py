"""`doctor --prepare`: fetch the models, and then use each as it would be used offline."""

from contextlib import aclosing

from nl2sql.agent.prompts.messages import user
from nl2sql.cli.console import ProgressReport, say
from nl2sql.cli.diagnosis import Finding
from nl2sql.errors import Nl2sqlError
from nl2sql.models.chat import ChatRequest, ModelNotPulled, Sampling
from nl2sql.models.provider import Models, Provider
from nl2sql.settings import Settings

_USUAL_CONTEXT = 8192  # Another size would make Ollama load the model again for a question.


async def prepare_for_offline(settings: Settings) -> list[Finding]:
    try:
        async with aclosing(await Provider.choose(settings)) as provider:
            return [*await _embedding_model(provider), await _chat_models(provider)]
    except Nl2sqlError as error:
        return [Finding("PROBLEM", "offline", str(error))]


async def _embedding_model(provider: Provider) -> list[Finding]:
    if (embedder := provider.embedder) is None:
        return []
    await embedder.start(say, download=True)
    if await embedder.similarities("price", ["cost"]):
        return [Finding("ok", "offline", f"{embedder.name} loads and works with no network")]
    advice = "Check the network, or set NL2SQL_EMBEDDING_MODEL=none."
    return [Finding("PROBLEM", "offline", f"{embedder.name} is not ready. {advice}")]


async def _chat_models(provider: Provider) -> Finding:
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
