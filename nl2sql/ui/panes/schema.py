"""Show the source's tables and columns as a tree that can be filtered."""

from collections.abc import Collection
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from nl2sql.sources.schema import Column, Table
from nl2sql.ui.content import CURSOR, QUIET, cell, text
from nl2sql.ui.widgets.line_list import LineList
from nl2sql.ui.widgets.pane import FilterBox, Hint, Pane

Entry = tuple[Table, Column | None]


class SchemaTree(LineList):
    """This list has a line for each table, and for each column of an unfolded one."""

    BINDINGS = [
        Binding("right,l", "unfold(True)", id="right"),
        Binding("left,h", "unfold(False)", id="left"),
        Binding("space", "toggle_table"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[Table] = []
        self.entries: list[Entry] = []
        self.used: Collection[tuple[str, str | None]] = ()
        self.wanted = ""
        self._unfolded: set[str] = set()
        self._searched: dict[int, list[str]] = {}  # by a table's id: its columns' names

    @property
    def entry(self) -> Entry | None:
        return self.entries[self.cursor] if self.entries else None

    @property
    def cursor_style(self) -> str:
        return CURSOR if self.has_focus else ""

    def load(self, tables: list[Table]) -> None:
        self.tables = tables
        self._searched = {}
        self.rebuild(keep=self.entry)

    def rebuild(self, keep: Entry | None = None) -> None:
        """List the entries again. Columns are looked at only when unfolded or searched for."""
        self.entries = []
        for table in self.tables:
            matching = self._matching(table) if self.wanted else []
            if matching or self.wanted in table.full_name.casefold():
                columns = table.columns if table.full_name in self._unfolded else matching
                self.entries += [(table, None), *((table, column) for column in columns)]
        places = (index for index, entry in enumerate(self.entries) if _is_same(entry, keep))
        self.set_lines(len(self.entries), next(places, 0) if keep else 0)
        self.post_message(self.Moved(self.cursor))

    def _matching(self, table: Table) -> list[Column]:
        if (names := self._searched.get(id(table))) is None:
            names = self._searched[id(table)] = [c.name.casefold() for c in table.columns]
        return [c for c, name in zip(table.columns, names, strict=True) if self.wanted in name]

    def line(self, index: int, width: int) -> Content:
        table, column = self.entries[index]
        if column:
            name = f"  {column.name}"
            fact = "PK" if column.primary_key else "→" if column.references else ""
            fact = f"{column.type.lower().partition('(')[0]} {fact}".strip()
        else:
            is_open = index + 1 < self.count and self.entries[index + 1][1] is not None
            name = f"{'▾' if is_open else '▸'} {table.full_name}"
            fact = "?" if table.row_count is None else f"{table.row_count:,}"
            fact = f"~{_rounded(table.row_count or 0)}" if table.is_estimate else fact
            fact = f"view {fact}" if table.is_view else fact
        is_used = (table.full_name, column.name if column else None) in self.used
        # The name matters most, so a type gives way to it.
        room = max(min(len(fact), width - len(name) - 3), min(len(fact), 6))
        return Content.assemble(
            cell(name, width - room - 3, "bold" if is_used else ""),
            " ",
            cell(fact if len(fact) <= room else f"…{fact[len(fact) - room + 1 :]}", room, QUIET),
            text(" •" if is_used else "  ", "$accent"),
        )

    def action_unfold(self, unfold: bool) -> None:
        if entry := self.entry:
            (self._unfolded.add if unfold else self._unfolded.discard)(entry[0].full_name)
            self.rebuild(keep=entry if unfold else (entry[0], None))

    def action_toggle_table(self) -> None:
        if entry := self.entry:
            self.action_unfold(entry[0].full_name not in self._unfolded)


def _is_same(entry: Entry, other: Entry | None) -> bool:
    if other is None or entry[0].full_name != other[0].full_name:
        return False
    return (entry[1] and entry[1].name) == (other[1] and other[1].name)


def _rounded(count: int) -> str:
    """Return a count such as 1.2M, since an estimate's last digits mean nothing."""
    for unit, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return str(count)


class SchemaPane(Pane):
    """This pane holds the schema tree and its filter, and marks the names that the SQL uses."""

    hints = [Hint("→", "columns"), Hint("enter", "preview")]

    @dataclass
    class EntryHighlighted(Message):
        """The cursor moved to this table or column."""

        entry: Entry | None

    @dataclass
    class EntrySelected(Message):
        """The user pressed Enter on this table or column."""

        entry: Entry

    def __init__(self) -> None:
        super().__init__()
        self.border_title = "1 Schema"
        self._tree = SchemaTree()

    def compose(self) -> ComposeResult:
        yield FilterBox()
        yield self._tree

    @property
    def target(self) -> SchemaTree:
        return self._tree

    def show(self, tables: list[Table], used: Collection[tuple[str, str | None]]) -> None:
        tree = self._tree
        if tables is not tree.tables and (tables or tree.tables):
            tree.load(tables)
        if used != tree.used:
            tree.used = used
            tree.refresh()
            self.border_subtitle = "• used by the SQL" if used else ""

    def copy_text(self) -> str:
        table, column = self._tree.entry or (None, None)
        return column.name if column else table.full_name if table else ""

    def on_input_changed(self, event: Input.Changed) -> None:
        self._tree.wanted = event.value.strip().casefold()
        self._tree.rebuild()

    def on_line_list_moved(self) -> None:
        self.post_message(self.EntryHighlighted(self._tree.entry))

    def on_line_list_selected(self, event: LineList.Selected) -> None:
        self.post_message(self.EntrySelected(self._tree.entries[event.index]))
