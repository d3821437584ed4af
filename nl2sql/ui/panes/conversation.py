"""Show the questions, their SQL as it streams, and what the app has to say."""

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from nl2sql.models.chat import Progress
from nl2sql.ui.content import QUIET, lines, text
from nl2sql.ui.panes.exchange import exchange_content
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

_KEPT_ENTRIES = 100  # Older runs are still in Ctrl+R.
_BAR_WIDTH = 20


class ConversationPane(Pane):
    """This pane holds one exchange for each run, with the app's notes between them."""

    def __init__(self) -> None:
        super().__init__()
        self.border_title = "2 Conversation"
        self.examples: list[str] = []  # those on offer now
        self.terms_key = "T"  # The user may have bound another.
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
        teaching = (
            f'To teach it your own terms, such as "revenue", press Esc, then {self.terms_key}.'
        )
        welcome = [lines([text(invitation, QUIET), *offered]), text(teaching, QUIET)]
        self._welcome.update(lines(welcome, gap=1))
        self._welcome.display = True

    def note(self, content: Content) -> None:
        self._add(Static(content, classes="entry"))

    def begin(self, view: RunView) -> None:
        """Add an exchange for this run, leaving the one before it at its last step."""
        if self._view:
            self._view.go_to(len(self._view.steps))
            self.redraw(is_paused=False)
        self._welcome.display, self.examples = False, []
        self._view, self._shown = view, exchange_content(view, is_paused=False)
        self._exchange = Static(self._shown, classes="entry")
        self._add(self._exchange)

    def redraw(self, is_paused: bool) -> None:
        if self._view and not (now := exchange_content(self._view, is_paused)).is_same(self._shown):
            self._shown = now
            self._exchange.update(now)
            self._scroll.scroll_end(animate=False)

    def show_progress(self, progress: Progress | None) -> None:
        self._progress.display = progress is not None and not progress.is_complete
        if progress:
            filled = round(_BAR_WIDTH * progress.done / progress.total) if progress.total else 0
            bar = text("█" * filled, "$primary") + text("░" * (_BAR_WIDTH - filled), QUIET)
            amount = text(progress.amount, QUIET) if progress.amount else None
            shown = [text(f"{progress.message}…"), bar if progress.total else None, amount]
            self._progress.update(lines(shown))
            self._scroll.scroll_end(animate=False)

    def _add(self, entry: Static) -> None:
        self._scroll.remove_children(list(self._scroll.query(".entry"))[:-_KEPT_ENTRIES])
        self._scroll.mount(entry)
        self._scroll.scroll_end(animate=False)
