"""Ask an Ollama server what it holds, and put its failures into plain words."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, cast
from urllib.parse import urlsplit

import httpx
import ollama
from pydantic import BaseModel, Field, SecretStr

from nl2sql.errors import ModelError, UsageError
from nl2sql.models.address import seconds_to_connect, without_login
from nl2sql.models.chat import ModelBusy, ModelInfo, ModelNotPulled, OnProgress, Progress

DEFAULT_HOST = "http://127.0.0.1:11434"

# These requests take the server no work, so they are given less time than a reply is.
_SECONDS_BY_PATH = {"/api/ps": 2, "/api/show": 15, "/api/tags": 15}


class _Shown(ollama.ShowResponse):
    remote_host: str | None = None


class _ListedModel(ollama.ListResponse.Model):
    remote_host: str | None = None


class _Listed(ollama.ListResponse):
    models: Sequence[_ListedModel]


class _Rendered(BaseModel):
    debug_info: dict[str, Any] = Field({}, alias="_debug_info")


# The package's own classes drop the fields that these add.
_FULLER_RESPONSES = {ollama.ShowResponse: _Shown, ollama.ListResponse: _Listed}


class _Client(ollama.AsyncClient):
    """This adds what the package has no argument for: no cutting, short waits and more fields."""

    async def _request(self, cls: Any, method: str, path: str, **options: Any) -> Any:  # type: ignore[override]
        if path in ("/api/chat", "/api/generate"):
            # Left alone, the server drops the start of an over-long prompt and answers anyway.
            options["json"] |= {"truncate": False, "shift": False}
        wait = _SECONDS_BY_PATH.get(path, self._client.timeout.read)
        connect = seconds_to_connect(self._client.base_url.host, wait)
        options["timeout"] = httpx.Timeout(wait, connect=connect)
        return await super()._request(_FULLER_RESPONSES.get(cls, cls), method, path, **options)

    async def render(self, **chat: Any) -> str:
        """Return the prompt that a chat's messages make, or "" if the server does not tell."""
        body = {name: value for name, value in chat.items() if value is not None}
        body |= {"stream": False, "_debug_render_only": True}
        rendered = await self._request(_Rendered, "POST", "/api/chat", json=body)
        return str(rendered.debug_info.get("rendered_template", ""))

    @property
    def address(self) -> str:
        return str(self._client.base_url).rstrip("/")


class OllamaServer:
    """This holds the connection to one Ollama server, which all of its models share."""

    def __init__(self, host: str | None, api_key: SecretStr | None, timeout: float) -> None:
        self._key = api_key.get_secret_value().strip() if api_key else ""
        try:
            self.client = _Client(
                host or DEFAULT_HOST,
                headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
                timeout=timeout,
                # Prompts go to the server that the user named: through no proxy, and no further.
                transport=httpx.AsyncHTTPTransport(),
                follow_redirects=False,
                event_hooks={"response": [self._raise_if_busy]},
            )
        except (ValueError, httpx.InvalidURL):
            raise UsageError(
                f"OLLAMA_HOST or OLLAMA_API_KEY is not valid. Write a host like {DEFAULT_HOST}."
            ) from None
        self.address = without_login(self.client.address)
        # Each model that has been listed or described, with the host that its prompts go on to.
        self.remote_hosts: dict[str, str | None] = {}
        # Each model that has been described, with its family and its own stop strings.
        self.families: dict[str, str | None] = {}
        self.stops: dict[str, list[str]] = {}
        self.templated: set[str] = set()  # those whose prompts this server writes itself

    async def _raise_if_busy(self, response: httpx.Response) -> None:
        """Raise ModelBusy here, since the package's own error does not keep Retry-After."""
        if response.status_code in ModelBusy.STATUSES:
            wait = response.headers.get("Retry-After")
            raise ModelBusy(f"Ollama at {self.address}", response.status_code, wait)

    async def answers(self) -> bool:
        try:
            with self.translated_errors():
                await self.client.ps()
        except ModelBusy:
            return True
        except ModelError:
            return False
        return True

    async def installed(self) -> list[str]:
        with self.translated_errors():
            listed = cast(_Listed, await self.client.list()).models
            hosts = {each.model: _host_name(each.remote_host) for each in listed if each.model}
        self.remote_hosts |= hosts
        return list(hosts)

    async def describe(self, name: str) -> ModelInfo:
        with self.translated_errors():
            try:
                shown = cast(_Shown, await self.client.show(name))
            except ollama.ResponseError as error:
                if error.status_code != 404:
                    raise
                raise ModelNotPulled(name, self.address, await self.installed()) from None
            self.remote_hosts[name] = _host_name(shown.remote_host)
        self.families[name] = shown.details.family if shown.details else None
        self.stops[name] = _stop_strings(shown.parameters or "")
        if shown.template:
            self.templated.add(name)
        capabilities = shown.capabilities or ["completion"]
        if "completion" not in capabilities:
            raise ModelError(f"{name} is not a chat model. Pick another with --model.")
        facts = shown.modelinfo or {}
        lengths = [value for key, value in facts.items() if key.endswith(".context_length")]
        return ModelInfo(
            name=name,
            provider="ollama",
            max_context=lengths[0] if lengths else 8192,
            native_tools="tools" in capabilities,
            thinking="thinking" in capabilities,
            structured_output=True,
            remote_host=self.remote_hosts[name],
        )

    async def time_until_unloading(self, name: str) -> timedelta | None:
        """Return how much longer a model stays in memory, or None if it is not listed as there."""
        with self.translated_errors():
            for loaded in (await self.client.ps()).models:
                if loaded.model in (name, f"{name}:latest") and loaded.expires_at:
                    return loaded.expires_at - datetime.now(UTC)
        return None

    async def pull(self, name: str, on_progress: OnProgress) -> None:
        with self.translated_errors(
            f"Check the name {name} and the network, or pick an installed model."
        ):
            async for step in await self.client.pull(name, stream=True):
                on_progress(Progress(f"Pulling {name}", step.completed or 0, step.total or 0))

    async def close(self) -> None:
        await self.client.close()  # type: ignore[no-untyped-call]

    @contextmanager
    def translated_errors(
        self, next_step: str = "See the server's log, and try again."
    ) -> Iterator[None]:
        """Turn the client's errors into a ModelError that names the address."""
        where = f"Ollama at {self.address}"
        try:
            yield
        except (ConnectionError, httpx.ConnectError, httpx.ConnectTimeout):
            raise ModelError(
                f"Cannot reach {where}. Start it with `ollama serve`, or correct OLLAMA_HOST."
            ) from None
        except httpx.TimeoutException:
            raise ModelError(
                f"{where} stopped answering. Restart it, or raise NL2SQL_MODEL_TIMEOUT."
            ) from None
        except httpx.HTTPError:
            raise ModelError(f"The connection to {where} broke. {next_step}") from None
        except ollama.ResponseError as error:
            if "cloud is disabled" in str(error.error):
                raise ModelError(
                    f"This model runs off this machine, and {where} has remote models turned off. "
                    "Pick a local one with --model."
                ) from None
            if error.status_code in (401, 403):
                raise ModelError(f"{where} refused access. Check OLLAMA_API_KEY.") from None
            said = str(error.error).replace(self._key, "***") if self._key else str(error.error)
            reason = said[:300] or f"HTTP {error.status_code}"
            raise ModelError(f"{where} reported an error: {reason}. {next_step}") from None
        except (ValueError, TypeError, AttributeError):
            raise ModelError(
                f"{self.address} does not answer as Ollama does. Correct OLLAMA_HOST."
            ) from None


def _stop_strings(parameters: str) -> list[str]:
    """Return the stop strings among a model's parameters, which are lines like `stop "<|end|>"`."""
    quoted = re.findall(r'^stop +("(?:[^"\\\n]|\\.)*")$', parameters, re.M)
    return [ast.literal_eval(each) for each in quoted]  # Go escapes a string as Python does.


def _host_name(url: str | None) -> str | None:
    """Return the host of an address such as `https://ollama.com:443`, without any login in it."""
    if not url:
        return None
    return urlsplit(url if "//" in url else f"//{url}").hostname or "another host"
