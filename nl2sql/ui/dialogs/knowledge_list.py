"""List a source's terms and examples, and ask what to do with one."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Static

from nl2sql.ui.content import QUIET, cell, lines, text
from nl2sql.ui.dialogs.dialog import Dialog
from nl2sql.ui.widgets.line_list import LineList

if TYPE_CHECKING:
    from nl2sql.catalog.knowledge.entries import Entry

Wish = Literal["edit", "delete", "new"]
Listed = Sequence[tuple["Entry", str | None]]  # each with why it is stale


class _Entries(LineList):
    def __init__(self, entries: Listed) -> None:
        super().__init__()
        self.entries = entries
        self.styles.height = min(len(entries), 10)

    def on_mount(self) -> None:
        self.set_lines(len(self.entries))

    def line(self, index: int, width: int) -> Content:
        entry, why_stale = self.entries[index]
        name, meaning = (" ".join(each.split()) for each in entry.texts)
        parts = [
            cell("▸" if index == self.cursor else "", 1),
            cell("STALE", 7, "bold $warning") if why_stale else cell(entry.noun, 7, QUIET),
            cell(name, width // 2 - 10),
            cell(meaning, width - width // 2 - 1, QUIET),
        ]
        return Content(" ").join(parts)


class KnowledgeList(Dialog[tuple[Wish, int]]):
    """This dialog is dismissed with what the user wishes to do, and to which entry."""

    BINDINGS = [
        Binding("e", "wish('edit')"),
        Binding("d,delete", "wish('delete')"),
        Binding("n", "wish('new')"),
    ]
    hints = "enter edit  d delete  n new term"

    def __init__(self, path: Path, entries: Listed) -> None:
        super().__init__("Terms and examples")
        self._list = _Entries(entries)
        self._path = path
        self._shown = Static()

    def body(self) -> ComposeResult:
        yield Static(text(f"Kept in {self._path}", QUIET), classes="question")
        yield self._list
        yield self._shown

    def on_mount(self) -> None:
        self.on_line_list_moved()

    def on_line_list_moved(self) -> None:
        if not self._list.entries:
            return self._shown.update(text("None yet. Press n, or mark an answer right with +."))
        entry, why = self._list.entries[self._list.cursor]
        stale = text(f"Left out, since {why}", "$warning") if why else None
        name, meaning = (each[:600] for each in entry.texts)
        return self._shown.update(lines([text(""), text(name, "bold"), text(meaning), stale]))

    def on_line_list_selected(self) -> None:
        self.action_wish("edit")

    def action_wish(self, wish: Wish) -> None:
        if self._list.entries or wish == "new":
            self.dismiss((wish, self._list.cursor))
