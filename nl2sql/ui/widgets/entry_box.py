"""Let the user type one or more lines, and submit them with Enter."""

from dataclasses import dataclass

from textual import events
from textual.geometry import Offset
from textual.message import Message
from textual.widgets import TextArea

from nl2sql.printable import printable


class EntryBox(TextArea):
    """This box is a TextArea, since an Input keeps only the first line of a paste."""

    @dataclass
    class Submitted(Message):
        """The user pressed Enter on this text."""

        text: str

    def __init__(self, text: str = "") -> None:
        super().__init__(text, compact=True, highlight_cursor_line=False)

    def submit(self) -> None:
        self.post_message(self.Submitted(self.text))

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        # In the midst of an undo, Textual still has the cursor on a line that is gone.
        is_in_text = self.cursor_location[0] < self.document.line_count
        return super().scroll_cursor_visible(center, animate) if is_in_text else Offset()

    def on_key(self, event: events.Key) -> None:
        # Not bindings, which would overtake letters that are still queued, as over a slow link.
        if event.key == "enter":
            self.submit()
        elif event.key == "ctrl+j":  # Ctrl+Enter and Shift+Enter never arrive under tmux.
            self.insert("\n")
        else:
            return
        event.prevent_default()
        event.stop()

    def on_paste(self, event: events.Paste) -> None:
        event.text = printable(event.text.replace("\r\n", "\n").replace("\r", "\n"))
