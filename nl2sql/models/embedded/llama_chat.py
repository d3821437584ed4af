"""Chat with a GGUF model, which llama.cpp runs in a child process."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

from nl2sql.models.chat import (
    WORK_ENDED,
    ChatRequest,
    ModelInfo,
    OnDelta,
    OnProgress,
    Progress,
    PromptTooLong,
    Reply,
    ToolCall,
)
from nl2sql.models.embedded.child import Packet
from nl2sql.models.embedded.gguf_header import read_header
from nl2sql.models.embedded.llama_prompt import Prompt, prompt_for, without_clock
from nl2sql.models.embedded.llama_server import LlamaServer
from nl2sql.models.embedded.saved_prefixes import SavedPrefixes
from nl2sql.models.estimate import counting_down
from nl2sql.models.streaming import ReplyStream
from nl2sql.settings import Settings

_FIRST_CONTEXT = 4096  # tokens. Memory is taken for all of it, so it grows only when it must.
_BYTES_LOADED_A_SECOND = 500e6  # as measured on two cores
_FEWEST_REPORTED = 256  # A question of fewer new tokens is read without a bar.


class LlamaChat:
    """This is the `ChatModel` for a GGUF file. It reads each prefix once, and keeps it on disk."""

    def __init__(self, name: str, file: Path, settings: Settings, on_progress: OnProgress) -> None:
        header = read_header(file)
        self.info = ModelInfo(
            name=name,
            provider="embedded",
            max_context=header.max_context,
            thinking="enable_thinking" in header.chat_template,
            structured_output=True,
        )
        self.reused_tokens = 0  # how much of the last prompt did not have to be read
        self._file = file
        self._template = without_clock(header.chat_template)
        self._load_seconds = 1 + file.stat().st_size / _BYTES_LOADED_A_SECOND
        self._timeout = settings.model_timeout
        self._on_progress = on_progress
        self._saved = SavedPrefixes(settings.folders.prefixes, file, settings.prefix_cache_mb)
        self._server: LlamaServer | None = None
        self._held: list[int] = []  # the prefix that the server's slot starts with
        self._turn = asyncio.Lock()

    @classmethod
    async def start(
        cls, name: str, file: Path, settings: Settings, on_progress: OnProgress
    ) -> "LlamaChat":
        chat = await asyncio.to_thread(cls, name, file, settings, on_progress)
        try:
            server = await chat._loaded(_FIRST_CONTEXT)
            can = (await server.call("/props"))["chat_template_caps"]
        except BaseException:
            await chat.close()
            raise
        has_tools = can["supports_tools"] and can["supports_tool_calls"]
        chat.info = chat.info.model_copy(update={"native_tools": has_tools})
        return chat

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        async with self._turn:
            prompt = await prompt_for(await self._loaded(_FIRST_CONTEXT), request)
            context = min(request.context_tokens, self.info.max_context)
            if (room := min(request.sampling.max_tokens, context - prompt.length - 1)) < 1:
                raise PromptTooLong(self.info, request.context_tokens)
            server = await self._loaded(min(context, 1 << (prompt.length + room).bit_length()))
            was_restored = await self._hold(server, prompt.prefix)
            stream = ReplyStream(request.sampling, on_delta, prompt.is_started)
            reply = await self._reply(server, prompt, room, stream)
            if was_restored and self.reused_tokens < len(prompt.prefix):
                self._saved.discard(prompt.prefix)
                self._stop_saving("llama.cpp does not reuse it for this model")
            return reply

    async def _loaded(self, context: int) -> LlamaServer:
        """Return a running server with at least this context, loading the model if need be."""
        context = min(context, self.info.max_context)
        if self._server and self._server.is_alive and self._server.context >= context:
            return self._server
        await self.close()
        async with counting_down(
            f"Loading {self.info.name}", self._load_seconds, self._on_progress
        ):
            self._server = await LlamaServer.start(
                self._file, self._template, context, self._saved.folder, self._timeout
            )
        return self._server

    async def _hold(self, server: LlamaServer, prefix: list[int]) -> bool:
        """Make the server's slot start with the prefix, and return whether that came from disk."""
        if prefix == self._held:
            return False
        self._held = []
        was_restored = bool(prefix) and await self._saved.restore(server, prefix)
        if prefix and not was_restored:
            await self._read(server, prefix)
            if self._saved.is_on:
                try:
                    await self._saved.save(server, prefix)
                except OSError as error:
                    self._stop_saving(f"{error.strerror or error}, in {self._saved.folder}")
        self._held = prefix
        return was_restored

    async def _read(self, server: LlamaServer, prefix: list[int]) -> None:
        body = {"prompt": prefix, "n_predict": 0}
        async for _ in self._events(server, "/completion", body, "the schema", fewest_reported=1):
            pass

    async def _events(
        self, server: LlamaServer, path: str, body: Packet, subject: str, fewest_reported: int
    ) -> AsyncGenerator[Packet]:
        """Yield a request's events, and report how far the model is with reading `subject`."""
        shown = WORK_ENDED
        try:
            async with aclosing(server.stream(path, body | {"return_progress": True})) as events:
                async for event in events:
                    read = event.get("prompt_progress")
                    if read and (new := read["total"] - read["cache"]) >= fewest_reported:
                        done = read["processed"] - read["cache"]
                        shown = Progress(f"Reading {subject}", done, new, "tokens")
                        self._on_progress(shown)
                    yield event
        finally:
            if not shown.is_complete:
                self._on_progress(WORK_ENDED)

    def _stop_saving(self, reason: str) -> None:
        self._saved.is_on = False
        self._on_progress(
            Progress(f"What the model read is not kept ({reason}), so each start reads it again.")
        )

    async def _reply(
        self, server: LlamaServer, prompt: Prompt, room: int, stream: ReplyStream
    ) -> Reply:
        calls: dict[int, dict[str, str]] = {}
        ending, written = None, 0
        body = prompt.body | {"n_predict": room}
        events = self._events(server, prompt.path, body, "the prompt", _FEWEST_REPORTED)
        async with aclosing(events):
            async for event in events:
                if timings := event.get("timings"):
                    self.reused_tokens, written = timings["cache_n"], timings["predicted_n"]
                # A plain completion has its fields at the top, and a chat has them in a choice.
                [choice] = event.get("choices") or [{"delta": event}]
                delta = choice["delta"]
                ending = choice.get("finish_reason") or event.get("stop_type") or ending
                stream.add(delta.get("reasoning_content") or "", is_thinking=True)
                stream.add(delta.get("content") or "")
                stream.add_logprobs(t["logprob"] for t in event.get("completion_probabilities", ()))
                for part in delta.get("tool_calls") or ():
                    call = calls.setdefault(part["index"], {"name": "", "arguments": ""})
                    for field in call:
                        call[field] += part["function"].get(field) or ""
                if stream.is_finished:
                    break
        return stream.reply(
            cut_short=ending in ("length", "limit", None),
            tool_calls=[_tool_call(**call) for call in calls.values()],
            prompt_tokens=prompt.length,
            reply_tokens=written,
        )

    async def close(self) -> None:
        server, self._server, self._held = self._server, None, []
        if server:
            await server.stop()


def _tool_call(name: str, arguments: str) -> ToolCall:
    try:
        return ToolCall(name=name, arguments=json.loads(arguments))
    except ValueError:  # The tool tells the model what is missing.
        return ToolCall(name=name, arguments={})
