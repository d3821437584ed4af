"""Scroll text with the same keys as every list."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.geometry import Size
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
    """This container stays at its end as it grows. `scroll_end` alone can precede the layout."""

    def watch_virtual_size(self, before: Size, _: Size) -> None:
        if self.scroll_y >= before.height - self.container_size.height:
            self.scroll_end(animate=False)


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
