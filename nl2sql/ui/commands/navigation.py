"""Move between panes, zoom one, and start to filter one."""

from nl2sql.errors import UsageError
from nl2sql.ui.panes.ask_box import AskBox
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.widgets.pane import Pane


def next_pane(panes: Panes, ask_box: AskBox) -> None:
    """Complete a name in the Ask box if one is suggested, and otherwise go to the next pane."""
    if not (ask_box.is_in_use and ask_box.complete()):
        _cycle(panes, ask_box, 1)


def previous_pane(panes: Panes, ask_box: AskBox) -> None:
    _cycle(panes, ask_box, -1)


def _cycle(panes: Panes, ask_box: AskBox, by: int) -> None:
    stops = [panes.schema, panes.conversation, panes.results, panes.trace, panes.detail]
    order: list[Pane | None] = [None, *stops]  # None is the Ask box.
    here = None if ask_box.is_in_use else panes.current
    position = order.index(panes.schema if here is panes.column else here)
    if pane := order[(position + by) % len(order)]:
        panes.turn_to(pane)
    else:
        ask_box.take_focus()


def leave(panes: Panes, ask_box: AskBox) -> None:
    """Leave the Ask box, a zoom, or a pane that lies under another."""
    if ask_box.is_in_use:
        panes.turn_to(panes.current)
    elif panes.is_zoomed:
        zoom(panes)
    elif above := {panes.column: panes.schema, panes.detail: panes.trace}.get(panes.current):
        panes.turn_to(above)


def zoom(panes: Panes) -> None:
    panes.is_zoomed = not panes.is_zoomed
    panes.turn_to(panes.current)


def start_filter(panes: Panes) -> None:
    if not panes.current.start_filter():
        raise UsageError("This pane has no filter. Schema, Results and Trace do.")
