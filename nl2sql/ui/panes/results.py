"""Show the rows as a table, a chart or both, or say why there are none."""

import asyncio
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input
from textual.worker import Worker

from nl2sql.printable import counted, one_line
from nl2sql.sources.rows.result import QueryResult, as_text, filtered_and_sorted
from nl2sql.trace.moment import Moment
from nl2sql.ui.content import QUIET, tabs, text
from nl2sql.ui.dialogs.reader import Reader
from nl2sql.ui.messages import StateChanged
from nl2sql.ui.panes.chart import ChartView
from nl2sql.ui.panes.result_grid import NULL, ResultGrid
from nl2sql.ui.run_view import RunView
from nl2sql.ui.widgets.pane import FilterBox, Hint, Pane
from nl2sql.ui.widgets.text_scroll import TextScroll

if TYPE_CHECKING:
    from nl2sql.presentation.charts import Chart, ChartPart
    from nl2sql.presentation.columns import StyledResult

_LONGEST_OPENED = 50_000
_NARROWEST_CHART = 30
_LOWEST_CHART = {"bar": 4}  # lines. Any other kind needs `_LOWEST_PLOT`.
_LOWEST_PLOT, _TALLEST_PLOT = 7, 20
_TABLE, _CHART, _BOTH = "Table", "Chart", "Both"


class ResultsPane(Pane):
    """This pane shows the rows that the run had at the selected step."""

    BINDINGS = [
        Binding("t", "switch_tab", id="chart"),
        Binding("o", "sort", id="sort"),
        Binding("v", "change_chart('kind')", id="chart_kind"),
        Binding("X", "change_chart('x')", id="chart_x"),
        Binding("V", "change_chart('y')", id="chart_values"),
        Binding("S", "change_chart('series')", id="chart_series"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.result: QueryResult | None = None
        self.grid = ResultGrid()
        self._shown: StyledResult | None = None
        self._suggested: Chart | None = None
        self._chosen: Chart | None = None  # by the user, for this result
        self._chart = ChartView()
        self._message = TextScroll()
        self._filter = FilterBox()
        self._wanted = _BOTH
        self._caption = ""

    def compose(self) -> ComposeResult:
        yield self._filter
        yield Horizontal(self.grid, self._chart, self._message)

    def on_mount(self) -> None:
        self.show(None)

    def on_resize(self) -> None:
        self._lay_out()

    @property
    def own_keys(self) -> list[Hint]:
        of_table = [Hint("o", "sort"), Hint("enter", "cell")]
        of_chart = [Hint("v", "kind"), Hint("X V S", "columns")]
        own = {_TABLE: of_table, _CHART: of_chart, _BOTH: [*of_chart, *of_table[:1]]}[self._tab]
        return [Hint("t", "table" if self._tab == _CHART else "chart"), *own]

    @property
    def target(self) -> Widget:
        if self.result is None:
            return self._message
        return self._chart if self._tab == _CHART else self.grid

    @property
    def chart(self) -> "Chart | None":
        """Return the chart that the user chose or turned to, or else one that suits the rows."""
        from nl2sql.presentation.charts import likeliest_chart

        is_asked_for = self._shown and self._wanted == _CHART
        usual = self._chosen or self._suggested
        return usual or (likeliest_chart(self._shown) if self._shown and is_asked_for else None)

    @property
    def own_chart(self) -> "Chart | None":
        """Return the chart if the user set it up or asked for it, and not if it came unasked."""
        return self._chosen or (None if self._suggested else self.chart)

    @property
    def lines_needed(self) -> int:
        """Return the height that the rows and their chart could use, or 0 if there are none."""
        if self.result is None:
            return 0
        chart = self._chosen or self._suggested
        is_plotted = self._wanted == _CHART or (chart and chart.kind != "bar")
        return max(len(self.result.rows) + 4, _TALLEST_PLOT if is_plotted else 0)

    @property
    def _has_room_for_both(self) -> bool:
        chart, (width, height) = self._chosen or self._suggested, self.content_size
        is_wide = width - self.grid.whole_width >= _NARROWEST_CHART
        return bool(chart and is_wide and height >= _LOWEST_CHART.get(chart.kind, _LOWEST_PLOT))

    @property
    def _tab(self) -> str:
        return _TABLE if self._wanted == _BOTH and not self._has_room_for_both else self._wanted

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
            self.result, self._chosen = result, None
            self._shown, self._suggested = (
                _styled(result, moment) if result and moment else (None, None)
            )
            self.grid.show(self._shown)
            with self._filter.prevent(Input.Changed):
                self._filter.value = ""
            self._filter.display = self.screen.focused is self._filter
        self._lay_out()

    def _lay_out(self) -> None:
        bodies, tab, grid = (self.grid, self._chart, self._message), self._tab, self.grid
        had_focus = self.screen.focused in bodies
        self.set_class(tab == _BOTH, "beside")
        for body in bodies:
            body.display = body is self.target or (body is self._chart and tab == _BOTH)
        grid.styles.width = grid.whole_width if tab == _BOTH else "1fr"
        if self._shown and self._chart.display:
            self._chart.draw(self._shown, self.chart)
        if had_focus:
            self.screen.set_focus(self.target)
        place = ""
        if self._filter.value:
            place = f"{len(grid.rows):,} of "
        elif grid.cursor:
            place = f"row {grid.cursor + 1:,} of "
        names = [_BOTH, _CHART, _TABLE] if self._has_room_for_both else [_TABLE, _CHART]
        title = text("3 Results ") + tabs(names, tab)
        self.set_edges(title, text(place + self._caption if self.result else ""))

    def copy_text(self) -> str:
        return as_text(self.grid.value) if self.grid.rows else ""

    def action_switch_tab(self) -> None:
        if self._wanted == _CHART:
            self._wanted = _TABLE if self._has_room_for_both else _BOTH
        else:
            self._wanted = _BOTH if self._wanted == _TABLE and self._has_room_for_both else _CHART
        self._changed()

    def action_change_chart(self, part: "ChartPart") -> None:
        """Change one part of the chart to the next that it can be, or show a chart if none is."""
        from nl2sql.presentation.charts import next_chart

        if self._tab != _TABLE and self._shown and (chart := self.chart):
            self._chosen = next_chart(chart, self._shown, part)
        if self._tab == _TABLE:
            self._wanted = _CHART
        self._changed()

    def _changed(self) -> None:
        self._lay_out()
        self.post_message(StateChanged())  # The pane may need another height, and has other keys.

    def action_sort(self) -> None:
        """Sort by the cursor's column: first ascending, then descending, then not at all."""
        column, now = self.grid.column, self.grid.sorted_by
        ascending, descending = (column, False), (column, True)
        if now == descending:
            self.grid.sorted_by = None
        else:
            self.grid.sorted_by = descending if now == ascending else ascending
        self.on_input_changed()

    def on_input_changed(self) -> None:
        self._sorting: Worker[None] = self.run_worker(self._filter_and_sort, exclusive=True)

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
        if not grid.rows:  # The rows have changed since the key was pressed.
            return
        whole = as_text(grid.value)
        shown = text(NULL, QUIET) if grid.value is None else text(whole[:_LONGEST_OPENED])
        if len(whole) > _LONGEST_OPENED:
            shown += text(f"\n… y copies all {len(whole):,} characters.", QUIET)
        title = f"{one_line(grid.result.columns[grid.column], 50)}, row {grid.cursor + 1:,}"
        self.app.push_screen(Reader(title, shown, copied=whole))


def _styled(result: QueryResult, moment: Moment) -> "tuple[StyledResult, Chart | None]":
    """Return a result with its styles and the chart that suits it, from what its run holds."""
    # These would hold up the first frame.
    from nl2sql.catalog.catalog import Catalog
    from nl2sql.presentation.charts import suggested_chart
    from nl2sql.presentation.columns import styled

    catalog = Catalog(moment.start.dialect, moment.start.tables, {})
    shown = styled(result, moment.rows_sql or "", catalog)
    return shown, suggested_chart(shown)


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
