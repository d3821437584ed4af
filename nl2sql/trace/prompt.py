"""Rebuild the exact prompt of a model call from a run's events."""

import json

from nl2sql.models.chat import Message
from nl2sql.trace.events import ModelRequested, RunStarted


def prompt_turns(start: RunStarted, request: ModelRequested) -> list[tuple[str, str]]:
    """Each turn's role and text. Tools that were offered natively follow the system turn."""
    prefix = start.prefix_of(request)
    system, *turns = [
        (message.role, _text(message))
        for message in (prefix.system, *prefix.worked, *request.messages)
    ]
    tools = _native_tools(start, request)
    return [system, *([("tools", tools)] if tools else []), *turns]


def token_budget(start: RunStarted, request: ModelRequested, counted: int | None) -> dict[str, int]:
    """Tokens by part: the server's count shared out by length, or an estimate before it has one."""
    lengths = {name: len(text) for name, text in start.prefix_of(request).parts.items()}
    if tools := _native_tools(start, request):
        lengths["tools"] = len(tools)
    if worked := start.prefix_of(request).worked:
        lengths["examples"] = sum(len(_text(message)) for message in worked)
    said_before = 2 * len(start.thread.earlier) if _follows(start, request) else 0
    if said_before:
        lengths["conversation"] = sum(len(_text(each)) for each in request.messages[:said_before])
    question, *later = request.messages[said_before:]
    lengths["question"] = len(_text(question))
    if later:
        lengths["later turns"] = sum(len(_text(message)) for message in later)
    per_character = counted / sum(lengths.values()) if counted else 1 / 3.3
    return {name: round(length * per_character) for name, length in lengths.items()}


def _follows(start: RunStarted, request: ModelRequested) -> bool:
    earlier, messages = start.thread.earlier, request.messages
    is_long_enough = len(messages) > 2 * len(earlier) > 0
    return is_long_enough and messages[0].content == f"Question: {earlier[0].question}"


def _native_tools(start: RunStarted, request: ModelRequested) -> str:
    tools = () if request.without_tools else start.prefix_of(request).tools
    return "\n".join(tool.model_dump_json() for tool in tools)


def _text(message: Message) -> str:
    calls = (json.dumps(call.model_dump(), ensure_ascii=False) for call in message.tool_calls)
    return "\n".join(filter(None, [message.content, *calls]))
