"""Define what the agent needs of a chat model, whoever provides it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict

from nl2sql.errors import ModelError
from nl2sql.retry_after import seconds_until

CHARACTERS_PER_TOKEN = 3  # on the safe side for SQL


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class ModelInfo(_Frozen):
    """This names a model and says what it can do."""

    name: str
    provider: str
    max_context: int
    native_tools: bool = False
    thinking: bool = False
    structured_output: bool = False
    remote_host: str | None = None  # where a local server passes this model's prompts on to


class ToolSpec(_Frozen):
    """This describes a tool to the model."""

    name: str
    description: str
    parameters: dict[str, str]  # each is a required string, given here with its description

    @property
    def as_function(self) -> dict[str, Any]:
        """Return the tool in the form that Ollama and OpenAI share."""
        properties = {
            name: {"type": "string", "description": about}
            for name, about in self.parameters.items()
        }
        parameters = {"type": "object", "properties": properties, "required": list(properties)}
        return {"type": "function", "function": self.model_dump() | {"parameters": parameters}}


class ToolCall(_Frozen):
    """A model asks for a tool to be run with these arguments."""

    name: str
    arguments: dict[str, Any]


class Message(_Frozen):
    """A message is one turn of the chat that is sent to a model."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_name: str | None = None


class Sampling(_Frozen):
    """These settings say how a model is to write its reply."""

    temperature: float
    max_tokens: int
    think: bool = False
    reply_schema: dict[str, Any] | None = None
    seed: int | None = None
    one_block: bool = False  # whether the model is stopped where its first block of SQL closes
    prefill: bool = False  # whether that block is opened for it, where its server allows that
    first_word: str = ""  # of the query, which is then written for it too


class ChatRequest(_Frozen):
    """A request holds everything that one model call sends."""

    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    sampling: Sampling
    context_tokens: int
    prefix_messages: int = 0  # how many of the messages start every prompt about this source


class Reply(_Frozen):
    """A reply holds all that a model wrote in one call, and the tokens that it took."""

    text: str = ""
    thinking: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cut_short: bool = False  # it reached `max_tokens`, or the end of the context
    tokens_per_second: float = 0  # how fast it was written, or 0 if it was too short to tell
    logprob: float | None = None  # the sum over its tokens, where the server gave them


@dataclass(frozen=True)
class Delta:
    """A delta is a piece of a reply as it streams. It is shown, but never stored."""

    text: str
    is_thinking: bool = False


@dataclass(frozen=True)
class Progress:
    """This reports how far a model has got with being fetched, being loaded, or reading.

    `total` is 0 for work of unknown length, and None for a statement that should stay on the
    screen.
    """

    message: str
    done: int = 0
    total: int | None = None
    unit: Literal["bytes", "tokens"] = "bytes"
    seconds_left: float = 0  # an estimate, or 0 if there is none

    @property
    def is_complete(self) -> bool:
        return bool(self.total) and self.done == self.total

    @property
    def amount(self) -> str:
        """Return how much is done and how long the rest should take, as far as those are known."""
        parts = []
        if self.total:
            scale, unit = (1e6, "MB") if self.unit == "bytes" else (1, self.unit)
            parts.append(f"{self.done / scale:,.0f} of {self.total / scale:,.0f} {unit}")
        if seconds := math.ceil(self.seconds_left):
            left = f"{seconds} s" if seconds < 100 else f"{seconds / 60:.0f} min"
            parts.append(f"about {left} left")
        return ", ".join(parts)


WORK_ENDED = Progress("", done=1, total=1)  # It takes a bar down, however its work went.

OnDelta = Callable[[Delta], None]
OnProgress = Callable[[Progress], None]


class ChatModel(Protocol):
    """Each provider implements this for its chat models."""

    info: ModelInfo

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        """Stream a reply to `on_delta` and return it. Cancelling the task stops the model."""

    async def close(self) -> None: ...


class PromptTooLong(ModelError):
    """The prompt does not fit the model's context."""

    def __init__(self, model: ModelInfo, context_tokens: int) -> None:
        way_out = (
            f"Raise NL2SQL_CONTEXT_TOKENS (up to {model.max_context:,})"
            if context_tokens < model.max_context
            else "Use a model with a longer context"
        )
        super().__init__(
            f"The prompt does not fit {model.name}'s context of {context_tokens:,} tokens, and "
            f"is never cut. {way_out}, or open fewer tables."
        )


class ModelBusy(ModelError):
    """The server answered 429 or 503, so the same request may work later."""

    STATUSES = (429, 503)

    def __init__(self, server: str, status: int, retry_after: str | None) -> None:
        super().__init__(f"{server} is busy or over its rate limit (HTTP {status}).")
        self.retry_after = seconds_until(retry_after)


class ModelNotPulled(ModelError):
    """The Ollama server does not have the model, so a front end may offer to pull it."""

    def __init__(self, name: str, address: str, installed: list[str]) -> None:
        other = f", or pick an installed one with --model: {', '.join(installed)}"
        super().__init__(
            f"Ollama at {address} does not have the model {name}. "
            f"Run `ollama pull {name}`{other if installed else ''}."
        )
        self.name = name
        self.installed = installed
