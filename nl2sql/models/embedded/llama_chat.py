"""Chat with a GGUF model, which llama.cpp runs in a child process."""

import asyncio
import json
import os
import re
from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path

from nl2sql.models.chat import (
    ChatRequest,
    Message,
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
from nl2sql.models.embedded.llama_server import LlamaServer
from nl2sql.models.embedded.saved_prefixes import SavedPrefixes
from nl2sql.models.streaming import BLOCK_END, BLOCK_START, ReplyStream
from nl2sql.settings import Settings

_FIRST_CONTEXT = 4096  # tokens. Memory is taken for all of it, so it grows only when it must.
# Some templates write today's date at the top, which would outdate a saved prefix every night.
_CLOCK = re.compile(r"strftime_now\([^()]*\)")
_NO_DATE = "see below"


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
        self._template = _CLOCK.sub(f'"{_NO_DATE}"', header.chat_template)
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
            server = await self._loaded(_FIRST_CONTEXT)
            body = _body(request)
            prompt = await _tokens(server, body)
            context = min(request.context_tokens, self.info.max_context)
            if (room := min(request.sampling.max_tokens, context - len(prompt) - 1)) < 1:
                raise PromptTooLong(self.info, request.context_tokens)
            server = await self._loaded(min(context, 1 << (len(prompt) + room).bit_length()))
            prefix = await _prefix_tokens(server, request, prompt)
            was_restored = await self._hold(server, prefix)
            reply = await self._reply(server, request, body | {"max_tokens": room}, on_delta)
            if was_restored and self.reused_tokens < len(prefix):
                self._saved.discard(prefix)
                self._stop_saving("llama.cpp does not reuse it for this model")
            return reply.model_copy(update={"prompt_tokens": len(prompt)})

    async def _loaded(self, context: int) -> LlamaServer:
        """Return a running server with at least this context, loading the model if need be."""
        context = min(context, self.info.max_context)
        if self._server and self._server.is_alive and self._server.context >= context:
            return self._server
        await self.close()
        self._on_progress(Progress(f"Loading {self.info.name}", total=0))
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
        body = {"prompt": prefix, "n_predict": 0, "return_progress": True}
        async with aclosing(server.stream("/completion", body)) as events:
            async for event in events:
                if read := event.get("prompt_progress"):
                    message = f"{self.info.name} is reading the schema"
                    self._on_progress(Progress(message, read["processed"], len(prefix), "tokens"))

    def _stop_saving(self, reason: str) -> None:
        self._saved.is_on = False
        self._on_progress(
            Progress(f"What the model read is not kept ({reason}), so each start reads it again.")
        )

    async def _reply(
        self, server: LlamaServer, request: ChatRequest, body: Packet, on_delta: OnDelta
    ) -> Reply:
        stream = ReplyStream(request.sampling, on_delta, is_started=_is_started(request))
        calls: dict[int, dict[str, str]] = {}
        ending, written = None, 0
        async with aclosing(server.stream("/v1/chat/completions", body)) as events:
            async for event in events:
                if timings := event.get("timings"):
                    self.reused_tokens, written = timings["cache_n"], timings["predicted_n"]
                for choice in event["choices"]:
                    delta, ending = choice["delta"], choice["finish_reason"] or ending
                    stream.add(delta.get("reasoning_content") or "", is_thinking=True)
                    stream.add(delta.get("content") or "")
                    for part in delta.get("tool_calls") or ():
                        call = calls.setdefault(part["index"], {"name": "", "arguments": ""})
                        for field in call:
                            call[field] += part["function"].get(field) or ""
                if stream.is_finished:
                    break
        return stream.reply(
            cut_short=ending in ("length", None),
            tool_calls=[_tool_call(**call) for call in calls.values()],
            reply_tokens=written,
        )

    async def close(self) -> None:
        server, self._server, self._held = self._server, None, []
        if server:
            await server.stop()


def _is_started(request: ChatRequest) -> bool:
    """Return whether the reply's block of SQL is opened for the model."""
    sampling = request.sampling
    return sampling.prefill and not sampling.think and not sampling.reply_schema


def _body(request: ChatRequest) -> Packet:
    sampling = request.sampling
    body: Packet = {
        "messages": _turns(request.messages),
        "tools": [tool.as_function for tool in request.tools],
        "chat_template_kwargs": {"enable_thinking": sampling.think, "date_string": _NO_DATE},
        "temperature": sampling.temperature,
        "seed": -1 if sampling.seed is None else sampling.seed,
        # SQL repeats its names, and a file may bring penalties of its own.
        "repeat_penalty": 1,
        "presence_penalty": 0,
        "timings_per_token": True,  # A reply that is hung up on has no last event to hold them.
    }
    if sampling.reply_schema:
        shape = {"schema": sampling.reply_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": shape}
    if _is_started(request):
        body["messages"].append({"role": "assistant", "content": BLOCK_START})
        body["stop"] = [BLOCK_END]
    return body


def _turns(messages: Sequence[Message]) -> list[Packet]:
    turns = []
    for message in messages:
        turn: Packet = {"role": message.role, "content": message.content}
        if message.tool_calls:
            turn["tool_calls"] = [
                {"type": "function", "function": call.model_dump()} for call in message.tool_calls
            ]
        if message.tool_name:
            turn["name"] = message.tool_name
        turns.append(turn)
    return turns


def _tool_call(name: str, arguments: str) -> ToolCall:
    try:
        return ToolCall(name=name, arguments=json.loads(arguments))
    except ValueError:  # The tool tells the model what is missing.
        return ToolCall(name=name, arguments={})


async def _tokens(server: LlamaServer, body: Packet) -> list[int]:
    """Return the tokens that the model would read for a request."""
    text = (await server.call("/apply-template", body))["prompt"]
    return list((await server.call("/tokenize", {"content": text, "add_special": True}))["tokens"])


async def _prefix_tokens(server: LlamaServer, request: ChatRequest, prompt: list[int]) -> list[int]:
    """Return the start of the prompt that is the same whatever is asked.

    Only the template knows where the prefix's messages end, so it is given other questions.
    """
    if not request.prefix_messages:
        return []
    prompts = [prompt]
    for question in "a", "0":
        turns = (
            *request.messages[: request.prefix_messages],
            Message(role="user", content=question),
        )
        prompts.append(await _tokens(server, _body(request.model_copy(update={"messages": turns}))))
    return list(os.path.commonprefix(prompts))  # noqa: RUF071
