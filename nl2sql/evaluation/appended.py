"""Keep a versioned JSON Lines file that grows a line at a time and survives being interrupted."""

import json
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from nl2sql.errors import Nl2sqlError, UsageError

_OPENING = b'{"version": 1, '


class Line(BaseModel):
    """Every line of such a file carries the format's version."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1]


L = TypeVar("L", bound=Line)


class AppendedFile(Generic[L]):
    """This file holds lines of one `shape`. `kind` is what errors call it."""

    def __init__(self, path: Path, shape: type[L], kind: str) -> None:
        self.path = path
        self._shape = shape
        self._kind = kind

    def read(self) -> list[L]:
        """Return the whole lines. A file of another kind is refused, so it is never written to."""
        try:
            *whole, last = self.path.read_bytes().split(b"\n")
        except OSError as error:
            raise UsageError(
                f"{self.path} cannot be read ({error.strerror}). Check the path."
            ) from None
        is_torn = last.startswith(_OPENING) or _OPENING.startswith(last)
        found = []
        for number, line in enumerate(whole if is_torn else [*whole, last], 1):
            try:
                found += [self._shape.model_validate(json.loads(line))] if line.strip() else []
            except (ValueError, RecursionError):
                raise UsageError(
                    f"{self.path}, line {number:,}, is not from {self._kind} that this version of "
                    "nl2sql wrote. Name another file."
                ) from None
        return found

    def resume(self, restart: bool = False) -> list[L]:
        """Return what the file holds, having made it if missing and cut off a torn last line."""
        found = self.read() if self.path.exists() else []
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                file.seek(0)
                file.truncate(0 if restart else file.read().rfind(b"\n") + 1)
        except OSError as error:
            raise UsageError(self._unwritable(error)) from None
        return [] if restart else found

    def append(self, line: L) -> None:
        try:
            with self.path.open("a", encoding="ascii") as file:
                fields = {"version": 1} | line.model_dump(mode="json")
                file.write(json.dumps(fields) + "\n")
        except OSError as error:
            raise Nl2sqlError(self._unwritable(error)) from None

    def _unwritable(self, error: OSError) -> str:
        return f"{self.path} cannot be written ({error.strerror}). Check its folder and the disk."
