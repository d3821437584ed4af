"""List a report's sections, and ask what to do with one or with the whole."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Static

from nl2sql.errors import Nl2sqlError
from nl2sql.printable import one_line
from nl2sql.ui.content import QUIET, cell, lines, sql, text
from nl2sql.ui.dialogs.dialog import Dialog
from nl2sql.ui.widgets.line_list import LineList

if TYPE_CHECKING:
    from nl2sql.reports.report_file import Report, Section

Wish = Literal["edit", "note", "remove", "title", "export", "open"]

_SHOWN_SQL = 1500  # characters


class _Sections(LineList):
    def __init__(self, sections: "list[Section]", cursor: int) -> None:
        super().__init__()
        self.sections, self.cursor = sections, cursor
        self.styles.height = min(len(sections), 10)

    def on_mount(self) -> None:
        self.set_lines(len(self.sections), self.cursor)

    def line(self, index: int, width: int) -> Content:
        section = self.sections[index]
        values = " ".join(f"{name}={value}" for name, value in section.parameters.items())
        parts = [
            cell(f"{'▸' if index == self.cursor else ' '}{index + 1:2}", 3, "bold $accent"),
            cell(" ".join(section.question.split()), width - width // 3 - 11),
            cell("DOUBT" if section.doubts else "", 5, "$warning"),
            cell(values, width // 3, QUIET),
        ]
        return Content(" ").join(parts)


class ReportList(Dialog[tuple[Wish, int]]):
    """This dialog is dismissed with what the user wishes to do, and to which section.

    It stays open while sections are moved: `move` stores that, and returns the new report.
    """

    BINDINGS = [
        Binding("e", "wish('edit')"),
        Binding("n", "wish('note')"),
        Binding("d,delete", "wish('remove')"),
        Binding("t", "wish('title')"),
        Binding("w", "wish('export')"),
        Binding("o", "wish('open')"),
        Binding("K,shift+up", "move(-1)"),
        Binding("J,shift+down", "move(1)"),
    ]
    hints = "w export  enter edit  J K move  d remove  t title  o open"

    def __init__(
        self, path: Path, report: "Report", cursor: int, move: "Callable[[Section, int], Report]"
    ) -> None:
        super().__init__(f"Report: {one_line(report.title, 60)}")
        self.report = report
        self._path, self._move = path, move
        self._list = _Sections(report.sections, max(min(cursor, len(report.sections) - 1), 0))
        self._shown = Static()

    def body(self) -> ComposeResult:
        yield Static(text(f"Kept in {self._path}", QUIET), classes="question")
        yield self._list
        yield self._shown

    def on_mount(self) -> None:
        self.on_line_list_moved()

    def on_line_list_moved(self) -> None:
        if not self.report.sections:
            return self._shown.update(text("It has no sections. P pins the answer on the screen."))
        section = self.report.sections[self._list.cursor]
        parts = [
            text(""),
            text(f"Note: {section.note[:300]}") if section.note else text("n adds a note.", QUIET),
            *(text(f"DOUBT {doubt[:300]}", "$warning") for doubt in section.doubts),
            text(f"Chart: {section.chart or 'the one that suits the rows'}", QUIET),
            sql(section.sql[:_SHOWN_SQL]),
        ]
        return self._shown.update(lines(parts))

    def on_line_list_selected(self) -> None:
        self.action_wish("edit")

    def action_wish(self, wish: Wish) -> None:
        if self.report.sections or wish == "open":
            self.dismiss((wish, self._list.cursor))

    def action_move(self, by: int) -> None:
        if not 0 <= self._list.cursor + by < len(self.report.sections):
            return
        try:
            self.report = self._move(self.report.sections[self._list.cursor], by)
        except Nl2sqlError as error:
            self._shown.update(text(str(error), "$error"))
        else:
            self._list.sections = self.report.sections
            self._list.set_lines(len(self.report.sections), self._list.cursor + by)
