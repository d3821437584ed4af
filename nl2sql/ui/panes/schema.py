"""Show the source's tables and columns, and then its definitions and keys, as one tree."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from nl2sql.printable import one_line
from nl2sql.sources.schema import Column, Table
from nl2sql.ui.content import CURSOR, QUIET, cell, text
from nl2sql.ui.widgets.line_list import LineList
from nl2sql.ui.widgets.pane import FilterBox, Hint, Pane

if TYPE_CHECKING:
    from nl2sql.agent.workspace import Workspace

Entry = tuple[Table, Column | None]

_DEFINED = {"measure": "Measures", "filter": "Filters", "value": "Computed columns"}
_INFERRED, _CORRECTED = "Inferred keys", "Your keys"
_GROUPS = {
    "Measures": "These totals are defined by your terms, and are computed as they are written.",
    "Filters": "These conditions are defined by your terms, and are applied as they are written.",
    "Computed columns": "These values are defined by your terms, and are worked out for each row.",
    _INFERRED: "These keys were guessed from names and values. You can correct a wrong one.",
    _CORRECTED: "You corrected, added or removed these keys. The data itself is unchanged.",
}


@dataclass(frozen=True)
class Fact:
    """A fact is a line below the tables: a definition, a key, or the heading of a group of them."""

    group: str
    name: str = ""  # empty for the heading
    detail: str = ""
    entry: Entry | None = None  # the column that holds a key


def facts_of(workspace: "Workspace") -> list[Fact]:
    """Return a workspace's definitions, and the keys that its source does not declare."""
    facts = [
        Fact(_DEFINED[each.kind], each.term.term, each.term.meaning)
        for each in workspace.last_definitions.bound
    ]
    corrected = {each.key for each in workspace.corrections}
    for table in workspace.catalog.tables:
        for column in table.columns:
            name, key = f"{table.full_name}.{column.name}", column.references
            is_own = bool(corrected) and name.casefold() in corrected
            if is_own or (key and key.inferred):
                target = f"→ {key.table}.{key.column}" if key else "removed"
                facts.append(
                    Fact(_CORRECTED if is_own else _INFERRED, name, target, (table, column))
                )
    return facts


class SchemaTree(LineList):
    """This list has a line for each table and group, and for each member of an unfolded one."""

    BINDINGS = [
        Binding("right,l", "unfold(True)", id="right"),
        Binding("left,h", "unfold(False)", id="left"),
        Binding("space", "toggle_table"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[Table] = []
        self.facts: Sequence[Fact] = ()
        self.entries: list[Entry | Fact] = []
        self.used: Collection[tuple[str, str | None]] = ()
        self.wanted = ""
        self._unfolded: set[str] = set()
        self._folded_groups: set[str] = set()
        self._searched: dict[int, list[str]] = {}  # by a table's id: its columns' names

    @property
    def entry(self) -> Entry | Fact | None:
        return self.entries[self.cursor] if self.entries else None

    @property
    def cursor_style(self) -> str:
        return CURSOR if self.has_focus else ""

    def load(self, tables: list[Table], facts: Sequence[Fact]) -> None:
        self.tables, self.facts = tables, facts
        self._searched = {}
        self.rebuild(keep=self.entry)

    def rebuild(self, keep: Entry | Fact | None = None) -> None:
        """List the entries again. Columns are looked at only when unfolded or searched for."""
        self.entries = []
        for table in self.tables:
            matching = self._matching(table) if self.wanted else []
            if matching or self.wanted in table.full_name.casefold():
                columns = table.columns if table.full_name in self._unfolded else matching
                self.entries += [(table, None), *((table, column) for column in columns)]
        for group, meaning in _GROUPS.items():
            facts = [fact for fact in self.facts if fact.group == group]
            if facts := [f for f in facts if self.wanted in f"{group}\n{f.name}".casefold()]:
                self.entries.append(Fact(group, detail=meaning))
                self.entries += [] if group in self._folded_groups else facts
        kept = keep and _identity(keep)
        places = (index for index, entry in enumerate(self.entries) if _identity(entry) == kept)
        self.set_lines(len(self.entries), next(places, 0) if keep else 0)
        self.post_message(self.Moved(self.cursor))

    def _matching(self, table: Table) -> list[Column]:
        if (names := self._searched.get(id(table))) is None:
            names = self._searched[id(table)] = [c.name.casefold() for c in table.columns]
        return [c for c, name in zip(table.columns, names, strict=True) if self.wanted in name]

    def line(self, index: int, width: int) -> Content:
        if isinstance(entry := self.entries[index], Fact):
            return self._fact_line(entry, width)
        table, column = entry
        if column:
            name = f"  {column.name}"
            fact = "PK" if column.primary_key else "→" if column.references else ""
            fact = f"{column.type.lower().partition('(')[0]} {fact}".strip()
        else:
            below = self.entries[index + 1] if index + 1 < self.count else None
            is_open = isinstance(below, tuple) and below[1] is not None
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

    def _fact_line(self, fact: Fact, width: int) -> Content:
        if not fact.name:
            mark = "▸" if fact.group in self._folded_groups else "▾"
            return cell(f"{mark} {fact.group}", width, "$accent")
        line = text(one_line(f"  {fact.name} ")) + text(one_line(fact.detail, width), QUIET)
        return line.truncate(width, ellipsis=True)

    def action_unfold(self, unfold: bool) -> None:
        if isinstance(entry := self.entry, Fact):
            (self._folded_groups.discard if unfold else self._folded_groups.add)(entry.group)
            self.rebuild(keep=entry if unfold else Fact(entry.group))
        elif entry:
            (self._unfolded.add if unfold else self._unfolded.discard)(entry[0].full_name)
            self.rebuild(keep=entry if unfold else (entry[0], None))

    def action_toggle_table(self) -> None:
        if isinstance(entry := self.entry, Fact):
            self.action_unfold(entry.group in self._folded_groups)
        elif entry:
            self.action_unfold(entry[0].full_name not in self._unfolded)


def _identity(entry: Entry | Fact) -> tuple[str | None, ...]:
    """Return what a line is known by. A key stays the same when a correction changes its group."""
    if isinstance(entry, Fact):
        return (entry.name,) if entry.entry else ("", entry.group, entry.name)
    return entry[0].full_name, entry[1].name if entry[1] else None


def _rounded(count: int) -> str:
    """Return a count such as 1.2M, since an estimate's last digits mean nothing."""
    for unit, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return str(count)


class SchemaPane(Pane):
    """This pane holds the schema tree and its filter, and marks the names that the SQL uses."""

    hints = [Hint("→", "columns"), Hint("enter", "preview"), Hint("r", "key")]

    @dataclass
    class EntryHighlighted(Message):
        """The cursor moved to this line."""

        entry: Entry | Fact | None

    @dataclass
    class EntrySelected(Message):
        """The user pressed Enter on this line."""

        entry: Entry | Fact

    def __init__(self) -> None:
        super().__init__()
        self.border_title = "1 Schema"
        self._tree = SchemaTree()
        self._shown: object = None  # the definitions that the tree's facts were made from

    def compose(self) -> ComposeResult:
        yield FilterBox()
        yield self._tree

    @property
    def target(self) -> SchemaTree:
        return self._tree

    @property
    def entry(self) -> Entry | None:
        """Return the table or column under the cursor. That of a key is the column holding it."""
        entry = self._tree.entry
        return entry.entry if isinstance(entry, Fact) else entry

    def show(
        self,
        tables: list[Table],
        used: Collection[tuple[str, str | None]],
        workspace: "Workspace | None",
    ) -> None:
        """Show the tables. `workspace` is theirs, or None if they are only those of a past run."""
        tree, definitions = self._tree, workspace and workspace.last_definitions
        is_new = tables is not tree.tables and (tables or tree.tables)
        if is_new or definitions is not self._shown:
            self._shown = definitions
            tree.load(tables, facts_of(workspace) if workspace else ())
        if used != tree.used:
            tree.used = used
            tree.refresh()
            self.border_subtitle = "• used by the SQL" if used else ""

    def copy_text(self) -> str:
        if isinstance(entry := self._tree.entry, Fact):
            return entry.name or entry.group
        table, column = entry or (None, None)
        return column.name if column else table.full_name if table else ""

    def on_input_changed(self, event: Input.Changed) -> None:
        self._tree.wanted = event.value.strip().casefold()
        self._tree.rebuild()

    def on_line_list_moved(self) -> None:
        self.post_message(self.EntryHighlighted(self._tree.entry))

    def on_line_list_selected(self, event: LineList.Selected) -> None:
        if event.index < len(self._tree.entries):  # A filter may have changed since the key.
            self.post_message(self.EntrySelected(self._tree.entries[event.index]))
