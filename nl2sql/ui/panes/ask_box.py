"""Take the user's question, with recall of earlier ones and completion of `@` names."""

import re

from textual.binding import Binding
from textual.message import Message

from nl2sql.printable import printable
from nl2sql.sources.schema import Table
from nl2sql.ui.widgets.entry_box import EntryBox

_MENTION = re.compile(r"(?<!\w)@([\w.]*)$")
_MOST_SUGGESTIONS = 30


class AskBox(EntryBox):
    """The user types a question in this box."""

    BINDINGS = [Binding("up", "vertical(-1)"), Binding("down", "vertical(1)")]

    class SuggestionsChanged(Message):
        """The names on offer for an `@` word have changed, or another is highlighted."""

    def __init__(self) -> None:
        super().__init__()
        self.cursor_blink = False
        self.tables: list[Table] = []
        self.asked: list[str] = []  # oldest first
        self.suggestions: list[str] = []
        self.suggested = 0
        self._recalled = 0  # how far back; 0 is what the user was typing
        self._draft = ""

    @property
    def is_in_use(self) -> bool:
        """Tell whether the box has the focus. `has_focus` lags behind a key that just moved it."""
        return self.is_attached and self.screen.focused is self

    def take_focus(self) -> None:
        """Take the focus at once. `focus` would wait, and let the next key go elsewhere."""
        self.screen.set_focus(self)

    def accept(self, question: str, typed: str) -> None:
        """Keep an asked question for recall, and leave in the box only what was typed since."""
        self.asked = [*(earlier for earlier in self.asked if earlier != question), question]
        self._recalled = 0
        self.text = self.text.removeprefix(typed)
        self.move_cursor(self.document.end)

    def restore(self, question: str) -> None:
        """Put a question back, unless another is being typed."""
        if not self.text:
            self.text = question
            self.move_cursor(self.document.end)

    def submit(self) -> None:
        if not self.complete():
            super().submit()

    def action_vertical(self, by: int) -> None:
        at_edge = (
            self.navigator.is_first_wrapped_line if by < 0 else self.navigator.is_last_wrapped_line
        )
        if self.suggestions:
            self.suggested = (self.suggested + by) % len(self.suggestions)
            self.post_message(self.SuggestionsChanged())
        elif at_edge(self.cursor_location):
            self._recall(self._recalled - by)
        elif by < 0:
            self.action_cursor_up()
        else:
            self.action_cursor_down()

    def _recall(self, distance: int) -> None:
        if 0 <= distance <= len(self.asked):
            self._draft = self._draft if self._recalled else self.text
            self._recalled = distance
            self.text = self.asked[-distance] if distance else self._draft
            self.move_cursor(self.document.end)

    def complete(self) -> bool:
        """Put the suggested name in place of the `@` word, if there is one."""
        self._suggest()
        if not self.suggestions or (mention := self._mention()) is None:
            return False
        row, column = self.cursor_location
        name = printable(self.suggestions[self.suggested])
        self.replace(
            f"@{name} ", (row, mention.start()), (row, column), maintain_selection_offset=False
        )
        return True

    def _mention(self) -> re.Match[str] | None:
        row, column = self.cursor_location
        return _MENTION.search(self.document.get_line(row)[:column])

    def _suggest(self) -> None:
        found: list[str] = []
        # A recalled question may end in a name, whose suggestions would take the arrow keys.
        is_recalled = self._recalled and self.text == self.asked[-self._recalled]
        if not is_recalled and (mention := self._mention()):
            typed = mention[1].casefold()
            names = [table.full_name for table in self.tables]
            names += [f"{t.full_name}.{c.name}" for t in self.tables for c in t.columns]
            found = [name for name in names if typed in name.casefold()]
            found.sort(key=lambda name: not name.casefold().rpartition(".")[2].startswith(typed))
        if (found := found[:_MOST_SUGGESTIONS]) != self.suggestions:
            self.suggestions, self.suggested = found, 0
            self.post_message(self.SuggestionsChanged())

    def on_text_area_selection_changed(self) -> None:
        self._suggest()
