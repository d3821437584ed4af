"""Ask an OpenAI-compatible server about its models, and put its failures into plain words."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
import httpx2
import openai
from pydantic import SecretStr

from nl2sql.errors import ModelError, UsageError
from nl2sql.models.address import seconds_to_connect, without_login
from nl2sql.models.chat import ModelBusy, ModelInfo

_LOOKUP_SECONDS = 15
_USUAL_CONTEXT = 8192
# The protocol has no field for a context's length. These are vLLM's, Groq's, OpenRouter's, and
# the one in llama.cpp's `meta`.
_CONTEXT_FIELDS = "max_model_len", "context_window", "context_length", "n_ctx"


class OpenAIServer:
    """This holds the connection to one OpenAI-compatible server, which its models share."""

    def __init__(self, base_url: str, api_key: SecretStr | None, timeout: float) -> None:
        self._key = api_key.get_secret_value().strip() if api_key else ""
        try:
            self.address = without_login(base_url.strip())
        except httpx.InvalidURL:
            self.address = ""
        if not self.address.startswith(("http://", "https://")):
            raise UsageError(
                "OPENAI_BASE_URL is not valid. Write it like http://127.0.0.1:8080/v1."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError("OPENAI_API_KEY holds a character that no key has. Paste it again.")
        self.is_llama_cpp = False  # This is known once a model has been described.
        connect = seconds_to_connect(httpx.URL(self.address).host, timeout)
        self.client = openai.AsyncOpenAI(
            base_url=base_url.strip(),
            api_key=self._key or "none",  # The SDK insists on one, and a local server ignores it.
            timeout=openai.Timeout(timeout, connect=connect),
            max_retries=0,  # The run retries, so that its trace shows each wait.
            # Prompts go to the server that the user named: through no proxy, and no further.
            http_client=openai.DefaultAsyncHttpxClient(trust_env=False, follow_redirects=False),
        )

    async def answers(self) -> bool:
        try:
            await self._listed()
        except ModelBusy:
            return True
        except ModelError:
            return False
        return True

    async def installed(self) -> list[str]:
        return list(await self._listed())

    async def describe(self, name: str, context_tokens: int | None, tools: bool) -> ModelInfo:
        listed: dict[str, dict[str, Any]] = {}
        with suppress(ModelBusy):
            listed = await self._listed()
        self.is_llama_cpp = any(each.get("owned_by") == "llamacpp" for each in listed.values())
        # With one model, llama.cpp lists the path of its file, and answers to any name.
        is_sole = self.is_llama_cpp and len(listed) == 1
        facts = next(iter(listed.values())) if is_sole else listed.get(name, {})
        if isinstance(facts.get("meta"), dict):
            facts |= facts["meta"]
        sizes = map(facts.get, _CONTEXT_FIELDS)
        told = (size for size in sizes if isinstance(size, int) and size > 0)
        return ModelInfo(
            name=name,
            provider="openai",
            max_context=next(told, context_tokens or _USUAL_CONTEXT),
            native_tools=tools,
            structured_output=True,
        )

    async def _listed(self) -> dict[str, dict[str, Any]]:
        with self.translated_errors(), suppress(openai.NotFoundError):  # Some servers only chat.
            page = await self.client.models.list(timeout=_LOOKUP_SECONDS)
            return {model.id: dict(model) for model in page.data or ()}
        return {}

    async def render(self, model: str, messages: list[dict[str, Any]]) -> str:
        """Return the prompt that llama.cpp makes of some messages, or "" if it does not tell."""
        if not self.is_llama_cpp:
            return ""
        url = str(self.client.base_url).rstrip("/").removesuffix("/v1") + "/apply-template"
        try:
            body = {"model": model, "messages": messages}
            rendered = await self.client.post(url, cast_to=object, body=body)
        except openai.APIStatusError as error:
            if error.status_code in ModelBusy.STATUSES:
                raise
            return ""
        return str(rendered.get("prompt", "")) if isinstance(rendered, dict) else ""

    async def close(self) -> None:
        await self.client.close()

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        """Turn the SDK's errors into a ModelError that names the address."""
        where = f"The model server at {self.address}"
        try:
            yield
        except openai.APITimeoutError:
            raise ModelError(
                f"{where} stopped answering. Restart it, or raise NL2SQL_MODEL_TIMEOUT."
            ) from None
        except (openai.APIConnectionError, httpx2.HTTPError):
            raise ModelError(
                f"{where} cannot be reached, or hung up. Start it, or correct OPENAI_BASE_URL."
            ) from None
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise ModelError(f"{where} refused access. Check OPENAI_API_KEY.") from None
        except openai.APIError as error:
            if isinstance(error, openai.APIStatusError) and error.status_code in ModelBusy.STATUSES:
                wait = error.response.headers.get("Retry-After")
                raise ModelBusy(where, error.status_code, wait) from None
            said = str(error.body.get("message")) if isinstance(error.body, dict) else error.message
            said = said.replace(self._key, "***") if self._key else said
            raise ModelError(
                f"{where} reported an error: {said[:300]}. Check OPENAI_MODEL and OPENAI_BASE_URL."
            ) from None
        except (ValueError, TypeError, AttributeError):
            raise ModelError(
                f"{self.address} does not answer as an OpenAI-compatible server does. "
                "Correct OPENAI_BASE_URL, which usually ends in /v1."
            ) from None
