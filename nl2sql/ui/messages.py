"""What the workbench tells the screen."""

from dataclasses import dataclass

from textual.message import Message

from nl2sql.models.chat import Progress
from nl2sql.trace.steps import Tone
from nl2sql.ui.run_view import RunView


class StateChanged(Message):
    """Something that a pane or the status line shows is out of date."""


@dataclass
class RunShown(Message):
    view: RunView


class RunPaused(Message):
    pass


@dataclass
class Noted(Message):
    """Something that should stay in the conversation."""

    text: str
    tone: Tone = "muted"


@dataclass
class Noticed(Message):
    """Something for the status line, until the next key."""

    text: str


@dataclass
class Progressed(Message):
    progress: Progress | None  # None when the work is over
