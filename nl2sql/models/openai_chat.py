"""Chat with a model on an OpenAI-compatible server."""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import openai

from nl2sql.errors import ModelError
from nl2sql.models.chat import (
    ChatRequest,
    Message,
    ModelInfo,
    OnDelta,
    PromptTooLong,
    Reply,
    Sampling,
    ToolCall,
)
from nl2sql.models.openai_server import OpenAIServer
from nl2sql.models.reasoning import ReasoningAllowance
from nl2sql.models.streaming import (
    BLOCK_END,
    BLOCK_START,
    ReplyStream,
    continues_block,
    start_of,
    wants_prefill,
)

# Servers differ in which of these they take. One that an error names is left out from then on.
_OPTIONAL = "response_format", "stream_options", "seed", "temperature", "max_tokens", "logprobs"
_TOO_LONG = re.compile(r"context.{0,20}(length|size|window)|prompt is too long", re.I)
_BAD_SIGNATURE = re.compile("thought[ _]signature", re.I)
_MOST_CHARACTERS_PER_TOKEN = 7
_START = {"role": "assistant", "content": BLOCK_START}
# Gemini documents this for a call that it did not make itself.
_STAND_IN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_KEPT_SIGNATURES = 200


class OpenAIChat:
    """This is the `ChatModel` for one model on an OpenAI-compatible server."""

    def __init__(self, server: OpenAIServer, info: ModelInfo) -> None:
        self.info = info
        self._server = server
        self._refused: set[str] = set()
        self._allowance = ReasoningAllowance()
        self._signatures = _Signatures()
        self._continues: bool | None = None  # whether the server continues a started reply

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        with self._server.translated_errors():
            reply = await self._allowance.chat(request, lambda r: self._stream(r, on_delta))
        sent = sum(len(" ".join(message.content.split())) for message in request.messages)
        # Ollama's /v1 cuts a long prompt and answers anyway. Only its count gives that away.
        if 0 < reply.prompt_tokens * _MOST_CHARACTERS_PER_TOKEN < sent:
            raise ModelError(
                f"The server read only {reply.prompt_tokens:,} tokens of the prompt. Raise its "
                "context length, or set NL2SQL_CONTEXT_TOKENS to what it has."
            )
        return reply

    async def _stream(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        sampling = request.sampling
        is_started = wants_prefill(sampling) and await self._continues_replies()
        written = ReplyStream(sampling, on_delta, is_started, self._allowance.is_needed)
        async with await self._open(request, is_started) as stream:
            return await self._read(stream, written, sampling)

    async def _continues_replies(self) -> bool:
        """Return whether the model goes on from a last message of its own, asking the first time.

        Only llama.cpp does that, and an option or a template for thinking can turn it off.
        """
        if self._continues is None:
            messages = [{"role": "user", "content": "?"}, _START]
            self._continues = continues_block(await self._server.render(self.info.name, messages))
        return self._continues

    async def _open(self, request: ChatRequest, is_started: bool) -> Any:
        while True:
            body = self._body(request, is_started)
            try:
                return await self._server.client.chat.completions.create(**body)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if _TOO_LONG.search(error.message):
                    raise PromptTooLong(self.info, request.context_tokens) from None
                if _BAD_SIGNATURE.search(error.message) and self._signatures.fall_back():
                    continue
                said = error.message.replace("response format", "response_format")
                if not (named := {name for name in _OPTIONAL if name in body and name in said}):
                    raise
                self._refused |= named

    def _body(self, request: ChatRequest, is_started: bool) -> dict[str, Any]:
        sampling = request.sampling
        messages = list(_messages(request.messages, self._signatures))
        start = _START | {"content": start_of(sampling)}
        shape = {"name": "reply", "schema": sampling.reply_schema}
        body = {
            "model": self.info.name,
            "messages": [*messages, start] if is_started else messages,
            "stop": [BLOCK_END] if is_started else None,
            "logprobs": is_started or None,
            "tools": [tool.as_function for tool in request.tools] or None,
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": sampling.temperature,
            "seed": sampling.seed,
            "max_tokens": sampling.max_tokens,
            "max_completion_tokens": sampling.max_tokens if "max_tokens" in self._refused else None,
            "response_format": sampling.reply_schema
            and {"type": "json_schema", "json_schema": shape},
        }
        return {
            k: value for k, value in body.items() if value is not None and k not in self._refused
        }

    async def _read(self, stream: Any, written: ReplyStream, sampling: Sampling) -> Reply:
        calls: list[_WrittenCall] = []
        usage = ending = None
        async for chunk in stream:
            usage = chunk.usage or usage
            for choice in chunk.choices or ():
                delta, ending = choice.delta, choice.finish_reason or ending
                extra = delta.model_extra or {}
                thought = extra.get("reasoning") or extra.get("reasoning_content")
                written.add(thought or "", is_thinking=True)
                written.add(delta.content or "")
                tokens = choice.logprobs and choice.logprobs.content
                written.add_logprobs(token.logprob for token in tokens or ())
                for piece in delta.tool_calls or ():
                    _add_to_calls(calls, piece)
            if written.is_finished and not ending:  # After the ending, only the counts are left.
                break
        if not (ending or written.text or written.thinking or calls):
            raise ModelError(f"{self._server.address} sent no reply. Check OPENAI_BASE_URL.")
        # Hosted models hide their reasoning. It shows in a count, or in a cap met by little text.
        details = usage and usage.completion_tokens_details
        is_starved = ending == "length" and len(written.text) < sampling.max_tokens / 2
        if written.has_reasoned or (details and details.reasoning_tokens) or is_starved:
            self._allowance.note_reasoning(sampling)
        for call in calls:
            self._signatures.keep(call.parsed, call.extra_content)
        return written.reply(
            cut_short=ending in ("length", None),
            tool_calls=[call.parsed for call in calls],
            prompt_tokens=usage.prompt_tokens if usage else 0,
            reply_tokens=usage.completion_tokens if usage else 0,
        )

    async def close(self) -> None:
        """Do nothing, since the server is shared between models and its owner closes it."""


@dataclass
class _WrittenCall:
    name: str
    arguments: str = ""
    extra_content: Any = None

    @property
    def parsed(self) -> ToolCall:
        try:
            return ToolCall(name=self.name, arguments=json.loads(self.arguments))
        except ValueError:  # The tool tells the model what is missing.
            return ToolCall(name=self.name, arguments={})


def _add_to_calls(calls: list[_WrittenCall], piece: Any) -> None:
    function = piece.function
    if function and function.name:  # A name starts a call, since not every server numbers them.
        calls.append(_WrittenCall(function.name))
    if calls:
        calls[-1].arguments += (function and function.arguments) or ""
        calls[-1].extra_content = getattr(piece, "extra_content", None) or calls[-1].extra_content


class _Signatures:
    """Gemini signs its tool calls, and refuses a chat in which a turn's first call is unsigned."""

    def __init__(self) -> None:
        self._by_call: dict[str, Any] = {}
        self._are_required = False

    def keep(self, call: ToolCall, extra_content: Any) -> None:
        if not (isinstance(extra_content, dict) and "google" in extra_content):
            return
        self._are_required = True
        self._by_call.pop(call.model_dump_json(), None)  # It becomes the newest.
        self._by_call[call.model_dump_json()] = extra_content
        if len(self._by_call) > _KEPT_SIGNATURES:
            del self._by_call[next(iter(self._by_call))]

    def fields_of(self, call: ToolCall, is_first: bool) -> dict[str, Any]:
        """Return what to add to a call that is sent back."""
        stand_in = _STAND_IN_SIGNATURE if is_first and self._are_required else None
        signature = self._by_call.get(call.model_dump_json(), stand_in)
        return {"extra_content": signature} if signature else {}

    def fall_back(self) -> bool:
        """Use the stand-in for every call so far, and return whether that changes anything."""
        is_change = bool(self._by_call) or not self._are_required
        self._by_call, self._are_required = {}, True
        return is_change


def _messages(messages: Sequence[Message], signatures: _Signatures) -> Iterator[dict[str, Any]]:
    """Yield the messages in OpenAI's form, in which a tool's result names its call by an id."""
    unanswered: deque[str] = deque()
    for number, message in enumerate(messages):
        turn: dict[str, Any] = {"role": message.role, "content": message.content}
        for index, call in enumerate(message.tool_calls):
            unanswered.append(f"call{number:03}{index:02}")
            # Hosted servers refuse a call with no name.
            function = {"name": call.name or "unreadable", "arguments": json.dumps(call.arguments)}
            made = {"id": unanswered[-1], "type": "function", "function": function}
            turn.setdefault("tool_calls", []).append(made | signatures.fields_of(call, index == 0))
        if message.role == "tool":
            turn["tool_call_id"] = unanswered.popleft()
        yield turn
