"""Every command once: the key bindings, the palette and the help screen are all made from this."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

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
    knowledge,
    navigation,
    questions,
    sources,
)
from nl2sql.ui.content import QUIET, cell, lines, text
from nl2sql.ui.dialogs.reader import Reader

if TYPE_CHECKING:
    from nl2sql.ui.main_screen import MainScreen

EVERYWHERE, PANES, RUNS = "Everywhere", "In any pane", "Runs, from any pane"


@dataclass(frozen=True)
class Command:
    group: str
    keys: str
    label: str
    run: Callable[["MainScreen"], Awaitable[None] | None]


def _show_help(screen: "MainScreen") -> None:
    screen.app.push_screen(Reader("Keys", _help(screen.bench.settings.keys)))


COMMANDS = {
    "next_pane": Command(EVERYWHERE, "tab", "Next pane", navigation.next_pane),
    "previous_pane": Command(EVERYWHERE, "shift+tab", "Previous pane", navigation.previous_pane),
    "stop": Command(EVERYWHERE, "ctrl+c", "Stop the run", questions.stop),
    "step_mode": Command(EVERYWHERE, "ctrl+t", "Step mode on or off", debugger.toggle_step_mode),
    "step_anywhere": Command(EVERYWHERE, "f8", "Step", debugger.step),
    "continue_anywhere": Command(EVERYWHERE, "f5", "Continue", debugger.resume),
    "past_runs": Command(EVERYWHERE, "ctrl+r", "Past runs", debugger.past_runs),
    "add_source": Command(EVERYWHERE, "ctrl+o", "Open a source, or add one", sources.add_source),
    "new_conversation": Command(EVERYWHERE, "ctrl+n", "New conversation", questions.start_over),
    "help_anywhere": Command(EVERYWHERE, "f1", "Help", _show_help),
    "leave": Command(PANES, "escape", "Leave a box or a zoom", navigation.leave),
    "schema": Command(PANES, "1", "Go to Schema", lambda s: s.panes.turn_to(s.panes.schema)),
    "conversation": Command(
        PANES, "2", "Go to Conversation", lambda s: s.panes.turn_to(s.panes.conversation)
    ),
    "results": Command(PANES, "3", "Go to Results", lambda s: s.panes.turn_to(s.panes.results)),
    "trace": Command(PANES, "4", "Go to Trace", lambda s: s.panes.turn_to(s.panes.trace)),
    "ask": Command(PANES, "i", "Go to Ask", lambda s: s.set_focus(s.ask_box)),
    "filter": Command(PANES, "slash", "Filter the pane", navigation.start_filter),
    "zoom": Command(PANES, "z", "Zoom the pane", navigation.zoom),
    "copy": Command(PANES, "y", "Copy the cell, SQL, name or detail", export.copy),
    "copy_rows": Command(PANES, "Y", "Copy the rows as CSV", export.copy_rows),
    "export": Command(PANES, "w", "Export the whole result", export.export),
    "edit_sql": Command(PANES, "E", "Edit the SQL and run it", forks.edit_sql),
    "knowledge": Command(PANES, "T", "Terms and examples", knowledge.show_knowledge),
    "help": Command(PANES, "question_mark", "Help", _show_help),
    "step": Command(RUNS, "s", "Step", debugger.step),
    "continue": Command(RUNS, "c", "Continue", debugger.resume),
    "pause": Command(RUNS, "p", "Pause", debugger.pause),
    "back": Command(RUNS, "left_square_bracket", "Back a step", debugger.back),
    "forward": Command(RUNS, "right_square_bracket", "Forward a step", debugger.forward),
    "previous_candidate": Command(
        RUNS, "left_curly_bracket", "Previous candidate", debugger.previous_candidate
    ),
    "next_candidate": Command(
        RUNS, "right_curly_bracket", "Next candidate", debugger.next_candidate
    ),
    "next_failure": Command(RUNS, "x", "Next failure or doubt", debugger.next_failure),
    "fork": Command(RUNS, "e", "Edit this step and fork", forks.edit_and_fork),
    "compare": Command(RUNS, "d", "Compare candidates, or a fork", comparison.compare),
    "breakpoint": Command(RUNS, "b", "Set or clear a breakpoint", debugger.choose_breakpoint),
    "mark_right": Command(RUNS, "plus", "Mark the answer right", lambda s: knowledge.mark(s, True)),
    "mark_wrong": Command(
        RUNS, "minus", "Mark the answer wrong", lambda s: knowledge.mark(s, False)
    ),
    "keep_term": Command(RUNS, "K", "Keep what you clarified as a term", knowledge.keep_term),
    "resume": Command(RUNS, "R", "Resume this run's conversation", history.resume_conversation),
    "copy_link": Command(RUNS, "L", "Copy the Langfuse link", export.copy_link),
    # The trace and detail panes bind these to their own arrows and Enter.
    "previous_tab": Command("", "", "", lambda s: s.panes.detail.turn(-1)),
    "next_tab": Command("", "", "", lambda s: s.panes.detail.turn(1)),
    "open_detail": Command("", "", "", lambda s: s.panes.turn_to(s.panes.detail)),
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
    "chart": ("Results", "t", "Table or chart"),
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
    for name, keys in settings.keys.items():
        if name not in KEYS or not all(key.strip() for key in keys.split(",")):
            raise UsageError(
                f"[keys] in {settings.folders.config_file} cannot bind `{name}` to '{keys}'. "
                f"Give a key, such as 'ctrl+g', to one of: {', '.join(KEYS)}."
            )
    return settings.keys


def key_of(name: str, rebound: Mapping[str, str]) -> str:
    keys = rebound.get(name, KEYS[name][1]).split(",")
    return " ".join(format_key(key.strip()).replace("ctrl+", "^") for key in keys)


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
