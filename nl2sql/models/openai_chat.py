"""Chat with a model on an OpenAI-compatible server."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any

import openai

from nl2sql.errors import ModelError
from nl2sql.models.chat import (
    ChatRequest,
    Delta,
    Message,
    ModelInfo,
    OnDelta,
    PromptTooLong,
    Reply,
    ToolCall,
)
from nl2sql.models.openai_server import OpenAIServer
from nl2sql.models.streaming import is_looping

# Servers differ in which of these they take. One that an error names is left out from then on.
_OPTIONAL = "response_format", "stream_options", "seed", "temperature", "max_tokens"
_TOO_LONG = re.compile(r"context.{0,20}(length|size|window)|prompt is too long", re.I)
_MOST_CHARACTERS_PER_TOKEN = 7


class OpenAIChat:
    """This is the `ChatModel` for one model on an OpenAI-compatible server."""

    def __init__(self, server: OpenAIServer, info: ModelInfo) -> None:
        self.info = info
        self._server = server
        self._refused: set[str] = set()

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        with self._server.translated_errors():
            async with await self._open(request) as stream:
                reply = await self._read(stream, on_delta)
        sent = sum(len(" ".join(message.content.split())) for message in request.messages)
        # Ollama's /v1 cuts a long prompt and answers anyway. Only its count gives that away.
        if 0 < reply.prompt_tokens * _MOST_CHARACTERS_PER_TOKEN < sent:
            raise ModelError(
                f"The server read only {reply.prompt_tokens:,} tokens of the prompt. Raise its "
                "context length, or set NL2SQL_CONTEXT_TOKENS to what it has."
            )
        return reply

    async def _open(self, request: ChatRequest) -> Any:
        while True:
            body = self._body(request)
            try:
                return await self._server.client.chat.completions.create(**body)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if _TOO_LONG.search(error.message):
                    raise PromptTooLong(self.info, request.context_tokens) from None
                said = error.message.replace("response format", "response_format")
                if not (named := {name for name in _OPTIONAL if name in body and name in said}):
                    raise
                self._refused |= named

    def _body(self, request: ChatRequest) -> dict[str, Any]:
        sampling = request.sampling
        shape = {"name": "reply", "schema": sampling.reply_schema}
        body = {
            "model": self.info.name,
            "messages": list(_messages(request.messages)),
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

    async def _read(self, stream: Any, on_delta: OnDelta) -> Reply:
        text = thinking = ""
        names: dict[int, str] = {}
        arguments: dict[int, str] = defaultdict(str)
        usage = ending = None
        async for chunk in stream:
            usage = chunk.usage or usage
            for choice in chunk.choices or ():
                delta, ending = choice.delta, choice.finish_reason or ending
                extra = delta.model_extra or {}
                if thought := extra.get("reasoning") or extra.get("reasoning_content"):
                    thinking += thought
                    on_delta(Delta(thought, is_thinking=True))
                if delta.content:
                    text += delta.content
                    on_delta(Delta(delta.content))
                for call in delta.tool_calls or ():
                    if call.function.name:  # which starts a call; not every server numbers them
                        names[len(names)] = call.function.name
                    arguments[len(names) - 1] += call.function.arguments or ""
            if is_looping(text or thinking):
                break
        if not (ending or text or thinking or names):
            raise ModelError(f"{self._server.address} sent no reply. Check OPENAI_BASE_URL.")
        return Reply(
            text=text,
            thinking=thinking,
            tool_calls=tuple(_call(name, arguments[at]) for at, name in names.items()),
            prompt_tokens=usage.prompt_tokens if usage else 0,
            reply_tokens=usage.completion_tokens if usage else 0,
            cut_short=ending in ("length", None),
        )

    async def close(self) -> None:
        """Do nothing, since the server is shared between models and its owner closes it."""


def _call(name: str, arguments: str) -> ToolCall:
    try:
        return ToolCall(name=name, arguments=json.loads(arguments))
    except ValueError:  # The tool tells the model what is missing.
        return ToolCall(name=name, arguments={})


def _messages(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    """Yield the messages in OpenAI's form, in which a tool's result names its call by an id."""
    unanswered: deque[str] = deque()
    for number, message in enumerate(messages):
        turn: dict[str, Any] = {"role": message.role, "content": message.content}
        for index, call in enumerate(message.tool_calls):
            unanswered.append(f"call{number:03}{index:02}")
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            made = {"id": unanswered[-1], "type": "function", "function": function}
            turn.setdefault("tool_calls", []).append(made)
        if message.role == "tool":
            turn["tool_call_id"] = unanswered.popleft()
        yield turn
