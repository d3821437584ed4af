"""Show the questions, their SQL as it streams, and what the app has to say."""

from collections.abc import Callable
from dataclasses import replace

from textual.app import ComposeResult
from textual.content import Content
from textual.geometry import Size
from textual.widgets import Static

from nl2sql.models.chat import Progress
from nl2sql.ui.content import QUIET, cell, lines, text
from nl2sql.ui.panes.exchange import Look, exchange_content
from nl2sql.ui.run_view import RunView
from nl2sql.ui.widgets.pane import Pane
from nl2sql.ui.widgets.text_scroll import FollowingScroll

DEMO_QUESTIONS = [
    "How many customers are from Poland?",
    "What are the five most expensive products?",
    "How many orders are there in each status?",
    "Which category earned the most in 2025?",
    "Who manages each sales assistant?",
]

_FIRST_KEYS = {
    ("knowledge",): 'to teach it your terms, such as "revenue"',
    ("mark_right", "mark_wrong"): "to mark an answer right or wrong",
    ("pin",): "to pin an answer to a report",
    ("report",): "to edit the report, and send it",
}
_FRAME = 3  # cells across, which the border and the scrollbar take
_KEPT_ENTRIES = 100  # Older runs are still in Ctrl+R.
_BAR_WIDTH = 20


class ConversationPane(Pane):
    """This pane holds one exchange for each run, with the app's notes between them."""

    def __init__(self) -> None:
        super().__init__()
        self.border_title = "2 Conversation"
        self.examples: list[str] = []  # those on offer now
        self.key_of: Callable[[str], str] = str  # gives the key that a command is bound to
        self._look = Look()
        self._is_paused = False
        self._scroll = FollowingScroll()
        self._welcome = Static(id="welcome")
        self._progress = Static(id="progress")
        self._progress.display = False
        self._view: RunView | None = None
        self._exchange = Static()
        self._shown = Content()

    def compose(self) -> ComposeResult:
        with self._scroll:
            yield self._welcome
        yield self._progress

    @property
    def target(self) -> FollowingScroll:
        return self._scroll

    def copy_text(self) -> str:
        return (self._view and self._view.moment.sql) or ""

    def start_over(self, is_demo: bool) -> None:
        """Clear the conversation and invite a question, suggesting some on the demo."""
        self._scroll.remove_children(".entry")
        self._view = None
        self.examples = DEMO_QUESTIONS if is_demo else []
        invitation = "Ask a question below. Type @ for a table or column, or press Esc, then ?."
        if is_demo:
            invitation = "Ask about this demo kitchen shop, or type a number and press Enter:"
        offered = (
            text(f"{number} ", "bold $accent") + text(question)
            for number, question in enumerate(self.examples, 1)
        )
        keys = (
            cell(" ".join(map(self.key_of, commands)), 4, "bold $accent") + text(does, QUIET)
            for commands, does in _FIRST_KEYS.items()
        )
        welcome = [
            lines([text(invitation, QUIET), *offered]),
            lines([text("Press Esc, and then:", QUIET), *keys]),
        ]
        self._look = replace(self._look, fold_key=self.key_of("explain"))
        self._welcome.update(lines(welcome, gap=1))
        self._welcome.display = True

    def note(self, content: Content) -> None:
        self._add(Static(content, classes="entry"))

    def begin(self, view: RunView) -> None:
        """Add an exchange for this run, leaving the one before it at its last step."""
        if self._view:
            self._view.go_to(len(self._view.steps))
            self._exchange.update(exchange_content(self._view, replace(self._look, height=None)))
        self._welcome.display, self.examples = False, []
        self._view, self._shown = view, exchange_content(view, self._look)
        self._exchange = Static(self._shown, classes="entry")
        self._add(self._exchange)

    def redraw(self, is_paused: bool) -> None:
        self._is_paused = is_paused
        if self._view is None:
            return
        if not (now := exchange_content(self._view, self._look, is_paused)).is_same(self._shown):
            self._shown = now
            self._exchange.update(now)
            # An answer that overflows is read from its top, and a reply from where it grows.
            is_read = self._view.moment.finished and not self._look.is_unfolded
            self._scroll.follow(self._exchange if is_read else None)

    def lines_needed(self, width: int) -> int:
        """Return the height at which a pane of this width would show all of the last exchange."""
        if self._view is None:
            return 0
        look = replace(self._look, width=_inside(width), height=None)
        return exchange_content(self._view, look, self._is_paused).get_height({}, look.width) + 2

    def fit(self, size: Size) -> None:
        """Lay the last exchange out for a pane of this size."""
        look = replace(self._look, width=_inside(size.width), height=max(size.height - 2, 1))
        if look != self._look:
            self._look = look
            self.redraw(self._is_paused)

    def fold_or_unfold(self) -> None:
        """Show or hide the steps of "How this was computed", for this answer and those to come."""
        self._look = replace(self._look, is_unfolded=not self._look.is_unfolded)
        self.redraw(self._is_paused)

    def show_progress(self, progress: Progress | None) -> None:
        self._progress.display = progress is not None and not progress.is_complete
        if progress:
            filled = round(_BAR_WIDTH * progress.done / progress.total) if progress.total else 0
            bar = text("█" * filled, "$primary") + text("░" * (_BAR_WIDTH - filled), QUIET)
            amount = text(progress.amount, QUIET) if progress.amount else None
            shown = [text(f"{progress.message}…"), bar if progress.total else None, amount]
            self._progress.update(lines(shown))
            self._scroll.follow()

    def _add(self, entry: Static) -> None:
        self._scroll.remove_children(list(self._scroll.query(".entry"))[:-_KEPT_ENTRIES])
        self._scroll.mount(entry)
        self._scroll.follow()


def _inside(width: int) -> int:
    return max(width - _FRAME, 10)
