"""List every command once. The key bindings, the palette and the help are all made from this."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from textual.app import App
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.keys import format_key

from nl2sql.errors import UsageError
from nl2sql.settings import Settings
from nl2sql.ui.commands import (
    comparison,
    debugger,
    export,
    forks,
    history,
    keys,
    knowledge,
    navigation,
    questions,
    reports,
    sources,
)
from nl2sql.ui.content import QUIET, cell, lines, text
from nl2sql.ui.dialogs.reader import Reader
from nl2sql.ui.jobs import Jobs
from nl2sql.ui.messages import Notifier
from nl2sql.ui.panes.ask_box import AskBox
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.run_tracker import RunTracker
from nl2sql.ui.state import AppState

EVERYWHERE, PANES, RUNS = "Everywhere", "In any pane", "Runs, from any pane"


@dataclass(frozen=True)
class Parts:
    """These are the parts of the app. A command's entry hands it only those that it uses."""

    app: App[None]
    state: AppState
    runs: RunTracker
    jobs: Jobs
    notify: Notifier
    panes: Panes
    ask_box: AskBox


Handler = Callable[[Parts], Awaitable[None] | None]


@dataclass(frozen=True)
class Command:
    """A command has default keys, a label for the help and the palette, and a handler."""

    group: str
    keys: str
    label: str
    run: Handler
    in_palette: bool = True


def _show_help(app: App[None], settings: Settings) -> None:
    app.push_screen(Reader("Keys", _help(settings.keys)))


COMMANDS = {
    "next_pane": Command(
        EVERYWHERE, "tab", "Next pane", lambda p: navigation.next_pane(p.panes, p.ask_box)
    ),
    "previous_pane": Command(
        EVERYWHERE,
        "shift+tab",
        "Previous pane",
        lambda p: navigation.previous_pane(p.panes, p.ask_box),
    ),
    "stop": Command(
        EVERYWHERE, "ctrl+c", "Stop the run", lambda p: questions.stop(p.runs, p.jobs, p.notify)
    ),
    "step_mode": Command(
        EVERYWHERE, "ctrl+t", "Step mode on or off", lambda p: p.runs.toggle_step_mode()
    ),
    "step_anywhere": Command(
        EVERYWHERE, "f8", "Step", lambda p: debugger.step(p.runs), in_palette=False
    ),
    "continue_anywhere": Command(
        EVERYWHERE, "f5", "Continue", lambda p: debugger.resume(p.runs), in_palette=False
    ),
    "past_runs": Command(
        EVERYWHERE,
        "ctrl+r",
        "Past runs",
        lambda p: history.past_runs(p.app, p.state, p.jobs, p.panes, p.notify),
    ),
    "add_source": Command(
        EVERYWHERE,
        "ctrl+o",
        "Open a source, or add one",
        lambda p: sources.add_source(p.app, p.state, p.jobs, p.notify),
    ),
    "new_conversation": Command(
        EVERYWHERE,
        "ctrl+n",
        "New conversation",
        lambda p: questions.start_over(p.state, p.jobs, p.panes, p.ask_box),
    ),
    "help_anywhere": Command(
        EVERYWHERE, "f1", "Help", lambda p: _show_help(p.app, p.state.settings), in_palette=False
    ),
    "leave": Command(
        PANES, "escape", "Leave a box or a zoom", lambda p: navigation.leave(p.panes, p.ask_box)
    ),
    "schema": Command(
        PANES, "1", "Go to Schema", lambda p: navigation.go_to(p.panes.schema, p.panes, p.state)
    ),
    "conversation": Command(
        PANES,
        "2",
        "Go to Conversation",
        lambda p: navigation.go_to(p.panes.conversation, p.panes, p.state),
    ),
    "results": Command(
        PANES, "3", "Go to Results", lambda p: navigation.go_to(p.panes.results, p.panes, p.state)
    ),
    "trace": Command(
        PANES, "4", "Go to Trace", lambda p: navigation.go_to(p.panes.trace, p.panes, p.state)
    ),
    "ask": Command(PANES, "i", "Go to Ask", lambda p: p.ask_box.take_focus()),
    "filter": Command(
        PANES, "slash", "Filter the pane", lambda p: navigation.start_filter(p.panes)
    ),
    "zoom": Command(PANES, "z", "Zoom the pane", lambda p: navigation.zoom(p.panes)),
    "wider": Command(
        PANES,
        "greater_than_sign",
        "Make the pane wider",
        lambda p: navigation.resize(p.panes, p.state, wider=1),
    ),
    "narrower": Command(
        PANES,
        "less_than_sign",
        "Make the pane narrower",
        lambda p: navigation.resize(p.panes, p.state, wider=-1),
    ),
    "taller": Command(
        PANES,
        "full_stop",
        "Make the pane taller",
        lambda p: navigation.resize(p.panes, p.state, taller=1),
    ),
    "shorter": Command(
        PANES,
        "comma",
        "Make the pane shorter",
        lambda p: navigation.resize(p.panes, p.state, taller=-1),
    ),
    "hide_pane": Command(
        PANES, "H", "Hide the pane", lambda p: navigation.hide(p.panes, p.state, p.notify)
    ),
    "reset_layout": Command(
        PANES,
        "equals_sign",
        "Reset the panes' layout",
        lambda p: navigation.reset_layout(p.panes, p.state),
    ),
    "explain": Command(
        PANES, "f", "Unfold how it was computed", lambda p: questions.explain(p.runs, p.panes)
    ),
    "pin": Command(
        PANES,
        "P",
        "Pin the answer to a report",
        lambda p: reports.pin_answer(p.app, p.state, p.panes, p.notify),
    ),
    "report": Command(
        PANES,
        "W",
        "Edit and export the report",
        lambda p: reports.edit_report(p.app, p.state, p.jobs, p.notify),
    ),
    "copy": Command(
        PANES,
        "y",
        "Copy the cell, SQL, name or detail",
        lambda p: export.copy(p.app, p.panes, p.notify),
    ),
    "copy_rows": Command(
        PANES, "Y", "Copy the rows as CSV", lambda p: export.copy_rows(p.app, p.panes, p.notify)
    ),
    "export": Command(
        PANES,
        "w",
        "Export the whole result",
        lambda p: export.export(p.app, p.state, p.jobs, p.notify),
    ),
    "edit_sql": Command(
        PANES,
        "E",
        "Edit the SQL and run it",
        lambda p: forks.edit_sql(p.app, p.state, p.jobs, p.panes),
    ),
    "knowledge": Command(
        PANES, "T", "Terms and examples", lambda p: knowledge.show_knowledge(p.app, p.state)
    ),
    "accept_terms": Command(
        PANES,
        "A",
        "Accept the terms on offer",
        lambda p: knowledge.answer_offer(p.state, p.notify, accept=True),
    ),
    "decline_terms": Command(
        PANES,
        "D",
        "Decline the terms on offer",
        lambda p: knowledge.answer_offer(p.state, p.notify, accept=False),
    ),
    "correct_key": Command(
        PANES,
        "r",
        "Correct, add or remove a key",
        lambda p: keys.correct_key(p.app, p.state, p.panes, p.notify),
    ),
    "help": Command(PANES, "question_mark", "Help", lambda p: _show_help(p.app, p.state.settings)),
    "step": Command(RUNS, "s", "Step", lambda p: debugger.step(p.runs)),
    "continue": Command(RUNS, "c", "Continue", lambda p: debugger.resume(p.runs)),
    "pause": Command(RUNS, "p", "Pause", lambda p: debugger.pause(p.runs, p.notify)),
    "back": Command(RUNS, "left_square_bracket", "Back a step", lambda p: debugger.back(p.runs)),
    "forward": Command(
        RUNS, "right_square_bracket", "Forward a step", lambda p: debugger.forward(p.runs)
    ),
    "previous_candidate": Command(
        RUNS,
        "left_curly_bracket",
        "Previous candidate",
        lambda p: debugger.previous_candidate(p.runs),
    ),
    "next_candidate": Command(
        RUNS, "right_curly_bracket", "Next candidate", lambda p: debugger.next_candidate(p.runs)
    ),
    "next_failure": Command(
        RUNS, "x", "Next failure or doubt", lambda p: debugger.next_failure(p.runs)
    ),
    "fork": Command(
        RUNS,
        "e",
        "Edit this step and fork",
        lambda p: forks.edit_and_fork(p.app, p.state, p.jobs, p.panes),
    ),
    "compare": Command(
        RUNS,
        "d",
        "Compare candidates, or a fork",
        lambda p: comparison.compare(p.app, p.state, p.notify),
    ),
    "breakpoint": Command(
        RUNS, "b", "Set or clear a breakpoint", lambda p: debugger.choose_breakpoint(p.app, p.runs)
    ),
    "mark_right": Command(
        RUNS,
        "plus",
        "Mark the answer right",
        lambda p: knowledge.mark(p.app, p.state, p.jobs, p.notify, right=True),
    ),
    "mark_wrong": Command(
        RUNS,
        "minus",
        "Mark the answer wrong",
        lambda p: knowledge.mark(p.app, p.state, p.jobs, p.notify, right=False),
    ),
    "keep_term": Command(
        RUNS,
        "K",
        "Keep a clarified or proposed term",
        lambda p: knowledge.keep_term(p.state, p.notify),
    ),
    "resume": Command(
        RUNS,
        "R",
        "Resume this run's conversation",
        lambda p: history.resume_conversation(p.state, p.jobs, p.panes, p.ask_box, p.notify),
    ),
    "copy_link": Command(
        RUNS, "L", "Copy the Langfuse link", lambda p: export.copy_link(p.app, p.runs, p.notify)
    ),
    # The trace and detail panes bind these to their own arrows and Enter.
    "previous_tab": Command("", "", "", lambda p: p.panes.detail.turn(-1), in_palette=False),
    "next_tab": Command("", "", "", lambda p: p.panes.detail.turn(1), in_palette=False),
    "open_detail": Command("", "", "", lambda p: p.panes.turn_to(p.panes.detail), in_palette=False),
}

# Bound by the app or by a widget, and rebindable in the same way.
_OTHER_KEYS = {
    "palette": (EVERYWHERE, "ctrl+p", "Commands, sources, models, themes"),
    "quit": (EVERYWHERE, "ctrl+q", "Quit"),
    "up": (PANES, "up,k", "Up"),
    "down": (PANES, "down,j", "Down"),
    "left": (PANES, "left,h", "Left; fold; previous tab"),
    "right": (PANES, "right,l", "Right; unfold; next tab"),
    "first": (PANES, "home,g", "First line"),
    "last": (PANES, "end,G", "Last line"),
    "chart": ("Results", "t", "Table, chart or both"),
    "chart_kind": ("Results", "v", "Next kind of chart"),
    "chart_x": ("Results", "X", "Next column along the chart"),
    "chart_values": ("Results", "V", "Next column of values"),
    "chart_series": ("Results", "S", "Next column to split into series"),
    "sort": ("Results", "o", "Sort by this column: up, down, off"),
}
KEYS = {name: (c.group, c.keys, c.label) for name, c in COMMANDS.items() if c.keys} | _OTHER_KEYS

_FIXED_KEYS = {
    "Ask": {
        "enter": "Ask",
        "^j": "New line",
        "↑ ↓": "Recall earlier questions",
        "@": "Pin a name; Tab completes it",
    },
    PANES: {"enter": "Open a table, column, cell or step"},
}


def bindings() -> list[BindingType]:
    return [
        Binding(c.keys, f"do('{name}')", c.label, id=name, priority=c.group == EVERYWHERE)
        for name, c in COMMANDS.items()
        if c.keys
    ]


def checked_keymap(settings: Settings) -> dict[str, str]:
    """Return the user's key bindings, having refused any that names no command or no key."""
    for name, bound in settings.keys.items():
        if name not in KEYS or not all(key.strip() for key in bound.split(",")):
            raise UsageError(
                f"[keys] in {settings.folders.config_file} cannot bind `{name}` to '{bound}'. "
                f"Give a key, such as 'ctrl+g', to one of: {', '.join(KEYS)}."
            )
    return settings.keys


def key_of(name: str, rebound: Mapping[str, str]) -> str:
    """Return a command's keys as the screen shows them, given the user's own bindings."""
    bound = rebound.get(name, KEYS[name][1]).split(",")
    return " ".join(format_key(key.strip()).replace("ctrl+", "^") for key in bound)


def _help(rebound: Mapping[str, str]) -> Content:
    sections = []
    for group in (EVERYWHERE, "Ask", PANES, "Results", RUNS):
        named = [(key_of(n, rebound), label, n) for n, (g, _, label) in KEYS.items() if g == group]
        fixed = [(key, label, "") for key, label in _FIXED_KEYS.get(group, {}).items()]
        rows = (
            cell(f" {key}", 11, "bold $accent") + cell(label, 36) + text(name, QUIET)
            for key, label, name in named + fixed
        )
        sections.append(lines([text(group, "bold"), *rows]))
    footer = text("The grey names rebind a key, under [keys] in the config file.", QUIET)
    return lines([*sections, footer], gap=1)
