"""Draw the frame that every dialog shares."""

from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen

from nl2sql.ui.content import text

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A dialog is dismissed with its result, or with None when the user backs out."""

    BINDINGS = [Binding("escape", "dismiss"), Binding("ctrl+c", "dismiss", priority=True)]
    hints = ""
    way_back = "esc back"

    def __init__(self, title: str) -> None:
        super().__init__()
        self.frame = Vertical(id="frame")
        self.frame.border_title = text(title)
        self.frame.border_subtitle = text(f"{self.hints}  {self.way_back}".strip())

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()

    def body(self) -> ComposeResult:
        """Yield the widgets that go inside the frame."""
        raise NotImplementedError
