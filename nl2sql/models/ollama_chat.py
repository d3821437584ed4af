"""Chat with a model on an Ollama server."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, cast

import ollama

from nl2sql.errors import ModelError
from nl2sql.models.chat import (
    ChatRequest,
    Message,
    ModelInfo,
    OnDelta,
    PromptTooLong,
    Reply,
    ToolCall,
)
from nl2sql.models.ollama_server import OllamaServer
from nl2sql.models.streaming import ReplyStream


class OllamaChat:
    """This is the `ChatModel` for one model on an Ollama server."""

    def __init__(self, server: OllamaServer, info: ModelInfo) -> None:
        self.info = info
        self._server = server

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        with self._server.translated_errors():
            try:
                reply = await self._stream(request, on_delta)
            except ollama.ResponseError as error:
                if "exceeds the context length" not in str(error.error):
                    raise
                raise PromptTooLong(self.info, request.context_tokens) from None
        # A server too old to know `truncate` fills the context exactly when it cuts.
        if reply.prompt_tokens >= request.context_tokens:
            raise PromptTooLong(self.info, request.context_tokens)
        return reply

    async def _stream(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        sampling = request.sampling
        stream = await self._server.client.chat(
            self.info.name,
            [_message(message) for message in request.messages],
            tools=[tool.as_function for tool in request.tools] or None,
            stream=True,
            # A thinking model thinks unless told not to.
            think=sampling.think if self.info.thinking else None,
            format=sampling.reply_schema,
            options=ollama.Options(
                num_ctx=request.context_tokens,
                num_predict=sampling.max_tokens,
                temperature=sampling.temperature,
                seed=sampling.seed,
                repeat_penalty=1,  # Any penalty steers away from names that SQL must repeat.
            ),
        )
        written = ReplyStream(sampling, on_delta)
        calls: list[ToolCall] = []
        # Closing the stream drops the connection, which is what stops the server generating.
        async with aclosing(cast(AsyncGenerator[ollama.ChatResponse, None], stream)) as parts:
            async for part in parts:
                written.add(part.message.thinking or "", is_thinking=True)
                written.add(part.message.content or "")
                calls += [
                    ToolCall(name=call.function.name, arguments=dict(call.function.arguments))
                    for call in part.message.tool_calls or ()
                ]
                if part.done:
                    return written.reply(
                        cut_short=part.done_reason == "length",
                        tool_calls=calls,
                        prompt_tokens=part.prompt_eval_count or 0,
                        reply_tokens=part.eval_count or 0,
                    )
                if written.is_finished:
                    break
        if written.text or written.thinking:
            # Ollama too hangs up with no last part on a model that keeps repeating a token.
            return written.reply(cut_short=True)
        raise ModelError(f"Ollama at {self._server.address} sent no reply. See its log, and retry.")

    async def close(self) -> None:
        """Do nothing, since the server is shared between models and its owner closes it."""


def _message(message: Message) -> dict[str, Any]:
    calls = [{"function": call.model_dump()} for call in message.tool_calls]
    return message.model_dump() | {"tool_calls": calls}
