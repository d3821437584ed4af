"""Draw the status line at the top of the screen, and the line of keys at the bottom."""

import time
from collections.abc import Callable, Iterator, Sequence

from textual.content import Content

from nl2sql.printable import one_line
from nl2sql.ui.content import QUIET, tabs, text
from nl2sql.ui.panes.ask_box import AskBox
from nl2sql.ui.run_tracker import RunTracker
from nl2sql.ui.state import AppState
from nl2sql.ui.widgets.pane import Hint


def status_line(state: AppState, notice: str, width: int) -> Content:
    """Return the line that names the source, the model, the effort and the run's state."""
    view, workspace = state.runs.view, state.workspace
    source = workspace.source.name if workspace else "no source open"
    model, effort = state.provider.model_name if state.provider else "…", str(state.effort)
    if view and workspace is None:  # a trace on its own
        source, effort = view.start.source, view.start.options.effort
        model = view.start.model_name or "no model"
    longest = 40 if width >= 100 else 22
    is_remote = state.provider is not None and state.provider.remote_host is not None
    parts = [
        text(one_line(source, longest), "bold") + text(" (read-only)" if workspace else "", QUIET),
        text(one_line(model.rpartition("/")[2], longest)),
        *([text("REMOTE model", "bold $warning")] if is_remote else []),
        text(effort),
        *_states(state),
    ]
    line = text(" │ ", QUIET).join(parts)
    if notice:  # It gets a line of its own where it would not fit.
        fits = line.cell_length + len(notice) + 5 <= width
        line += text(" │ " if fits else "\n", QUIET) + text(notice, "bold $warning")
    return line


def _states(state: AppState) -> Iterator[Content]:
    runs = state.runs
    view, run = runs.view, runs.live
    if runs.is_paused:
        yield text("PAUSED", "bold reverse $warning")
    elif run and run.events:
        yield text(f"running {time.time() - run.events[0].at:.0f}s", "$primary")
    elif view and (finished := view.moment.finished) and finished.answer.status != "answered":
        yield text(finished.answer.status.replace("_", " "), "$warning")
    if runs.step_mode and not runs.is_paused:
        yield text("step mode", "$warning")
    if runs.breakpoints:
        yield text(f"break: {', '.join(sorted(runs.breakpoints))}", "$warning")
    if view and not view.is_at_end:
        yield text(f"at step {view.cursor + 1} of {len(view.steps)}", "$accent")
    if state.courier.status:
        yield text(state.courier.status)


def hint_line(
    runs: RunTracker,
    ask: AskBox,
    pane_hints: Sequence[Hint],
    key_of: Callable[[str], str],
    width: int,
) -> Content:
    """Return as many of the keys that matter now as fit, always ending with the general ones."""
    if ask.is_in_use and ask.suggestions:
        names = [one_line(name, 40) for name in ask.suggestions[max(ask.suggested - 1, 0) :]]
        return text("tab ", "bold $accent") + tabs(names, names[min(ask.suggested, 1)])

    def named(**labels: str) -> list[Hint]:
        return [Hint(key_of(command), label) for command, label in labels.items()]

    hints = named(stop="stop") if runs.live else []
    is_paused, finished = runs.is_paused, runs.view and runs.view.moment.finished
    of_answer = named(knowledge="terms")
    if finished and finished.answer.status == "answered":
        marks = Hint(f"{key_of('mark_right')} {key_of('mark_wrong')}", "mark")
        of_answer[:0] = [marks, *named(pin="pin")]
    if ask.is_in_use:
        hints += named(step_anywhere="step", continue_anywhere="continue") if is_paused else []
        hints += [Hint("enter", "ask")]
        # Letters type into the box, so the first of these keys comes after Esc.
        first, *rest = of_answer
        hints += [Hint(f"{key_of('leave')}, then {first.key}", first.label), *rest]
        hints += [Hint("tab", "panes"), Hint("↑", "recall"), Hint("@", "names")]
        hints += named(step_mode="step mode", past_runs="runs", add_source="open")
        last = named(palette="commands", quit="quit")
    else:
        hints += named(step="step", **{"continue": "continue"}) if is_paused else []
        hints += [*pane_hints, *of_answer, *named(report="report")]
        if runs.view:
            hints += [Hint(f"{key_of('back')} {key_of('forward')}", "back/forward")]
            hints += named(fork="edit and fork", compare="diff", copy="copy", export="export")
        hints += named(filter="filter", zoom="zoom", hide_pane="hide", ask="ask")
        last = named(palette="commands", help="help")
    while hints and sum(len(key) + len(label) + 3 for key, label in hints + last) > width:
        hints.pop()
    return Content("  ").join(
        text(f"{key} ", "bold $accent") + text(label, QUIET) for key, label in hints + last
    )
