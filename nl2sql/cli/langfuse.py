"""Send a command's run to Langfuse without holding back its answer."""

import atexit
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nl2sql.cli.console import say
from nl2sql.settings import Settings
from nl2sql.trace.langfuse.destination import destination_of
from nl2sql.trace.langfuse.outbox import Outbox, is_waiting
from nl2sql.trace.langfuse.sender import Sender
from nl2sql.trace.langfuse.trouble import SetupError, cannot_store

_PATIENCE = 1.5  # seconds at exit, after which the sender goes on alone


@contextmanager
def sent_to_langfuse(settings: Settings, run_id: str, show_link: bool) -> Iterator[None]:
    """Wrap the run in it. The sender loads the SDK while the model works."""
    if (outbox := _queued(settings, run_id)) is None:
        yield
        return
    sender = Sender(outbox)
    try:
        yield
    finally:
        outbox.presence.withdraw()
        sender.release()
        atexit.register(_tell_outcome, sender, outbox, run_id, show_link)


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


def _tell_outcome(sender: Sender, outbox: Outbox, run_id: str, show_link: bool) -> None:
    with suppress(OSError, ValueError):  # Its reader may be gone.
        sys.stdout.flush()
    with suppress(TimeoutError, KeyboardInterrupt):
        if problem := sender.report.result(_PATIENCE).problem:
            say(problem)
            return
    if show_link and (link := outbox.link(run_id)):
        state = " (not there yet)" if is_waiting(outbox.settings, run_id) else ""
        say(f"Langfuse{state}: {link}")
