"""Read what a GGUF file says about its model, without loading the model.

The `gguf` package's reader builds an array for every token of the vocabulary, which takes
seconds. This one steps over them.
"""

import mmap
import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nl2sql.errors import ModelError

_MAGIC = b"GGUF"
_LENGTH = struct.Struct("<Q")
_STRING, _ARRAY = 8, 9
_NUMBERS = {
    0: "B",
    1: "b",
    2: "H",
    3: "h",
    4: "I",
    5: "i",
    6: "f",
    7: "?",
    10: "Q",
    11: "q",
    12: "d",
}


@dataclass(frozen=True)
class Header:
    """This holds the facts that are needed before a model is loaded."""

    max_context: int
    chat_template: str


class NotLoadable(ModelError):
    """A file does not hold a chat model that llama.cpp can run."""

    def __init__(self, file: Path, reason: object) -> None:
        super().__init__(
            f"{file} cannot be loaded ({reason}). Name another chat model in "
            "NL2SQL_EMBEDDED_MODEL, or if the file is damaged, delete it and fetch it again."
        )


def read_header(path: Path) -> Header:
    """Return a chat model's header, or raise NotLoadable to say what the file is instead."""
    try:
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise NotLoadable(path, "it is not a GGUF file")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                fields = _fields(data)
    except OSError as error:
        raise NotLoadable(path, error.strerror) from None
    except (struct.error, KeyError, ValueError, OverflowError):
        raise NotLoadable(path, "it is damaged or incomplete") from None
    context = fields.get(f"{fields.get('general.architecture')}.context_length")
    if not context or not (template := fields.get("tokenizer.chat_template")):
        raise NotLoadable(path, "it has no chat template, so it is not a chat model")
    return Header(context, template)


def _fields(data: mmap.mmap) -> dict[str, Any]:
    def number(code: str) -> Any:
        return struct.unpack(f"<{code}", data.read(struct.calcsize(code)))[0]

    def value(kind: int) -> Any:
        if kind == _STRING:
            return data.read(number("Q")).decode()
        if kind != _ARRAY:
            return number(_NUMBERS[kind])
        kind, length = number("I"), number("Q")
        if kind == _STRING:
            for _ in range(length):
                data.seek(_LENGTH.unpack(data.read(8))[0], os.SEEK_CUR)
        else:
            data.seek(length * struct.calcsize(_NUMBERS[kind]), os.SEEK_CUR)
        return None

    *_, count = struct.unpack("<4sIQQ", data.read(24))  # after the magic, version and tensors
    return {value(_STRING): value(number("I")) for _ in range(count)}
