"""Keep what the user chose in the app for the next start."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from nl2sql.errors import UsageError
from nl2sql.folders import Folders, make_private
from nl2sql.settings import Effort
from nl2sql.storage import write_text
from nl2sql.ui.panes.arrangement import PaneSizes


class Remembered(BaseModel):
    """These are the choices that the app starts with, unless a setting or a flag says otherwise."""

    version: Literal[1] = 1
    theme: str | None = None
    effort: Effort | None = None
    ollama_model: str | None = None
    source: list[str] = []  # opened when no source is named; none for the demo
    recent_sources: list[list[str]] = []
    panes: PaneSizes = PaneSizes()
    report: str | None = None  # the file that was pinned to last

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_dump(include={"theme", "effort", "ollama_model"}, exclude_none=True)


def recall(folders: Folders) -> Remembered:
    """Return the stored choices, which are empty at the first start."""
    path = _path(folders)
    try:
        return Remembered.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return Remembered()
    except (OSError, ValueError):
        raise UsageError(
            f"{path} is damaged or from a newer nl2sql, so choices are not remembered. "
            "Delete it, or upgrade."
        ) from None


def remember(folders: Folders, **choices: Any) -> None:
    """Store these choices beside the earlier ones."""
    # Read again first, to keep what another instance has chosen since.
    updated = recall(folders).model_copy(update=choices)
    path = _path(folders)
    try:
        make_private(path.parent)
        write_text(path, updated.model_dump_json(indent=2))
    except OSError as error:
        raise UsageError(
            f"The choice holds for now, but {path} cannot be written ({error.strerror})."
        ) from None


def _path(folders: Folders) -> Path:
    return folders.data / "remembered.json"
