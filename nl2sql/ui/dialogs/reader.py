"""Show a long text, such as a cell, a comparison or the help."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from nl2sql.ui.dialogs.dialog import Dialog
from nl2sql.ui.widgets.text_scroll import TextScroll


class Reader(Dialog[None]):
    """This dialog scrolls a text. Its copy key takes `copied`, or else the text itself."""

    BINDINGS = [Binding("y", "copy", id="copy"), Binding("q,enter,question_mark", "dismiss")]
    hints = "↑↓ scroll  y copy"

    def __init__(self, title: str, content: Content, copied: str | None = None) -> None:
        super().__init__(title)
        self._content = content
        self._copied = content.plain if copied is None else copied

    def body(self) -> ComposeResult:
        yield TextScroll(self._content)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._copied)
        self.frame.border_subtitle = "copied  esc back"
