"""Rebuild the exact prompt of a model call from a run's events."""

import json

from nl2sql.models.chat import Message
from nl2sql.trace.events import Grounded, ModelRequested, RunStarted


def prompt_turns(start: RunStarted, request: ModelRequested) -> list[tuple[str, str]]:
    """Return each turn's role and text. Tools offered natively follow the system turn."""
    prefix = start.prefix_of(request)
    system, *turns = [
        (message.role, _text(message))
        for message in (prefix.system, *prefix.worked, *request.messages)
    ]
    tools = _native_tools(start, request)
    return [system, *([("tools", tools)] if tools else []), *turns]


def token_budget(
    start: RunStarted, request: ModelRequested, grounded: Grounded | None, counted: int | None
) -> dict[str, int]:
    """Return the tokens in each part of a prompt.

    The total that the server `counted` is shared out by length. Without one, they are estimated.
    """
    lengths = {name: len(text) for name, text in start.prefix_of(request).parts.items()}
    if tools := _native_tools(start, request):
        lengths["tools"] = len(tools)
    if worked := start.prefix_of(request).worked:
        lengths["examples"] = sum(len(_text(message)) for message in worked)
    said_before = 2 * len(start.thread.built_on(grounded))
    if said_before:
        lengths["conversation"] = sum(len(_text(each)) for each in request.messages[:said_before])
    question, *later = request.messages[said_before:]
    lengths["question"] = len(_text(question))
    if later:
        lengths["later turns"] = sum(len(_text(message)) for message in later)
    per_character = counted / sum(lengths.values()) if counted else 1 / 3.3
    return {name: round(length * per_character) for name, length in lengths.items()}


def _native_tools(start: RunStarted, request: ModelRequested) -> str:
    tools = () if request.without_tools else start.prefix_of(request).tools
    return "\n".join(tool.model_dump_json() for tool in tools)


def _text(message: Message) -> str:
    calls = (json.dumps(call.model_dump(), ensure_ascii=False) for call in message.tool_calls)
    return "\n".join(filter(None, [message.content, *calls]))
