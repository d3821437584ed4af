"""What every pane has: a title, something to focus, something to copy, and perhaps a filter."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input


class Hint(NamedTuple):
    """A hint names a key, and what it does, in the screen's bottom line."""

    key: str
    label: str


class FilterBox(Input):
    """Takes a line only while it is in use."""

    BINDINGS = [Binding("escape", "leave(True)"), Binding("enter,down", "leave(False)")]

    def __init__(self) -> None:
        super().__init__(placeholder="filter", compact=True, select_on_focus=False)
        self.display = False

    def action_leave(self, clear: bool) -> None:
        if clear:
            self.value = ""
        self.query_ancestor(Pane).target.focus()
        self.display = bool(self.value)


class Pane(Vertical):
    hints: Sequence[Hint] = ()  # the pane's own keys, for the bottom line

    @property
    def target(self) -> Widget:
        """The widget that takes the pane's keys."""
        raise NotImplementedError

    def copy_text(self) -> str:
        raise NotImplementedError

    def set_edges(self, title: Content, subtitle: Content) -> None:
        """Setting either repaints the whole pane, so that is done only for a change."""
        if (title.markup, subtitle.markup) != (self.border_title, self.border_subtitle):
            self.border_title, self.border_subtitle = title, subtitle

    def start_filter(self) -> bool:
        for box in self.query(FilterBox):
            box.display = True
            self.screen.set_focus(box)
            return True
        return False
