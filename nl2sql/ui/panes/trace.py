"""Show every step of the run as it happens."""

import math
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from nl2sql.trace.events import ModelReplied
from nl2sql.trace.steps import Step, duration
from nl2sql.ui.content import QUIET, TONES, cell, text
from nl2sql.ui.run_view import RunView
from nl2sql.ui.widgets.line_list import LineList
from nl2sql.ui.widgets.pane import FilterBox, Hint, Pane

_BAR_WIDTH = 4

_TITLE = "4 Trace"


class StepList(LineList):
    """This list has a line for each step, with its verdict, its tokens and its time."""

    BINDINGS = [
        Binding("left,h", "screen.do('previous_tab')", id="left"),
        Binding("right,l", "screen.do('next_tab')", id="right"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.listed: list[tuple[int, Step]] = []
        self.pending: int | None = None  # the step that a paused run waits at
        self.longest = 0.0

    def line(self, index: int, width: int) -> Content:
        position, step = self.listed[index]
        digits = max(len(str(self.listed[-1][0] + 1)), 2)
        kind = "next" if position == self.pending else step.kind
        head = Content.assemble(
            "▸" if index == self.cursor else " ",
            text(f"{position + 1:{digits}} ", QUIET),
            cell(kind, 7, "bold $warning" if kind == "next" else QUIET),
            text(f"{step.word} " if step.word else "", f"bold {TONES[step.tone]}"),
        )
        tail = self._measures(step, is_wide=width > 60)
        title_style = QUIET if step.event.replayed or step.tone == "muted" else ""
        title = f"↻ {step.title}" if step.event.replayed else step.title
        title = title if width > 60 else title.replace(" candidate ", " ")
        return head + cell(title, width - head.cell_length - tail.cell_length, title_style) + tail

    def _measures(self, step: Step, is_wide: bool) -> Content:
        if step.seconds is None:
            return Content(" …" if step.is_pending else "")
        tokens = bar = ""
        if isinstance(step.finished, ModelReplied):
            reply = step.finished.reply
            read = f"{reply.prompt_tokens:,} in, " if is_wide else ""
            tokens = f" {read}{reply.reply_tokens:,}{' out' if is_wide else 't'}"
        if step.kind != "end" and (share := step.seconds / (self.longest or 1)) > 0.05:
            bar = " " + "▬" * math.ceil(share * _BAR_WIDTH)
        took = text(f" {duration(step.seconds):>5}", QUIET)
        return text(tokens, QUIET) + text(bar, "$primary") + took


class TracePane(Pane):
    """This pane holds the list of steps and its filter."""

    hints = [Hint("←→", "detail")]

    @dataclass
    class StepChosen(Message):
        """The user moved to the step at this index."""

        index: int

    def __init__(self) -> None:
        super().__init__()
        self.border_title = _TITLE
        self._list = StepList()
        self._filter = FilterBox()
        self._view: RunView | None = None
        self._is_paused = False

    def compose(self) -> ComposeResult:
        yield from (self._filter, self._list)

    @property
    def target(self) -> StepList:
        return self._list

    def copy_text(self) -> str:
        return (self._view and self._view.moment.sql) or ""

    def show(self, view: RunView | None, is_paused: bool) -> None:
        self._view, self._is_paused = view, is_paused
        steps, wanted = view.steps if view else [], self._filter.value.strip().casefold()
        listing = self._list
        listing.listed = [
            (position, step)
            for position, step in enumerate(steps)
            if not wanted or wanted in f"{step.kind} {step.label}".casefold()
        ]
        listing.pending = len(steps) - 1 if is_paused else None
        listing.longest = max((s.seconds or 0 for s in steps if s.kind != "end"), default=0)
        before = sum(position < view.cursor for position, _ in listing.listed) if view else 0
        listing.set_lines(len(listing.listed), before)
        context = view.moment.context if view else None
        used = "context {:,} of {:,}".format(*context) if context else ""
        self.set_edges(text(_TITLE), text(used))

    def on_input_changed(self, event: Input.Changed) -> None:
        self.show(self._view, self._is_paused)

    def on_line_list_moved(self, event: LineList.Moved) -> None:
        if event.index < len(self._list.listed):
            self.post_message(self.StepChosen(self._list.listed[event.index][0]))

    async def on_line_list_selected(self) -> None:
        await self.run_action("screen.do('open_detail')")
