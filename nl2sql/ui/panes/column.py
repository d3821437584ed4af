"""Show a table's facts, or a column's values, under the schema tree."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.content import Content
from textual.worker import Worker

from nl2sql.errors import Nl2sqlError
from nl2sql.printable import counted, one_line
from nl2sql.sources.rows.result import as_text
from nl2sql.sources.schema import Column, Table
from nl2sql.ui.content import QUIET, lines, text
from nl2sql.ui.panes.schema import Entry, Fact
from nl2sql.ui.widgets.pane import Pane
from nl2sql.ui.widgets.text_scroll import TextScroll

if TYPE_CHECKING:
    from nl2sql.sources.source import Source

_SETTLE_SECONDS = 0.1  # A cursor that is passing through starts no query.


class ColumnPane(Pane):
    """This pane describes whatever the schema tree's cursor is on."""

    def __init__(self) -> None:
        super().__init__()
        self._body = TextScroll()

    def compose(self) -> ComposeResult:
        yield self._body

    @property
    def target(self) -> TextScroll:
        return self._body

    def copy_text(self) -> str:
        return self._body.content.plain

    def show(self, entry: Entry | Fact | None, source: "Source | None") -> None:
        """Describe a table or a column. With no `source`, as in a trace, no values are shown."""
        self.workers.cancel_node(self)
        if isinstance(entry, Fact) and not entry.entry:
            self.border_title = text(one_line(entry.name or entry.group))
            self._body.show(text(entry.detail))
            return
        table, column = (entry.entry if isinstance(entry, Fact) else entry) or (None, None)
        name = ".".join(part.name for part in (table, column) if part)
        self.border_title = text(one_line(name))
        if table is None:
            self._body.show(Content())
        elif column is None:
            self._body.show(text(f"{counted(len(table.columns), 'column')}; {table.facts}"))
        else:
            heading = text(" ".join(filter(None, [column.type.lower(), column.note, column.key])))
            heading = lines([heading, text(column.comment, QUIET) if column.comment else None])
            self._body.show(heading)
            if source:
                load = partial(self._load, heading, table, column, source)
                self._loading: Worker[None] = self.run_worker(load)

    async def _load(self, heading: Content, table: Table, column: Column, source: "Source") -> None:
        from nl2sql.catalog.profile import profile_column

        await asyncio.sleep(_SETTLE_SECONDS)
        try:
            profile = await source.use(lambda connection: profile_column(connection, table, column))
        except Nl2sqlError as error:
            self._body.show(lines([heading, text(str(error), "$error")]))
            return
        share = profile.nulls / max(profile.rows, 1)
        nulls = "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
        values = (
            text(one_line(as_text(value), 200) or "''")
            + text(f" ×{count:,}" if count > 1 else "", QUIET)
            for value, count in profile.commonest
        )
        counts = text(f"{profile.distinct:,} distinct, {nulls} null {profile.basis}".strip(), QUIET)
        self._body.show(lines([heading, counts, *values]))
