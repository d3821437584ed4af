"""Send queued runs in the background of a long-lived program, never blocking its event loop."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from nl2sql.settings import Settings
from nl2sql.trace.langfuse.destination import destination_of
from nl2sql.trace.langfuse.errors import DeliveryReport, SetupError, cannot_store
from nl2sql.trace.langfuse.outbox import Backlog, Outbox
from nl2sql.trace.langfuse.sender import Sender

FIRST_RETRY = 5.0  # seconds, doubled after each round that leaves something behind
_LONGEST_RETRY = 300.0
# While runs wait, the outbox is read this often, since another process may send them or die.
_POLL_SECONDS = 2.0


class Courier:
    """The courier watches the outbox, starts a sender when runs are ready, and retries later.

    It calls `on_change` when its `status` or `problem` changes, and `on_problem` with each new
    problem. With no keys set, it does nothing.
    """

    def __init__(
        self,
        settings: Settings,
        on_change: Callable[[], None] = lambda: None,
        on_problem: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._on_change = on_change
        self._on_problem = on_problem
        self._notified_problem: str | None = None
        self._outbox: Outbox | None = None
        self._setup_error: SetupError | None = None
        try:
            if destination := destination_of(settings):
                self._outbox = Outbox(settings, destination)
        except SetupError as error:
            self._setup_error = error
        self._waiting: set[str] | None = None  # None until the outbox has been read
        self._report = DeliveryReport()
        self._queue_report = DeliveryReport()  # holds any error in using the outbox
        self._notified_state = (self.status, self.problem)
        self._outbox_changed = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._retry_delay = FIRST_RETRY
        self._retry_at = 0.0
        self._server_pause_until = 0.0  # set by the server's Retry-After

    @property
    def status(self) -> str | None:
        """Return a few words for the status line, or None if no keys are set."""
        if self._outbox is None:
            return f"Langfuse: {self._setup_error.brief}" if self._setup_error else None
        count = f"{len(self._waiting):,} waiting" if self._waiting else None
        news = ", ".join(filter(None, [self._report.brief or self._queue_report.brief, count]))
        return f"Langfuse: {news or ('checking' if self._waiting is None else 'up to date')}"

    @property
    def problem(self) -> str | None:
        """Return the cause and the next step, if something is wrong."""
        if self._setup_error:
            return str(self._setup_error)
        return self._report.problem or self._queue_report.problem

    def start(self) -> None:
        """Begin to watch the outbox, unless that has begun already."""
        if self._outbox and self._task is None:
            self._task = asyncio.create_task(self._work(self._outbox))
        self._notify()

    @contextmanager
    def sending(self, run_id: str) -> Iterator[None]:
        """Queue a run as it starts, and try to send it as soon as it ends."""
        self.start()
        self.enqueue(run_id)
        try:
            yield
        finally:
            self.wake()

    def enqueue(self, run_id: str) -> None:
        """Queue a run. Call this as the run starts, so that a crash does not lose it."""
        if self._outbox is None:
            return
        try:
            self._outbox.enqueue(run_id)
            self._waiting = {run_id, *(self._waiting or ())}
        except OSError as error:
            self._queue_report.set_error(cannot_store(error))
        self._outbox_changed.set()
        self._notify()

    def wake(self) -> None:
        """Try to send without waiting for the next retry, since a run has ended or been marked."""
        self._retry_at = 0
        self._outbox_changed.set()

    def link(self, run_id: str) -> str | None:
        return self._outbox.link(run_id) if self._outbox else None

    async def aclose(self) -> None:
        """Hand any waiting runs to a sender that finishes on its own, and return at once."""
        task, self._task = self._task, None
        if task:
            task.cancel()
            await asyncio.wait([task])
        if self._outbox:
            self._outbox.process_lock.release()
            may_have_work = self._waiting or self._outbox_changed.is_set()
            if may_have_work and time.monotonic() >= self._server_pause_until:
                Sender(self._outbox).release()

    async def _work(self, outbox: Outbox) -> None:
        # The lock is taken now, so that the first question need not wait for it.
        with suppress(OSError):
            await asyncio.to_thread(outbox.process_lock.acquire)
        while True:
            backlog = await self._read_backlog(outbox)
            if backlog.has_work and time.monotonic() >= max(
                self._retry_at, self._server_pause_until
            ):
                await self._send(outbox)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS if backlog.waiting else None):
                    await self._outbox_changed.wait()

    async def _read_backlog(self, outbox: Outbox) -> Backlog:
        while True:
            self._outbox_changed.clear()
            try:
                backlog = await asyncio.to_thread(outbox.backlog)
            except asyncio.CancelledError:
                self._outbox_changed.set()  # This tells `aclose` that there may be work.
                raise
            except OSError as error:
                self._queue_report.set_error(cannot_store(error))
                backlog = Backlog()
            if not self._outbox_changed.is_set():  # A change meanwhile makes the backlog stale.
                break
        self._waiting = backlog.waiting
        if not backlog.has_work:
            self._report, self._retry_delay, self._retry_at = DeliveryReport(), FIRST_RETRY, 0
        self._notify()
        return backlog

    async def _send(self, outbox: Outbox) -> None:
        self._retry_at = float("inf")
        sender = await asyncio.to_thread(lambda: Sender(outbox).release())
        self._report = await asyncio.wrap_future(sender)
        now = time.monotonic()
        self._retry_at = min(self._retry_at, now + self._retry_delay)  # unless woken meanwhile
        self._retry_delay = min(2 * self._retry_delay, _LONGEST_RETRY)
        self._server_pause_until = now + self._report.retry_after

    def _notify(self) -> None:
        if (problem := self.problem) and problem != self._notified_problem:
            self._notified_problem = problem
            self._on_problem(problem)
        if (state := (self.status, self.problem)) != self._notified_state:
            self._notified_state = state
            self._on_change()
