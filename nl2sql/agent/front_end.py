"""Define what the assistant may tell, and ask of, whoever put the question.

The app imports this before its first frame, so it loads nothing of the agent.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from nl2sql.models.chat import ModelNotPulled, Progress
from nl2sql.sources.files.ambiguity import Ambiguity, Choice

if TYPE_CHECKING:
    from nl2sql.agent.conversation import Previous, Request
    from nl2sql.agent.runtime.run import Run


class FrontEnd:
    """A front end is the app, the command line or a program. This base shows and answers nothing.

    Each overrides what it can do. If one of these questions gets no answer, the run ends as
    `clarify`, the expensive query is refused, or the error is raised.
    """

    waits_for_embedder = True  # Otherwise a question goes ahead while the embedding model loads.
    downloads_embedder = False

    def inform(self, message: str) -> None:
        """Show a piece of news, such as which model is used."""

    def warn(self, message: str) -> None:
        """Show something that bears on the answer, such as a file that was left out."""

    def show_progress(self, progress: Progress) -> None:
        """Show how far a download or a load has got. It may be called from any thread."""

    def run_starting(self, run: "Run") -> None:
        """Prepare for a run that is about to start, as by subscribing or giving it a debugger."""

    def run_ended(self, run: "Run") -> None:
        """React to the end of a run, however it went."""

    async def clarify(self, previous: "Previous") -> "Request | None":
        """Show what a run asked back, and return the request that the user's answer makes."""
        return None

    async def pick_model(self, missing: ModelNotPulled) -> str | None:
        """Return the missing model's name to have it pulled, or an installed one's to use that."""
        return None

    async def confirm_cost(self, estimate: str) -> bool:
        """Return whether a query may run although its server expects it to be expensive."""
        return False

    async def settle(self, ambiguity: Ambiguity) -> Choice | None:
        """Return how to read a file that can be read in more than one way."""
        return None


class Unattended(FrontEnd):
    """This front end serves Python, HTTP and MCP, which have a log but nobody to ask."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._last_work = ""

    def inform(self, message: str) -> None:
        self._tell(message)

    def warn(self, message: str) -> None:
        self._tell(message)

    def show_progress(self, progress: Progress) -> None:
        # There is no terminal here to draw a bar on, or to count down on.
        if not progress.total and progress.message != self._last_work:
            self._tell(progress.message)
        self._last_work = progress.message
