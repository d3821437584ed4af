"""Let the user pick from a list that narrows as they type."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.fuzzy import Matcher
from textual.widgets import Input

from nl2sql.ui.content import QUIET, cell
from nl2sql.ui.dialogs.dialog import Dialog
from nl2sql.ui.widgets.line_list import LineList

_KEY_WIDTH = 10
_LONGEST_SEARCH = 60


class _Found(LineList, can_focus=False):
    def __init__(self, entries: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self.entries = entries
        self.places = list(range(len(entries)))

    def line(self, index: int, width: int) -> Content:
        label, key = self.entries[self.places[index]]
        mark = cell("▸" if index == self.cursor else "", 2, "bold $accent")
        return mark + cell(label, width - _KEY_WIDTH - 2) + cell(key, _KEY_WIDTH, QUIET, right=True)


class SearchList(Dialog[int]):
    """This dialog lists labels with their keys, and is dismissed with the index of one."""

    BINDINGS = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
    ]
    hints = "type to search  enter picks"

    def __init__(self, title: str, entries: Sequence[tuple[str, str]]) -> None:
        super().__init__(title)
        self._found = _Found(entries)

    def body(self) -> ComposeResult:
        yield Input(placeholder="search", compact=True, max_length=_LONGEST_SEARCH)
        yield self._found

    def on_mount(self) -> None:
        self._found.set_lines(len(self._found.places))

    def on_input_changed(self, event: Input.Changed) -> None:
        matcher = Matcher(wanted := event.value.strip())
        scores = [matcher.match(label) if wanted else 1 for label, _ in self._found.entries]
        places = (place for place, score in enumerate(scores) if score)
        self._found.places = sorted(places, key=lambda place: -scores[place])
        self._found.set_lines(len(self._found.places))

    def on_input_submitted(self) -> None:
        if self._found.places:
            self.dismiss(self._found.places[self._found.cursor])

    def action_move(self, by: int) -> None:
        self._found.action_move(by)

    def action_page(self, pages: int) -> None:
        self._found.action_page(pages)
