"""Move between panes."""

from typing import TYPE_CHECKING

from nl2sql.errors import UsageError
from nl2sql.ui.widgets.pane import Pane

if TYPE_CHECKING:
    from nl2sql.ui.main_screen import MainScreen


def next_pane(screen: "MainScreen") -> None:
    if not (screen.ask_box.is_in_use and screen.ask_box.complete()):
        _cycle(screen, 1)


def previous_pane(screen: "MainScreen") -> None:
    _cycle(screen, -1)


def _cycle(screen: "MainScreen", by: int) -> None:
    panes = screen.panes
    stops = [panes.schema, panes.conversation, panes.results, panes.trace, panes.detail]
    order: list[Pane | None] = [None, *stops]  # None is the Ask box.
    here = None if screen.ask_box.is_in_use else panes.current
    position = order.index(panes.schema if here is panes.column else here)
    if pane := order[(position + by) % len(order)]:
        panes.turn_to(pane)
    else:
        screen.set_focus(screen.ask_box)


def leave(screen: "MainScreen") -> None:
    panes = screen.panes
    if screen.ask_box.is_in_use:
        panes.turn_to(panes.current)
    elif panes.is_zoomed:
        zoom(screen)
    elif above := {panes.column: panes.schema, panes.detail: panes.trace}.get(panes.current):
        panes.turn_to(above)


def zoom(screen: "MainScreen") -> None:
    screen.panes.is_zoomed = not screen.panes.is_zoomed
    screen.panes.turn_to(screen.panes.current)


def start_filter(screen: "MainScreen") -> None:
    if not screen.panes.current.start_filter():
        raise UsageError("This pane has no filter. Schema, Results and Trace do.")
