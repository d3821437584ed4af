"""Take a model's reply apart: set its thinking aside, and find its JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from nl2sql.models.chat import Reply

M = TypeVar("M", bound=BaseModel)

# Some templates open the tag in the prompt, and thinking that hits its cap never closes it.
_CLOSED_THINKING = re.compile(r"\A\s*<think>.*</think>(?!%?')|\A.*</think>(?=\s|\Z)", re.S)
_UNCLOSED_THINKING = re.compile(r"^[ \t]*<think>.*", re.S | re.M)
_DECODER = json.JSONDecoder(strict=False)  # Models put raw line breaks inside strings.


def without_thinking(reply: Reply) -> Reply:
    """Move `<think>` text to `thinking`, so that drafts in it are never taken for the answer."""
    text, thoughts = reply.text, [reply.thinking]
    for pattern in (_CLOSED_THINKING, _UNCLOSED_THINKING):
        if match := pattern.search(text):
            thoughts.append(re.sub("</?think>", "", match[0]).strip())
            text = text[: match.start()] + text[match.end() :]
    thinking = "\n".join(filter(None, thoughts))
    return reply.model_copy(update={"text": text.strip(), "thinking": thinking})


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield each JSON object in a text, whatever stands around it."""
    position = 0
    while (start := text.find("{", position)) >= 0:
        try:
            found, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            position = start + 1
        else:
            yield found


def first_valid(text: str, shape: type[M]) -> M | None:
    """Return the first JSON object in a text that fits `shape`, if any does."""
    for found in json_objects(text):
        try:
            return shape.model_validate(found)
        except ValidationError:
            continue
    return None
