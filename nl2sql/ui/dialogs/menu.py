"""Let the user pick one of a few options."""

from collections.abc import Sequence

from textual import events
from textual.app import App, ComposeResult
from textual.content import Content
from textual.widgets import Static

from nl2sql.ui.content import cell, text
from nl2sql.ui.dialogs.dialog import Dialog
from nl2sql.ui.widgets.line_list import LineList


class _Options(LineList):
    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self._labels = labels
        self.styles.height = min(len(labels), 12)

    def on_mount(self) -> None:
        self.set_lines(len(self._labels))

    def line(self, index: int, width: int) -> Content:
        number = f"{'▸' if index == self.cursor else ' '}{index + 1:2} "
        return text(number, "bold $accent") + cell(self._labels[index], width - 4)


class Menu(Dialog[int]):
    """A menu is dismissed with the index of the label that was picked."""

    hints = "enter or a number picks"

    def __init__(self, title: str, question: str, labels: Sequence[str]) -> None:
        super().__init__(title)
        self._question = question
        self._labels = labels

    def body(self) -> ComposeResult:
        if self._question:
            yield Static(text(self._question), classes="question")
        yield _Options(self._labels)

    def on_line_list_selected(self, event: LineList.Selected) -> None:
        self.dismiss(event.index)

    def on_key(self, event: events.Key) -> None:
        if event.key in set("123456789"[: len(self._labels)]):
            event.stop()
            self.dismiss(int(event.key) - 1)


async def pick(app: App[None], title: str, question: str, labels: Sequence[str]) -> int | None:
    """Show a menu, and return the index of the label picked, or None if the user backs out."""
    return await app.push_screen_wait(Menu(title, question, labels))
