"""List and search past runs."""

import asyncio
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input
from textual.worker import Worker

from nl2sql.folders import shipped
from nl2sql.printable import counted
from nl2sql.trace.listing import RunSummary, summarise, trace_files
from nl2sql.trace.steps import duration
from nl2sql.ui.content import QUIET, cell, text
from nl2sql.ui.dialogs.dialog import Dialog
from nl2sql.ui.widgets.line_list import LineList


class _Runs(LineList, can_focus=False):
    """This list of runs reads a run's file only when its line is first drawn or searched."""

    def __init__(self) -> None:
        super().__init__()
        self.paths: list[str] = []
        self._summaries: dict[str, RunSummary] = {}

    def summary(self, path: str) -> RunSummary:
        if path not in self._summaries:
            self._summaries[path] = summarise(path)
        return self._summaries[path]

    def line(self, index: int, width: int) -> Content:
        run = self.summary(self.paths[index])
        is_sample = Path(run.path).parent == shipped("traces")
        parts = [
            cell("▸" if index == self.cursor else "", 1),
            cell("sample" if is_sample else run.when, 16, QUIET),
            cell(run.status, 10, "$success" if run.status == "answered" else "$warning"),
            cell(duration(run.seconds), 5, QUIET, right=True),
            cell(run.source, 12, QUIET),
            cell(run.question or run.run_id, width - 49),
        ]
        return Content(" ").join(parts)


class PastRuns(Dialog[Path]):
    """This dialog is dismissed with the trace file of the run that the user picks."""

    BINDINGS = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "move(-15)"),
        Binding("pagedown", "move(15)"),
    ]
    hints = "type to search  enter opens"

    def __init__(self, folder: Path) -> None:
        super().__init__("Past runs")
        self._all = trace_files(folder) + trace_files(shipped("traces"))
        self.runs = _Runs()
        self._searched = asyncio.Event()

    def body(self) -> ComposeResult:
        yield Input(placeholder="question, source, status, date or id", compact=True)
        yield self.runs

    def on_mount(self) -> None:
        self._list(self._all)

    def _list(self, paths: list[str]) -> None:
        self.runs.paths = paths
        self.runs.set_lines(len(paths))
        self.frame.border_title = text(f"Past runs: {counted(len(paths), 'run')}")
        self._searched.set()

    def on_input_changed(self, event: Input.Changed) -> None:
        self._searched.clear()
        search = partial(self._search, event.value.casefold().split())
        self._searching: Worker[None] = self.run_worker(search, exclusive=True)

    async def _search(self, words: list[str]) -> None:
        found = []
        for number, path in enumerate(self._all, 1):
            run = self.runs.summary(path)
            about = f"{run.question} {run.source} {run.status} {run.when} {run.run_id}".casefold()
            if all(word in about for word in words):
                found.append(path)
            if number % 300 == 0:
                await asyncio.sleep(0)  # Let the next key in.
        self._list(found)

    async def on_input_submitted(self) -> None:
        await self._searched.wait()
        self.runs.action_select()

    def on_line_list_selected(self, event: LineList.Selected) -> None:
        if event.index < len(self.runs.paths):  # A search may have ended since the key.
            self.dismiss(Path(self.runs.paths[event.index]))

    def action_move(self, by: int) -> None:
        self.runs.action_move(by)
