"""Scroll text with the same keys as every list."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static


class KeyScroll(VerticalScroll):
    """This container scrolls with the keys that the user has bound for lists."""

    BINDINGS = [
        Binding("up,k", "scroll_up", id="up"),
        Binding("down,j", "scroll_down", id="down"),
        Binding("home,g", "scroll_home", id="first"),
        Binding("end,G", "scroll_end", id="last"),
    ]


class FollowingScroll(KeyScroll):
    """This container keeps to its end as it grows or shrinks, until the user scrolls away."""

    _top: Widget | None = None
    _followed: float | None = None  # where it last scrolled to by itself

    def follow(self, top: Widget | None = None) -> None:
        """Scroll to the end, but no further than the first line of `top`."""
        self._top, self._followed = top, None
        self.call_after_refresh(self._catch_up)  # The layout comes first.

    def _catch_up(self) -> None:
        end = self.max_scroll_y
        if self._followed in (None, self.scroll_y) or self.scroll_y >= end:
            self._followed = min(self._top.virtual_region.y, end) if self._top else end
            self.scroll_to(y=self._followed, animate=False, immediate=True)
            self._followed = self.scroll_y

    def watch_virtual_size(self) -> None:
        self.call_after_refresh(self._catch_up)

    def on_resize(self) -> None:
        self.call_after_refresh(self._catch_up)


class TextScroll(KeyScroll):
    """This container scrolls one text, which can be replaced."""

    def __init__(self, content: Content | None = None) -> None:
        super().__init__()
        self.content = content or Content()
        self._body = Static(self.content)

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, content: Content, from_top: bool = True) -> None:
        if not content.is_same(self.content):
            self.content = content
            self._body.update(content)
            if from_top:
                self.scroll_to(y=0, animate=False, immediate=True)
