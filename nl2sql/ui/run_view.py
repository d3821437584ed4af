"""Hold the run that is on the screen, and the step that the user is looking at."""

from collections.abc import Callable, Sequence

from nl2sql.models.chat import Delta
from nl2sql.sources.rows.result import QueryResult
from nl2sql.trace.events import Event, RowSample, RunFinished
from nl2sql.trace.files import started
from nl2sql.trace.live import RowsFetched
from nl2sql.trace.moment import Moment
from nl2sql.trace.steps import Step, steps_of


class RunView:
    """A view is one run's events, live or past, with a cursor that can be moved back and forth."""

    def __init__(self, events: Sequence[Event], is_live: bool) -> None:
        self.events = list(events)
        self.start = started(self.events)
        self.steps = steps_of(self.events)
        self.is_live = is_live
        self.streamed = self.streamed_thinking = ""  # of the reply being written
        self.mark: bool | None = None
        self.link: str | None = None
        self._pinned: int | None = None  # None follows the newest step
        self._results: dict[str, QueryResult] = {}
        self._moment: Moment | None = None

    def apply(self, update: Event | Delta | RowsFetched) -> None:
        """Take in the live run's next event, piece of a reply, or rows."""
        if isinstance(update, RowsFetched):
            self._results[update.sql] = update.result
        elif isinstance(update, Delta):
            self.streamed += "" if update.is_thinking else update.text
            self.streamed_thinking += update.text if update.is_thinking else ""
        elif update.seq:
            self.events.append(update)
            self.steps = steps_of(self.events)
            self.streamed = self.streamed_thinking = ""
            self.is_live = not isinstance(update, RunFinished)
            self._moment = None

    @property
    def is_of_a_question(self) -> bool:
        """Tell whether a question led to this run, unlike a preview or SQL written from nothing."""
        start, last = self.start, self.events[-1]
        is_saved = isinstance(last, RunFinished) and last.answer.saved
        return bool(start.prefixes or start.parent or start.thread.run_id or is_saved)

    @property
    def cursor(self) -> int:
        return len(self.steps) - 1 if self._pinned is None else self._pinned

    @property
    def is_at_end(self) -> bool:
        return self._pinned is None

    @property
    def step(self) -> Step:
        return self.steps[self.cursor]

    @property
    def moment(self) -> Moment:
        """Return the state of the run as it was at the cursor."""
        if self._moment is None:
            past = self.events if self.is_at_end else self.events[: self.step.seq + 1]
            self._moment = Moment.after(self.start, past)
        return self._moment

    def go_to(self, index: int) -> None:
        self._pinned = max(index, 0) if index < len(self.steps) - 1 else None
        self._moment = None

    def seek(self, wanted: Callable[[Step], bool], backwards: bool = False) -> bool:
        """Go to the nearest step that is wanted, round the end of the run if need be."""
        count = len(self.steps)
        for distance in range(1, count + 1):
            index = (self.cursor + (-distance if backwards else distance)) % count
            if wanted(self.steps[index]):
                self.go_to(index)
                return True
        return False

    def result(self, sql: str, sample: RowSample) -> QueryResult:
        """Return every row if the run was watched live, and otherwise those that its trace kept."""
        if sql not in self._results or len(self._results[sql].rows) < len(sample.rows):
            self._results[sql] = sample.as_result()
        return self._results[sql]

    def release_rows(self) -> None:
        """Free the rows of a run that is leaving the screen."""
        self._results.clear()
