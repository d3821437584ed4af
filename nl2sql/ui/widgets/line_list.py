"""Show a list that draws only its visible lines, so that its length costs nothing."""

from dataclasses import dataclass

from textual import events
from textual.binding import Binding
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from nl2sql.ui.content import CURSOR


class LineList(ScrollView, can_focus=True):
    """This list has a cursor and holds no items: a subclass gives each line when it is drawn."""

    DEFAULT_CSS = "LineList { height: 1fr; overflow-x: hidden; overflow-y: auto; }"
    BINDINGS = [
        Binding("up,k", "move(-1)", id="up"),
        Binding("down,j", "move(1)", id="down"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home,g", "jump(0)", id="first"),
        Binding("end,G", "jump(-1)", id="last"),
        Binding("enter", "select"),
    ]
    header_lines = 0

    @dataclass
    class Moved(Message):
        """The user moved the cursor to this line."""

        index: int

    @dataclass
    class Selected(Message):
        """The user pressed Enter on this line."""

        index: int

    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self.cursor = 0
        self._drawn: LRUCache[tuple[object, ...], Strip] = LRUCache(256)

    def line(self, index: int, width: int) -> Content:
        """Return the line at `index`. The header's lines have negative indexes."""
        raise NotImplementedError

    def set_lines(self, count: int, cursor: int = 0) -> None:
        self.count, self.cursor = count, max(min(cursor, count - 1), 0)
        self.virtual_size = Size(0, count + self.header_lines)
        self._reveal_cursor()
        self.refresh()

    @property
    def _page(self) -> int:
        return max(self.scrollable_content_region.height - self.header_lines, 1)

    def _reveal_cursor(self) -> None:
        top = min(max(self.scroll_offset.y, self.cursor - self._page + 1), self.cursor)
        self.scroll_to(y=min(top, max(self.count - self._page, 0)), animate=False, immediate=True)

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        index = y - self.header_lines + (self.scroll_offset.y if y >= self.header_lines else 0)
        if not self.count + self.header_lines or index >= self.count or width < 1:
            return Strip.blank(width, self.rich_style)
        content = self.line(index, width).truncate(width, pad=True)
        if index == self.cursor:
            content = content.stylize_before(self.cursor_style)
        style = self.visual_style
        look = (content.plain, *content.spans, style, self.app.theme)
        if look not in self._drawn:
            strips = Visual.to_strips(self, content, width, 1, style, apply_selection=False)
            self._drawn[look] = strips[0].adjust_cell_length(width, self.rich_style)
        return self._drawn[look]

    @property
    def cursor_style(self) -> str:
        return CURSOR

    def action_move(self, by: int) -> None:
        self.set_lines(self.count, self.cursor + by)
        self.post_message(self.Moved(self.cursor))

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self._page)

    def action_jump(self, index: int) -> None:
        self.action_move(index % max(self.count, 1) - self.cursor)

    def action_select(self) -> None:
        if self.count:
            self.post_message(self.Selected(self.cursor))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.action_move(offset.y + self.scroll_offset.y - self.header_lines - self.cursor)

    def on_resize(self) -> None:
        self._reveal_cursor()

    def watch_show_vertical_scrollbar(self) -> None:
        self._reveal_cursor()  # Nothing scrolls until a layout has brought the scrollbar.

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()
