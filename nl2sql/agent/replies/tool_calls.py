"""Find the tool calls that a model wrote as text, having no native tools or missing their form."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from nl2sql.agent.replies.parts import json_objects
from nl2sql.models.chat import ToolCall, ToolSpec

_REACT_ACTION = re.compile(r"^Action: *`?(\w+)`? *\nAction Input: *(.*)", re.M)
_FUNCTION_CALL = re.compile(r"^[ `]*(?:Action: *|<tool_call>)?((\w+)\(.*\))[ `;]*(?:<.*>)?$", re.M)
_LOOSE_CALL = re.compile(r"\{? *(\w+) +\"")  # search_value "Lyon"


def text_tool_calls(text: str, tools: Sequence[ToolSpec]) -> list[ToolCall]:
    """Return the calls in a reply, written as JSON, as ReAct actions, as Python or loosely.

    A call that cannot be read comes back with no name.
    """
    parameters = {tool.name: list(tool.parameters) for tool in tools}
    calls = [call for found in json_objects(text) if (call := _from_json(found))]
    calls = calls or [
        ToolCall(name=name, arguments=_arguments(given, parameters.get(name, ["input"])[0]))
        for name, given in _REACT_ACTION.findall(text)
    ]
    calls = calls or [
        call
        for written, name in _FUNCTION_CALL.findall(text)
        if name in parameters and (call := _from_python(name, written, parameters[name]))
    ]
    if not calls and (loose := _LOOSE_CALL.match(text)) and loose[1] in parameters:
        given = zip(parameters[loose[1]], re.findall(r'"([^"]*)"', text), strict=False)
        return [ToolCall(name=loose[1], arguments=dict(given))]
    if not calls and "<tool_call>" in text:
        return [ToolCall(name="", arguments={})]  # Its observation shows the right form.
    return calls


def _from_json(found: dict[str, Any]) -> ToolCall | None:
    if isinstance(found.get("function"), dict):
        found = found["function"]
    name = found.get("name") or found.get("tool")
    given = next((found[key] for key in ("arguments", "parameters", "args") if key in found), None)
    if not isinstance(name, str) or given is None:
        return None
    return ToolCall(name=name, arguments=_arguments(given, "input"))


def _arguments(given: Any, sole_name: str) -> dict[str, Any]:
    """Return a call's arguments as a dict. A lone value goes under `sole_name`."""
    if isinstance(given, str):
        given = next(json_objects(given), given.strip("\"' "))
    return given if isinstance(given, dict) else {sole_name: given}


def _from_python(name: str, written: str, parameters: list[str]) -> ToolCall | None:
    try:
        call = ast.parse(written, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    if not isinstance(call, ast.Call):
        return None
    given = [*zip(parameters, call.args, strict=False), *((k.arg, k.value) for k in call.keywords)]
    arguments = {
        str(key): str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)
        for key, node in given
    }
    return ToolCall(name=name, arguments=arguments)
