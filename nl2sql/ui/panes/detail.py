"""Show the selected step under the trace, one aspect at a time."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from nl2sql.ui.content import tabs, text
from nl2sql.ui.panes.step_views import VIEWS
from nl2sql.ui.run_view import RunView
from nl2sql.ui.widgets.pane import Hint, Pane
from nl2sql.ui.widgets.text_scroll import TextScroll


class _Body(TextScroll):
    BINDINGS = [
        Binding("left,h", "screen.do('previous_tab')", id="left"),
        Binding("right,l", "screen.do('next_tab')", id="right"),
    ]


class DetailPane(Pane):
    """This pane has a tab for each aspect of a step that `step_views.py` can draw."""

    hints = [Hint("←→", "tabs")]

    def __init__(self) -> None:
        super().__init__()
        self._body = _Body()
        self._tab = 0
        self._view: RunView | None = None
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield self._body

    @property
    def target(self) -> TextScroll:
        return self._body

    def copy_text(self) -> str:
        return self._body.content.plain

    def turn(self, by: int) -> None:
        self._tab = (self._tab + by) % len(VIEWS)
        self.show(self._view)

    def show(self, view: RunView | None) -> None:
        self._view = view
        name = list(VIEWS)[self._tab]
        position = f"step {view.cursor + 1} of {len(view.steps)}" if view else ""
        self.set_edges(tabs(VIEWS, name), text(position))
        place = view and (view.start.run_id, view.cursor, name)
        self._body.show(VIEWS[name](view) if view else Content(), from_top=place != self._shown)
        self._shown = place
