"""Run the app's long tasks in the background, one at a time, so that Ctrl+C can stop them."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from textual.dom import DOMNode
from textual.worker import Worker, WorkerError

from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.ui.messages import Notifier

Work = Callable[[], Awaitable[object]]


class Jobs:
    """A job is a run, an export or a change of source. Its errors stay in the conversation."""

    def __init__(self, owner: DOMNode, notify: Notifier) -> None:
        self.current: Worker[None] | None = None
        self.opening: Worker[object] | None = None  # of the first source, while the user types
        self._owner = owner
        self._notify = notify

    @property
    def is_busy(self) -> bool:
        return self.current is not None and not self.current.is_finished

    def require_idle(self) -> None:
        """Refuse to go on while a job is running."""
        if self.is_busy:
            raise UsageError("Something is still running. Wait for it, or stop it with Ctrl+C.")

    def start(self, work: Work) -> None:
        """Start a job, unless one is running."""

        async def reported() -> None:
            try:
                await work()
            except Nl2sqlError as error:
                self._notify.say(str(error), "bad")
            finally:
                self._notify.progress(None)

        self.require_idle()
        self.current = self._owner.run_worker(reported)

    def start_opening(self, work: Awaitable[object]) -> None:
        """Open the first source. That is no job, so a question can be asked meanwhile."""
        self.opening = self._owner.run_worker(work)

    def stop_opening(self) -> None:
        if self.opening:
            self.opening.cancel()

    def stop(self) -> bool:
        """Cancel whatever is running, and return whether anything was."""
        running = [each for each in (self.current, self.opening) if each and each.is_running]
        for worker in running:
            worker.cancel()
        return bool(running)

    async def stop_and_wait(self) -> None:
        """Cancel the job and wait for it, since a run writes its last event as it stops."""
        if self.current:
            self.current.cancel()
            with suppress(WorkerError):
                await self.current.wait()
