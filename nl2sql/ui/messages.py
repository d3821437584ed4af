"""Tell the main screen what has happened, without having to know the screen."""

from collections.abc import Callable
from dataclasses import dataclass

from textual.message import Message

from nl2sql.models.chat import Progress
from nl2sql.trace.steps import Tone
from nl2sql.ui.run_view import RunView


class StateChanged(Message):
    """Something that a pane or the status line shows is out of date."""


class SourceSwitched(Message):
    """The user opened another source, so the conversation starts over."""


@dataclass
class RunShown(Message):
    """A run, live or past, became the one on the screen."""

    view: RunView


class RunPaused(Message):
    """The live run stopped before an action, and waits for the user."""


@dataclass
class ConversationLineAdded(Message):
    """Something was said that should stay in the conversation."""

    text: str
    tone: Tone


@dataclass
class StatusFlashed(Message):
    """Something was said that the status line should show until the next key."""

    text: str


@dataclass
class ProgressReported(Message):
    """Some long work has moved on. Its progress is None once it is over."""

    progress: Progress | None


class Notifier:
    """A notifier posts these messages to the screen. Any thread may use it."""

    def __init__(self, post: Callable[[Message], object]) -> None:
        self.post = post

    def changed(self) -> None:
        """Have the screen drawn again."""
        self.post(StateChanged())

    def say(self, text: str, tone: Tone = "muted") -> None:
        """Add a line to the conversation."""
        self.post(ConversationLineAdded(text, tone))

    def flash(self, text: str) -> None:
        """Show a line in the status line until the next key."""
        self.post(StatusFlashed(text))

    def progress(self, progress: Progress | None) -> None:
        """Show how far some work has got, or with None that it is over."""
        if progress and progress.total is None:
            self.say(progress.message)
        else:
            self.post(ProgressReported(progress))
