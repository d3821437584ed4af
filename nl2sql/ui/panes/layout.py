"""Place the panes side by side, or one at a time on a small screen or when zoomed."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.widgets import Static

from nl2sql.ui.content import tabs
from nl2sql.ui.panes.column import ColumnPane
from nl2sql.ui.panes.conversation import ConversationPane
from nl2sql.ui.panes.detail import DetailPane
from nl2sql.ui.panes.results import ResultsPane
from nl2sql.ui.panes.schema import SchemaPane
from nl2sql.ui.panes.trace import TracePane
from nl2sql.ui.widgets.pane import Pane

_SMALLEST_WIDE_SCREEN = (100, 30)


class Panes(Vertical):
    """This container owns every pane, and knows which is the current one."""

    def __init__(self) -> None:
        super().__init__()
        self.schema, self.column = SchemaPane(), ColumnPane()
        self.conversation, self.results = ConversationPane(), ResultsPane()
        self.trace, self.detail = TracePane(), DetailPane()
        self.current: Pane = self.conversation  # has the focus, or had it last
        self.is_zoomed = False
        self._tabs = Static(id="tabs")
        self._slots: dict[str, list[Pane]] = {
            "1 Schema": [self.schema, self.column],
            "2 Conversation": [self.conversation],
            "3 Results": [self.results],
            "4 Trace": [self.trace, self.detail],
        }

    def compose(self) -> ComposeResult:
        yield self._tabs
        with Container(id="grid"):
            yield Container(self.schema, self.column, id="left")
            yield Container(self.conversation)
            yield Container(self.trace, self.detail, id="right")
            yield Container(self.results)

    @property
    def is_small(self) -> bool:
        return any(
            have < need for have, need in zip(self.app.size, _SMALLEST_WIDE_SCREEN, strict=True)
        )

    def turn_to(self, pane: Pane, focus: bool = True) -> None:
        """Bring the pane into view. It takes the focus if asked, or from a pane that it hides."""
        hides_focus = self.has_focus_within and (self.is_small or self.is_zoomed)
        self.current = pane
        self.show_and_hide()
        if focus or hides_focus:
            self.screen.set_focus(pane.target)

    def show_and_hide(self) -> None:
        is_single = self.is_small or self.is_zoomed
        self.set_class(is_single, "single")
        for name, panes in self._slots.items():
            if self.current in panes:
                self._tabs.update(tabs(self._slots, name))
            for pane in panes:
                pane.display = not self.is_zoomed or pane is self.current
            panes[0].query_ancestor(Container).display = not is_single or self.current in panes

    def on_mount(self) -> None:
        self.show_and_hide()

    def on_resize(self) -> None:
        self.show_and_hide()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.screen.focused:  # A click, as well as a key, can move the focus.
            self.current = event.widget.query_ancestor(Pane)
