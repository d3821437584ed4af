"""Show the rows as a table or a chart, or say why there are none."""

import asyncio

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input

from nl2sql.printable import counted, one_line
from nl2sql.sources.rows.result import QueryResult, as_text, filtered_and_sorted
from nl2sql.trace.moment import Moment
from nl2sql.ui.content import QUIET, tabs, text
from nl2sql.ui.dialogs.reader import Reader
from nl2sql.ui.panes.chart import Chart
from nl2sql.ui.panes.result_grid import NULL, ResultGrid
from nl2sql.ui.run_view import RunView
from nl2sql.ui.widgets.pane import FilterBox, Hint, Pane
from nl2sql.ui.widgets.text_scroll import TextScroll

_LONGEST_OPENED = 50_000


class ResultsPane(Pane):
    """This pane shows the rows that the run had at the selected step."""

    BINDINGS = [
        Binding("t", "switch_tab", "Results: table or chart", id="chart"),
        Binding("o", "sort", "Results: sort by this column", id="sort"),
    ]
    hints = [Hint("t", "chart"), Hint("o", "sort"), Hint("enter", "cell")]

    def __init__(self) -> None:
        super().__init__()
        self.result: QueryResult | None = None
        self.grid = ResultGrid()
        self._chart = Chart()
        self._message = TextScroll()
        self._filter = FilterBox()
        self._tab = "Table"
        self._caption = ""

    def compose(self) -> ComposeResult:
        yield from (self._filter, self.grid, self._chart, self._message)

    def on_mount(self) -> None:
        self.show(None)

    @property
    def target(self) -> Widget:
        if self.result is None:
            return self._message
        return self.grid if self._tab == "Table" else self._chart

    def show(self, view: RunView | None) -> None:
        moment = view.moment if view else None
        result = None
        if view and moment and moment.rows and moment.rows_sql:
            result = view.result(moment.rows_sql, moment.rows)
            self._caption = _caption(moment, len(result.rows))
        elif moment and moment.failure:
            self._message.show(text(f"No rows: {moment.failure.message}", "$error"))
        else:
            self._message.show(text("No rows." if moment and moment.finished else "", QUIET))
        if result is not self.result:
            self.workers.cancel_node(self)
            self.result = self._chart.result = result
            self._chart.refresh()
            self.grid.show(result or QueryResult([], [], []))
            with self._filter.prevent(Input.Changed):
                self._filter.value = ""
            self._filter.display = self.screen.focused is self._filter
        self._lay_out()

    def _lay_out(self) -> None:
        bodies = (self.grid, self._chart, self._message)
        had_focus = self.screen.focused in bodies
        for body in bodies:
            body.display = body is self.target
        if had_focus:
            self.screen.set_focus(self.target)
        grid, place = self.grid, ""
        if self._filter.value:
            place = f"{len(grid.rows):,} of "
        elif grid.cursor:
            place = f"row {grid.cursor + 1:,} of "
        title = text("3 Results ") + tabs(["Table", "Chart"], self._tab)
        self.set_edges(title, text(place + self._caption if self.result else ""))

    def copy_text(self) -> str:
        return as_text(self.grid.value) if self.grid.rows else ""

    def action_switch_tab(self) -> None:
        self._tab = "Chart" if self._tab == "Table" else "Table"
        self._lay_out()

    def action_sort(self) -> None:
        """Sort by the cursor's column: first ascending, then descending, then not at all."""
        column, now = self.grid.column, self.grid.sorted_by
        ascending, descending = (column, False), (column, True)
        if now == descending:
            self.grid.sorted_by = None
        else:
            self.grid.sorted_by = descending if now == ascending else ascending
        self.run_worker(self._filter_and_sort(), exclusive=True)

    def on_input_changed(self) -> None:
        self.run_worker(self._filter_and_sort(), exclusive=True)

    async def _filter_and_sort(self) -> None:
        if result := self.result:
            if len(result.rows) > 10_000:
                await asyncio.sleep(0.15)  # Wait for the typing to pause.
            wanted, order = self._filter.value.strip(), self.grid.sorted_by
            self.grid.set_rows(await asyncio.to_thread(filtered_and_sorted, result, wanted, order))
            self._lay_out()

    def on_line_list_moved(self) -> None:
        self._lay_out()

    def on_line_list_selected(self) -> None:
        grid = self.grid
        whole = as_text(grid.value)
        shown = text(NULL, QUIET) if grid.value is None else text(whole[:_LONGEST_OPENED])
        if len(whole) > _LONGEST_OPENED:
            shown += text(f"\n… y copies all {len(whole):,} characters.", QUIET)
        title = f"{one_line(grid.result.columns[grid.column], 50)}, row {grid.cursor + 1:,}"
        self.app.push_screen(Reader(title, shown, copied=whole))


def _caption(moment: Moment, held: int) -> str:
    assert moment.rows
    facts = [counted(moment.rows.count, "row")]
    if moment.rows.truncated:
        facts.append("CUT at the row cap")
    if held < moment.rows.count:
        facts.append(f"the trace kept {held}")
    if not moment.is_final:
        is_leading = moment.chosen and moment.chosen.candidate == moment.rows_candidate
        state = "provisional" if is_leading else "not chosen yet"
        facts.append(f"candidate {moment.rows_candidate}, {state}")
    if len(facts) == 1 and (columns := len(moment.rows.columns)) > 3:
        facts.append(f"{columns} columns")
    return " · ".join(facts)
