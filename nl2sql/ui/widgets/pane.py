"""Define what every pane has: a title, something to focus and to copy, and perhaps a filter."""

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
    """The user types a pane's filter here. The box takes up a line only while it is in use."""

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
    """A pane is one framed part of the main screen."""

    hints: Sequence[Hint] = ()  # the pane's own keys, for the bottom line

    @property
    def own_keys(self) -> Sequence[Hint]:
        """Return the hints that apply now."""
        return self.hints

    @property
    def target(self) -> Widget:
        """Return the widget that takes the pane's keys."""
        raise NotImplementedError

    def copy_text(self) -> str:
        """Return what the copy key takes from this pane."""
        raise NotImplementedError

    def set_edges(self, title: Content, subtitle: Content) -> None:
        """Set the texts on the frame if they have changed, since that repaints the whole pane."""
        if (title.markup, subtitle.markup) != (self.border_title, self.border_subtitle):
            self.border_title, self.border_subtitle = title, subtitle

    def start_filter(self) -> bool:
        """Show and focus the pane's filter, and return whether it has one."""
        for box in self.query(FilterBox):
            box.display = True
            self.screen.set_focus(box)
            return True
        return False
