"""Answer a question that was asked back."""

from collections.abc import Callable
from typing import TypeVar

from textual.binding import Binding

from nl2sql.trace.answer import Clarification
from nl2sql.ui.dialogs.editor import Editor

T = TypeVar("T")


class Clarifying(Editor[T]):
    BINDINGS = [Binding("escape", "assume")]
    hints = "a number or your own words, then enter  esc takes the likeliest"
    way_back = "^c drops it"

    def __init__(self, asked: Clarification, read: Callable[[str], T], assumed: T) -> None:
        super().__init__("Before I answer", str(asked), "", read)
        self._assumed = assumed

    def action_assume(self) -> None:
        self.dismiss(self._assumed)
