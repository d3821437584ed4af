"""Move between panes, zoom, resize or hide one, and start to filter one."""

from nl2sql.errors import UsageError
from nl2sql.ui.messages import Notifier
from nl2sql.ui.panes.arrangement import PaneSizes
from nl2sql.ui.panes.ask_box import AskBox
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.state import AppState
from nl2sql.ui.widgets.pane import Pane


def next_pane(panes: Panes, ask_box: AskBox) -> None:
    """Complete a name in the Ask box if one is suggested, and otherwise go to the next pane."""
    if not (ask_box.is_in_use and ask_box.complete()):
        _cycle(panes, ask_box, 1)


def previous_pane(panes: Panes, ask_box: AskBox) -> None:
    _cycle(panes, ask_box, -1)


def _cycle(panes: Panes, ask_box: AskBox, by: int) -> None:
    here = None if ask_box.is_in_use else panes.current
    here = panes.schema if here is panes.column else here
    stops = [panes.schema, panes.conversation, panes.results, panes.trace, panes.detail]
    # None is the Ask box.
    order: list[Pane | None] = [None, *(p for p in stops if p is here or not panes.is_hidden(p))]
    if pane := order[(order.index(here) + by) % len(order)]:
        panes.turn_to(pane)
    else:
        ask_box.take_focus()


def go_to(pane: Pane, panes: Panes, state: AppState) -> None:
    """Go to a pane by its number, which also ends its hiding."""
    panes.turn_to(pane)
    if panes.is_hidden(pane):
        hidden = [slot for slot in panes.sizes.hidden if slot != panes.slot_of(pane)]
        _keep(panes.sizes.model_copy(update={"hidden": hidden}), panes, state)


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


def resize(panes: Panes, state: AppState, wider: int = 0, taller: int = 0) -> None:
    """Make the current pane larger or smaller by a step, at the cost of those beside it."""
    if panes.is_zoomed or (wider and panes.is_small):
        raise UsageError("This pane has the screen's whole width, so there is nothing to resize.")
    _keep(panes.resized(wider, taller), panes, state)


def hide(panes: Panes, state: AppState, notify: Notifier) -> None:
    """Hide the current pane, and give its room to the others."""
    slot = panes.slot_of(panes.current)
    hidden = list(dict.fromkeys([*panes.sizes.hidden, slot]))
    if {"conversation", "results"} <= set(hidden):
        raise UsageError("The conversation and the results cannot both be hidden.")
    panes.turn_to(panes.results if "conversation" in hidden else panes.conversation)
    notify.flash(f"The {slot} pane is hidden. Its number shows it again.")
    _keep(panes.sizes.model_copy(update={"hidden": hidden}), panes, state)


def reset_layout(panes: Panes, state: AppState) -> None:
    _keep(PaneSizes(), panes, state)


def _keep(sizes: PaneSizes, panes: Panes, state: AppState) -> None:
    panes.sizes = sizes
    panes.place()
    state.remember(panes=sizes)


def start_filter(panes: Panes) -> None:
    if not panes.current.start_filter():
        raise UsageError("This pane has no filter. Schema, Results and Trace do.")
