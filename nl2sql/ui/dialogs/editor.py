"""Let the user type a name, or edit a question, SQL or a tool's arguments."""

from collections.abc import Callable
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.printable import printable
from nl2sql.trace.answer import Clarification
from nl2sql.ui.content import text
from nl2sql.ui.dialogs.dialog import Dialog
from nl2sql.ui.widgets.entry_box import EntryBox

T = TypeVar("T")


def some_text(typed: str) -> str:
    """Return what was typed, or refuse it if it is empty."""
    if not typed.strip():
        raise UsageError("It is empty. Type something, or press Esc.")
    return typed.strip()


class Editor(Dialog[T]):
    """An editor's result is `read(text)`. If that raises, the text stays to be corrected."""

    hints = "enter accepts  ^j new line  ^u clears the line"

    def __init__(self, title: str, question: str, value: str, read: Callable[[str], T]) -> None:
        super().__init__(title)
        self._question = question
        self._read = read
        self._value = value
        self._box = EntryBox(printable(value))
        self._problem = Static(id="problem")

    def body(self) -> ComposeResult:
        yield Static(text(self._question), classes="question")
        yield self._box
        yield self._problem

    def on_mount(self) -> None:
        self._box.move_cursor(self._box.document.end)

    def on_entry_box_submitted(self, message: EntryBox.Submitted) -> None:
        message.stop()
        is_untouched = message.text == printable(self._value)
        try:
            result = self._read(self._value if is_untouched else message.text)
        except Nl2sqlError as error:
            self._problem.update(text(str(error), "$error"))
        else:
            self.dismiss(result)


class NameEditor(Editor[T]):
    """This editor takes the one-line name of a file or a source."""

    hints = "enter accepts  ^u clears the line"


class ClarificationEditor(Editor[T]):
    """This takes the answer to a question that was asked back. Escape gives `assumed`."""

    BINDINGS = [Binding("escape", "assume")]
    hints = "a number or your own words, then enter  esc takes the likeliest"
    way_back = "^c drops it"

    def __init__(self, asked: Clarification, read: Callable[[str], T], assumed: T) -> None:
        super().__init__("Before I answer", str(asked), "", read)
        self._assumed = assumed

    def action_assume(self) -> None:
        self.dismiss(self._assumed)
