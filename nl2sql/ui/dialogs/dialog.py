"""Draw the frame that every dialog shares."""

from typing import TypeVar

from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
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
        self._outcome: list[T | None] = []  # It holds the result from the first dismissal on.
        self.frame = Vertical(id="frame")
        self.frame.border_title = text(title)
        self.frame.border_subtitle = text(f"{self.hints}  {self.way_back}".strip())

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        """Close with the first result that is given.

        Textual closes whichever screen is on top, each time. But keys that were typed ahead can
        dismiss a dialog twice, or after another has opened over it.
        """
        if self._outcome:
            return AwaitComplete()
        self._outcome = [result]
        return self._close_if_on_top()

    def on_screen_resume(self) -> None:
        self._close_if_on_top()

    def _close_if_on_top(self) -> AwaitComplete:
        if self._outcome and self.app.screen_stack[-1:] == [self]:
            return super().dismiss(self._outcome[0])
        return AwaitComplete()

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()

    def body(self) -> ComposeResult:
        """Yield the widgets that go inside the frame."""
        raise NotImplementedError
