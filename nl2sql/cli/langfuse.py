"""Send a command's run to Langfuse without holding back its answer."""

import atexit
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nl2sql.cli.console import say
from nl2sql.settings import Settings
from nl2sql.trace.langfuse.destination import destination_of
from nl2sql.trace.langfuse.errors import SetupError, cannot_store
from nl2sql.trace.langfuse.outbox import Outbox, is_waiting
from nl2sql.trace.langfuse.sender import Sender

_EXIT_WAIT = 1.5  # seconds at exit, after which the sender goes on alone


class CommandCourier:
    """This gives each run a sender of its own, and tells how it went as the command exits."""

    def __init__(self, settings: Settings, show_link: bool) -> None:
        self._settings = settings
        self._show_link = show_link

    @contextmanager
    def sending(self, run_id: str) -> Iterator[None]:
        """Queue a run, and send it when it ends. The sender loads the SDK while the model works."""
        if (outbox := _queued(self._settings, run_id)) is None:
            yield
            return
        sender = Sender(outbox)
        try:
            yield
        finally:
            outbox.process_lock.release()
            sender.release()
            atexit.register(_tell_report, sender, outbox, run_id, self._show_link)

    async def aclose(self) -> None:
        """Leave the senders to finish on their own."""


def _queued(settings: Settings, run_id: str) -> Outbox | None:
    try:
        if destination := destination_of(settings):
            outbox = Outbox(settings, destination)
            outbox.enqueue(run_id)
            return outbox
    except SetupError as error:
        say(str(error))
    except OSError as error:
        say(str(cannot_store(error)))
    return None


def _tell_report(sender: Sender, outbox: Outbox, run_id: str, show_link: bool) -> None:
    with suppress(OSError, ValueError):  # Its reader may be gone.
        sys.stdout.flush()
    with suppress(TimeoutError, KeyboardInterrupt):
        if problem := sender.report.result(_EXIT_WAIT).problem:
            say(problem)
            return
    if show_link and (link := outbox.link(run_id)):
        state = " (not there yet)" if is_waiting(outbox.settings, run_id) else ""
        say(f"Langfuse{state}: {link}")
    elif show_link and is_waiting(outbox.settings, run_id):
        say("Langfuse has not answered yet, so there is no link. The run goes in the background.")
