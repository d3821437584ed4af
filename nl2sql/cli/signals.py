"""Let Ctrl+C, SIGTERM and a closed terminal stop a command cleanly."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any

from nl2sql.sources.rows.result import Kind
from nl2sql.trace.answer import Answer

Answered = tuple[Answer, list[Kind]]  # with the kinds of its columns


def interrupt_on_terminate() -> None:
    """Have SIGTERM, and the closing of the terminal, stop the command in the same way as Ctrl+C."""
    # A shell starts a background job with SIGINT ignored, which would swallow SIGTERM too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in ending_signals():
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))


def ending_signals() -> list[signal.Signals]:
    """Return SIGTERM, and the signal of a closed terminal unless `nohup` has that ignored."""
    hang_up = getattr(signal, "SIGHUP", None)  # Windows has none.
    is_heard = hang_up and signal.getsignal(hang_up) != signal.SIG_IGN
    return [signal.SIGTERM, hang_up] if hang_up and is_heard else [signal.SIGTERM]


def until_stopped(work: Coroutine[Any, Any, Answered], question: str) -> Answered:
    """Run the work. Ctrl+C or SIGTERM cancels it, which closes its trace and child processes."""
    interrupt_on_terminate()
    try:
        return asyncio.run(work)
    except KeyboardInterrupt:
        return Answer(status="cancelled", question=question), []
