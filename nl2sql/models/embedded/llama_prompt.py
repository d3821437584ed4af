"""Put a chat request into the form that llama.cpp's server takes, and find its prefix."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql.models.chat import ChatRequest, Message
from nl2sql.models.embedded.child import Packet
from nl2sql.models.embedded.llama_server import LlamaServer
from nl2sql.models.streaming import BLOCK_END, start_of, wants_prefill

_CLOCK = re.compile(r"strftime_now\([^()]*\)")
_NO_DATE = "see below"
# After these a model writes its reasoning or names a channel, so its answer cannot come next.
_BEFORE_REASONING = ("<think>", "<|start|>assistant")


@dataclass(frozen=True)
class Prompt:
    """This is a request as the server is to get it."""

    path: str
    body: Packet
    length: int  # in tokens
    prefix: list[int]  # the tokens that are the same whatever is asked
    is_started: bool  # whether it ends by opening the reply's block of SQL


def without_clock(template: str) -> str:
    """Return a chat template that writes no date, since that would outdate a prefix every night."""
    return _CLOCK.sub(f'"{_NO_DATE}"', template)


async def prompt_for(server: LlamaServer, request: ChatRequest) -> Prompt:
    """Return the prompt for a request, by the chat template of the server's model.

    The server's chat endpoint picks thinking and tool calls out of a reply. But it puts empty
    thinking before a reply that is started for it, and lets JSON come in a fence. So where the
    reply's form is already fixed, the model just continues the prompt.
    """
    sampling, chat = request.sampling, _chat_body(request, request.messages)
    text = await _rendered(server, chat)
    answers_at_once = not sampling.think and not text.rstrip().endswith(_BEFORE_REASONING)
    is_started = answers_at_once and wants_prefill(sampling)
    tokens = await _tokens(server, text + start_of(sampling) if is_started else text)
    body: Packet = {
        "temperature": sampling.temperature,
        "seed": -1 if sampling.seed is None else sampling.seed,
        # SQL repeats its names, and a file may bring penalties of its own.
        "repeat_penalty": 1,
        "presence_penalty": 0,
        "timings_per_token": True,  # A reply that is hung up on has no last event to hold them.
    }
    if sampling.reply_schema:
        # A schema allows other fields unless it says not, and a small model then makes them up.
        body["json_schema"] = {"additionalProperties": False} | sampling.reply_schema
    if is_started:
        body |= {"stop": [BLOCK_END], "n_probs": 1}
    if is_started or (answers_at_once and sampling.reply_schema):
        path, body = "/completion", body | {"prompt": tokens}
    else:
        path, body = "/v1/chat/completions", body | chat
    return Prompt(path, body, len(tokens), await _prefix(server, request, tokens), is_started)


async def _prefix(server: LlamaServer, request: ChatRequest, tokens: list[int]) -> list[int]:
    """Return the prefix's tokens. Only the template knows where they end, so it is tried out."""
    if not request.prefix_messages:
        return []
    prompts = [tokens]
    for question in "a", "0":
        asked = Message(role="user", content=question)
        body = _chat_body(request, (*request.messages[: request.prefix_messages], asked))
        prompts.append(await _tokens(server, await _rendered(server, body)))
    return list(os.path.commonprefix(prompts))  # noqa: RUF071


def _chat_body(request: ChatRequest, messages: Sequence[Message]) -> Packet:
    variables = {"enable_thinking": request.sampling.think, "date_string": _NO_DATE}
    return {
        "messages": [_turn(message) for message in messages],
        "tools": [tool.as_function for tool in request.tools],
        "chat_template_kwargs": variables,
    }


def _turn(message: Message) -> Packet:
    turn: Packet = {"role": message.role, "content": message.content}
    if message.tool_calls:
        turn["tool_calls"] = [
            {"type": "function", "function": call.model_dump(include={"name", "arguments"})}
            for call in message.tool_calls
        ]
    if message.tool_name:
        turn["name"] = message.tool_name
    return turn


async def _rendered(server: LlamaServer, body: Packet) -> str:
    return str((await server.call("/apply-template", body))["prompt"])


async def _tokens(server: LlamaServer, text: str) -> list[int]:
    return list((await server.call("/tokenize", {"content": text, "add_special": True}))["tokens"])
