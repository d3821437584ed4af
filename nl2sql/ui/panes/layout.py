"""Place the panes side by side, or one at a time on a small screen or when zoomed."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.geometry import Region, Size
from textual.widgets import Static

from nl2sql.ui.content import tabs
from nl2sql.ui.panes.arrangement import (
    Needs,
    PaneSizes,
    Slot,
    one_at_a_time,
    resized,
    side_by_side,
    side_widths,
)
from nl2sql.ui.panes.column import ColumnPane
from nl2sql.ui.panes.conversation import ConversationPane
from nl2sql.ui.panes.detail import DetailPane
from nl2sql.ui.panes.results import ResultsPane
from nl2sql.ui.panes.schema import SchemaPane
from nl2sql.ui.panes.trace import TracePane
from nl2sql.ui.widgets.pane import Pane

_SMALLEST_WIDE_SCREEN = (100, 30)
_TABS: dict[Slot, str] = {
    "schema": "1 Schema",
    "conversation": "2 Conversation",
    "results": "3 Results",
    "trace": "4 Trace",
}


class Panes(Vertical):
    """This container owns every pane, and knows which is the current one."""

    def __init__(self, sizes: PaneSizes) -> None:
        super().__init__()
        self.schema, self.column = SchemaPane(), ColumnPane()
        self.conversation, self.results = ConversationPane(), ResultsPane()
        self.trace, self.detail = TracePane(), DetailPane()
        self.sizes = sizes
        self.is_zoomed = False
        self._tabs = Static(id="tabs")
        self._places: dict[str, Region] = {}
        self._marked: Slot | None = None  # in the tabs
        self._slots: dict[Pane, tuple[str, Slot]] = {
            self.schema: ("schema", "schema"),
            self.column: ("column", "schema"),
            self.conversation: ("conversation", "conversation"),
            self.results: ("results", "results"),
            self.trace: ("trace", "trace"),
            self.detail: ("detail", "trace"),
        }
        self.current: Pane = self.conversation  # has the focus, or had it last

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield Container(*self._slots, id="grid")

    @property
    def is_small(self) -> bool:
        return any(
            have < need for have, need in zip(self.app.size, _SMALLEST_WIDE_SCREEN, strict=True)
        )

    def slot_of(self, pane: Pane) -> Slot:
        """Return the numbered place that a pane is in, and is hidden with."""
        return self._slots[pane][1]

    def is_hidden(self, pane: Pane) -> bool:
        return self.slot_of(pane) in self.sizes.hidden

    def turn_to(self, pane: Pane, focus: bool = True) -> None:
        """Bring the pane into view. It takes the focus if asked, or from a pane that it hides.

        One that the user has hidden shows only for as long as it is the current one.
        """
        had_focus, before, self.current = self.has_focus_within, self.current, pane
        self.place()
        if focus or (had_focus and not before.display):
            self.screen.set_focus(pane.target)

    def resized(self, wider: int, taller: int) -> PaneSizes:
        """Return the sizes with the current pane so many steps wider and taller."""
        name = self._slots[self.current][0]
        return resized(self.sizes, self._room, self._places, name, wider, taller)

    @property
    def _room(self) -> Size:
        width, height = self.size
        return Size(max(width, 2), max(height - (self.is_small or self.is_zoomed), 2))

    def place(self) -> None:
        """Give each pane its place, which depends on what the conversation and the rows need."""
        if not self.size.area:
            return
        (name, slot), room = self._slots[self.current], self._room
        is_single = self.is_small or self.is_zoomed
        hidden = [each for each in self.sizes.hidden if each != slot]
        sizes = self.sizes.model_copy(update={"hidden": hidden})
        width = room.width - (0 if is_single else sum(side_widths(room, sizes)))
        needs = Needs(self.conversation.lines_needed(width), self.results.lines_needed)
        arrange = one_at_a_time if is_single else side_by_side
        places = {name: room.region} if self.is_zoomed else arrange(room, sizes, needs, name)
        if place := places.get("conversation"):
            self.conversation.fit(place.size)
        if (places, slot, is_single) == (self._places, self._marked, self.has_class("single")):
            return
        self._places, self._marked = places, slot
        self.set_class(is_single, "single")
        self._tabs.update(tabs(_TABS.values(), _TABS[slot]))
        for pane, (own, _) in self._slots.items():
            pane.display = own in places
            if place := places.get(own):
                pane.styles.offset = place.offset
                pane.styles.width, pane.styles.height = place.size

    def on_resize(self) -> None:
        self.place()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        # A click, as well as a key, can move the focus.
        if event.widget is self.screen.focused:
            self.current = event.widget.query_ancestor(Pane)
            self.place()
