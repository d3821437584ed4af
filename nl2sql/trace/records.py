"""Keep small, versioned JSON files that several processes can share, such as marks."""

import os
from pathlib import Path
from typing import Generic, Literal, TypeVar
from urllib.parse import quote, unquote

from pydantic import BaseModel, ConfigDict

from nl2sql.folders import make_private
from nl2sql.storage import OWNER_ONLY, write_text


class Record(BaseModel):
    """A record is the content of one file. Each kind of record is a subclass."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1


R = TypeVar("R", bound=Record)


class Records(Generic[R]):
    """This is a folder of records of one kind, each under a name such as the id of its run."""

    def __init__(self, folder: Path, shape: type[R]) -> None:
        self.folder = folder
        self._shape = shape

    def names(self) -> list[str]:
        return sorted(unquote(path.stem) for path in self.folder.glob("*.json"))

    def has(self, name: str) -> bool:
        return os.path.exists(self._path(name))  # noqa: PTH110 (it copes with a name too long)

    def read(self, name: str) -> R | None:
        """Return a record, or None if it is missing, damaged or of another version."""
        try:
            return self._shape.model_validate_json(self._path(name).read_bytes())
        except (OSError, ValueError):
            return None

    def write(self, name: str, record: R, durably: bool = False) -> None:
        """Replace a record in one step. Written `durably`, it also survives a power cut."""
        make_private(self.folder)
        write_text(self._path(name), record.model_dump_json(), OWNER_ONLY, durable=durably)

    def delete(self, name: str) -> None:
        if self.has(name):
            self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self.folder / f"{file_name(name)}.json"


def file_name(name: str) -> str:
    """Escape an id so that it cannot name a path: it may be from a server or another's trace."""
    return quote(name, safe="", errors="replace").replace(".", "%2E")
