"""Chat with a model on an Ollama server."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import timedelta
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
from nl2sql.models.reasoning import ReasoningAllowance
from nl2sql.models.streaming import (
    BLOCK_END,
    BLOCK_START,
    ReplyStream,
    continues_block,
    start_of,
    wants_prefill,
)

_KEEP_ALIVE = "30m"
_DEFAULT_KEEP_ALIVE = timedelta(minutes=5)  # the server's, unless OLLAMA_KEEP_ALIVE is set
_CLOCK_TOLERANCE = timedelta(seconds=20)
# These always think. They ignore true and false, and take a level.
_FAMILIES_WITH_LEVELS = "gptoss", "gpt-oss"
_TOO_LONG = re.compile("exceeds the (context length|available context size)")
# Each family of models has its own parser, and some pass on the bare error of Go's JSON or XML.
_BAD_CALL = re.compile(
    "tool call|XML syntax error|^failed to parse (JSON|XML)|^expected element type"
    "|^invalid character|^unexpected end of JSON|^EOF$"
)
_PASSED_ON = {"done", "done_reason", "prompt_eval_count", "eval_count", "logprobs"}
_WHILE_WRITING = 500, -1  # The package gives -1 as the status of an error inside a stream.
_UNREADABLE_CALL = ToolCall(name="", arguments={})  # Its observation shows the right form.


class OllamaChat:
    """This is the `ChatModel` for one model on an Ollama server."""

    def __init__(self, server: OllamaServer, info: ModelInfo) -> None:
        self.info = info
        self._server = server
        self._takes_levels = server.families.get(info.name) in _FAMILIES_WITH_LEVELS
        self._allowance = ReasoningAllowance(is_needed=self._takes_levels)
        is_plain = info.name in server.templated and not (self._takes_levels or info.remote_host)
        self._may_start = is_plain  # until the server turns out not to show its prompts
        self._keep_alive: str | None = None

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        with self._server.translated_errors():
            try:
                reply = await self._allowance.chat(request, lambda r: self._stream(r, on_delta))
            except ollama.ResponseError as error:
                if not _TOO_LONG.search(str(error.error)):
                    raise
                raise PromptTooLong(self.info, request.context_tokens) from None
        # A server too old to know `truncate` fills the context exactly when it cuts.
        if reply.prompt_tokens >= request.context_tokens:
            raise PromptTooLong(self.info, request.context_tokens)
        if not self._keep_alive and not self.info.remote_host:
            await self._keep_loaded(request)
        return reply

    async def _stream(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        sampling = request.sampling
        prompt = await self._started_prompt(request) if wants_prefill(sampling) else None
        is_started = prompt is not None
        written = ReplyStream(sampling, on_delta, is_started, self._allowance.is_needed)
        body, client = self._body(request), self._server.client
        stream = self._continued(prompt, body) if prompt else await client.chat(**body, stream=True)
        # Closing the stream drops the connection, which is what stops the server generating.
        async with aclosing(cast(AsyncGenerator[ollama.ChatResponse, None], stream)) as parts:
            reply = await self._read(parts, written)
        # Reasoning with no tag can only be guessed at, so the guess is kept to models that think.
        is_cut_in_thought = self.info.thinking and reply.cut_short and written.may_be_reasoning
        if written.has_reasoned or is_cut_in_thought:
            self._allowance.note_reasoning(sampling)
        # Some parsers drop a call that they cannot read, which leaves only its count of tokens.
        is_empty = not (reply.text.strip() or reply.thinking or reply.tool_calls or reply.cut_short)
        if request.tools and not is_started and is_empty and reply.reply_tokens > 1:
            return reply.model_copy(update={"tool_calls": (_UNREADABLE_CALL,)})
        return reply

    async def _read(
        self, parts: AsyncGenerator[ollama.ChatResponse, None], written: ReplyStream
    ) -> Reply:
        calls: list[ToolCall] = []
        try:
            async for part in parts:
                written.add(part.message.thinking or "", is_thinking=True)
                written.add(part.message.content or "")
                written.add_logprobs(token.logprob for token in part.logprobs or ())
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
        except ollama.ResponseError as error:
            if error.status_code not in _WHILE_WRITING or not _BAD_CALL.search(str(error.error)):
                raise
            return written.reply(cut_short=False, tool_calls=[*calls, _UNREADABLE_CALL])
        if written.text or written.thinking:
            # Ollama too hangs up with no last part on a model that keeps repeating a token.
            return written.reply(cut_short=True, tool_calls=calls)
        raise ModelError(f"Ollama at {self._server.address} sent no reply. See its log, and retry.")

    def _body(self, request: ChatRequest) -> dict[str, Any]:
        sampling = request.sampling
        options = ollama.Options(
            num_ctx=request.context_tokens,
            num_predict=sampling.max_tokens,
            temperature=sampling.temperature,
            seed=sampling.seed,
            # Any penalty steers away from names that SQL must repeat.
            repeat_penalty=1,
            presence_penalty=0,
        )
        level = "medium" if sampling.think else "low"
        think = level if self._takes_levels else sampling.think
        return {
            "model": self.info.name,
            "messages": [_message(message) for message in request.messages],
            "tools": [tool.as_function for tool in request.tools] or None,
            "think": think if self.info.thinking else None,  # It thinks unless told not to.
            "format": sampling.reply_schema,
            "options": options.model_dump(exclude_none=True),
            "keep_alive": self._keep_alive,
        }

    async def _started_prompt(self, request: ChatRequest) -> str | None:
        """Return the prompt as the model's template writes it, with the reply's start after it.

        A last message in the model's role would not do, since many templates close it.
        """
        if not self._may_start:
            return None
        body = self._body(request)
        body["options"]["num_predict"] = 1  # An old server replies in place of rendering.
        try:
            prompt = await self._server.client.render(**body)
        except ollama.ResponseError as error:
            if _TOO_LONG.search(str(error.error)):
                raise
            prompt = ""
        self._may_start = bool(prompt) and continues_block(prompt + BLOCK_START)
        return prompt + start_of(request.sampling) if self._may_start else None

    async def _continued(
        self, prompt: str, chat: dict[str, Any]
    ) -> AsyncGenerator[ollama.ChatResponse, None]:
        """Have the model go on from a whole prompt, and yield what it writes as parts of a chat."""
        # These take the place of the model's own stop strings, so those are sent too.
        options = chat["options"] | {"stop": [BLOCK_END, *self._server.stops[self.info.name]]}
        shared = {name: chat[name] for name in ("model", "keep_alive")}
        shared["logprobs"] = True
        stream = await self._server.client.generate(
            **shared, prompt=prompt, raw=True, think=False, options=options, stream=True
        )
        async with aclosing(cast(AsyncGenerator[ollama.GenerateResponse, None], stream)) as parts:
            async for part in parts:
                message = ollama.Message(role="assistant", content=part.response)
                yield ollama.ChatResponse(**part.model_dump(include=_PASSED_ON), message=message)

    async def _keep_loaded(self, request: ChatRequest) -> None:
        """Have the model, and the prefix that it has read, kept for longer than Ollama's default.

        A time that the user chose is left alone. It shows only in when a model is due to go.
        """
        with suppress(ModelError), self._server.translated_errors():
            left = await self._server.time_until_unloading(self.info.name)
            if left and abs(left - _DEFAULT_KEEP_ALIVE) < _CLOCK_TOLERANCE:
                self._keep_alive = _KEEP_ALIVE
                body = self._body(request)
                body["messages"] = []  # With none, the server only sets the time.
                await self._server.client.chat(**body)

    async def close(self) -> None:
        """Do nothing, since the server is shared between models and its owner closes it."""


def _message(message: Message) -> dict[str, Any]:
    calls = [{"function": call.model_dump()} for call in message.tool_calls]
    return message.model_dump() | {"tool_calls": calls}
