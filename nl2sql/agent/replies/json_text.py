"""Find JSON objects in text."""

import json
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

M = TypeVar("M", bound=BaseModel)

_DECODER = json.JSONDecoder(strict=False)  # Models put raw line breaks inside strings.


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    position = 0
    while (start := text.find("{", position)) >= 0:
        try:
            found, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            position = start + 1
        else:
            yield found


def first_valid(text: str, shape: type[M]) -> M | None:
    for found in json_objects(text):
        try:
            return shape.model_validate(found)
        except ValidationError:
            continue
    return None
