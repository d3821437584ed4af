"""Start llama.cpp's server in a child process, and send it requests."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from nl2sql.errors import ModelError
from nl2sql.models.embedded.child import Child, Packet
from nl2sql.models.embedded.gguf_header import NotLoadable

_SECONDS_TO_END = 2
# By default a thread spins for long while it waits for another. When some other program holds a
# core, that makes writing dozens of times slower, and on an idle machine it gains nothing.
_BRIEF_SPINS = {"GOMP_SPINCOUNT": "2000"}


class Refused(ModelError):
    """The server is well, but it could not do what one request asked."""

    def __init__(self, error: Packet) -> None:
        self.reason = str(error.get("message")).strip().partition("\n")[0][:200]
        super().__init__(
            f"The embedded model failed ({self.reason}). Ask again, or name another model in "
            "NL2SQL_EMBEDDED_MODEL."
        )


class LlamaServer:
    """This is one loaded model, with one slot that holds the tokens that it last read."""

    def __init__(self, child: Child, client: httpx.AsyncClient, context: int) -> None:
        self.context = context
        self._child = child
        self._client = client

    @classmethod
    async def start(
        cls, file: Path, template: str, context: int, prefixes: Path, timeout: float
    ) -> "LlamaServer":
        """Load a model, or raise NotLoadable with llama.cpp's reason for not doing so."""
        arguments = str(file), str(context), str(prefixes)
        child = await Child.start("llama_worker", *arguments, env=_BRIEF_SPINS)
        try:
            child.send({"template": template})
            if "missing" in (started := await child.receive()):
                raise ModelError(
                    f"llama.cpp cannot be started ({started['missing']}). Install what is missing "
                    "(on Debian and Ubuntu, libgomp.so.1 is in libgomp1), or use Ollama."
                )
            if "error" in started:
                raise NotLoadable(file, started["error"])
        except BaseException:
            await child.stop()
            raise
        client = httpx.AsyncClient(
            base_url=started["address"],
            headers={"Authorization": f"Bearer {started['key']}"},
            timeout=timeout,
            trust_env=False,  # A proxy must never see the prompts.
            verify=False,  # There is no TLS on loopback, and certificates are slow to load.
            limits=httpx.Limits(max_keepalive_connections=0),
        )
        return cls(child, client, context)

    @property
    def is_alive(self) -> bool:
        return self._child.is_alive

    async def call(self, path: str, body: Packet | None = None) -> Any:
        """Return the answer to a POST, or to a GET if there is no body."""
        async with self._response(path, body) as response:
            return json.loads(await response.aread())

    async def stream(self, path: str, body: Packet) -> AsyncGenerator[Packet]:
        """Yield the events of a streamed answer. Closing the generator stops the model."""
        async with self._response(path, body | {"stream": True}) as response:
            pending = b""
            async for received in response.aiter_bytes():
                # httpx would also split at the line separators of Unicode, which a reply may hold.
                *lines, pending = (pending + received).split(b"\n")
                for line in lines:
                    if line.startswith(b"data: {"):
                        event = json.loads(line.removeprefix(b"data: "))
                        if "error" in event:
                            raise Refused(event["error"])
                        yield event

    @asynccontextmanager
    async def _response(self, path: str, body: Packet | None) -> AsyncIterator[httpx.Response]:
        try:
            async with self._client.stream("POST" if body else "GET", path, json=body) as response:
                if response.is_error:
                    raise Refused(json.loads(await response.aread())["error"])
                yield response
        except httpx.TimeoutException:
            await self._child.stop()
            raise ModelError(
                f"The embedded model sent nothing for {self._client.timeout.read:g} s. Raise "
                "NL2SQL_MODEL_TIMEOUT, or name a smaller model in NL2SQL_EMBEDDED_MODEL."
            ) from None
        except httpx.TransportError:
            with suppress(TimeoutError):  # A process that is dying has its own exit code to give.
                await asyncio.wait_for(self._child.ending(), _SECONDS_TO_END)
            await self._child.stop()
            raise await self._child.ending() from None

    async def stop(self) -> None:
        await self._child.stop()
        await self._client.aclose()
