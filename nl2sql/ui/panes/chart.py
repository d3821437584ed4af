"""Show a chart of the result, drawn anew for whatever room there is."""

from typing import TYPE_CHECKING

from nl2sql.ui.content import QUIET, text
from nl2sql.ui.widgets.text_scroll import TextScroll

if TYPE_CHECKING:
    from nl2sql.presentation.charts import Chart
    from nl2sql.presentation.columns import StyledResult
    from nl2sql.presentation.plots import Plot

_MOST_SCROLLED_BARS = 300
NO_NUMBERS = "A chart needs a column of numbers."


class ChartView(TextScroll):
    """This widget is the chart of the Results pane. Alone there, its bars can be scrolled."""

    def __init__(self) -> None:
        super().__init__()
        self._plot: Plot | str = NO_NUMBERS  # or why there is none
        self._source: tuple[StyledResult, Chart | None] | None = None

    def draw(self, shown: "StyledResult", chart: "Chart | None") -> None:
        from nl2sql.presentation.plots import CannotPlot, plot_of

        if self._source and self._source[0] is shown and self._source[1] == chart:
            return
        self._source = shown, chart
        try:
            self._plot = plot_of(shown, chart) if chart else NO_NUMBERS
        except CannotPlot as error:
            self._plot = str(error)
        self.on_resize()

    def on_resize(self) -> None:
        if isinstance(self._plot, str):
            return self.show(text(self._plot, QUIET))
        from nl2sql.ui.panes.chart_drawing import drawn  # It would hold up the first frame.

        most_bars = _MOST_SCROLLED_BARS if self.styles.overflow_y == "auto" else None
        return self.show(drawn(self._plot, self.size.width - 1, self.size.height, most_bars))
