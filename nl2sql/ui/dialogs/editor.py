"""Type a name, or edit a question, SQL or a tool's arguments."""

from collections.abc import Callable
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static, TextArea

from nl2sql.errors import Nl2sqlError
from nl2sql.printable import printable
from nl2sql.ui.content import text
from nl2sql.ui.dialogs.dialog import Dialog

T = TypeVar("T")


class _Box(TextArea):
    def on_paste(self, event: events.Paste) -> None:
        event.text = printable(event.text.replace("\r\n", "\n").replace("\r", "\n"))


class Editor(Dialog[T]):
    """`read` turns the text into the result. While it raises, the text stays to be corrected."""

    # Ctrl+Enter and Shift+Enter never arrive under tmux.
    BINDINGS = [Binding("enter", "accept", priority=True), Binding("ctrl+j", "new_line")]
    hints = "enter accepts  ^j new line  ^u clears the line"

    def __init__(self, title: str, question: str, value: str, read: Callable[[str], T]) -> None:
        super().__init__(title)
        self._question = question
        self._read = read
        self._value = value
        self._box = _Box(printable(value), compact=True, highlight_cursor_line=False)
        self._problem = Static(id="problem")

    def body(self) -> ComposeResult:
        yield Static(text(self._question), classes="question")
        yield self._box
        yield self._problem

    def on_mount(self) -> None:
        self._box.move_cursor(self._box.document.end)

    def action_new_line(self) -> None:
        self._box.insert("\n")

    def action_accept(self) -> None:
        is_untouched = self._box.text == printable(self._value)
        try:
            result = self._read(self._value if is_untouched else self._box.text)
        except Nl2sqlError as error:
            self._problem.update(text(str(error), "$error"))
        else:
            self.dismiss(result)
