"""Let Ctrl+C, SIGTERM and a closed terminal stop a command cleanly."""

import asyncio
import os
import signal
from collections.abc import Callable, Coroutine
from typing import Any

from nl2sql.sources.rows.result import Kind
from nl2sql.trace.answer import Answer

Answered = tuple[Answer, list[Kind]]  # with the kinds of its columns


def interrupt_on_terminate() -> None:
    """Have SIGTERM, and the closing of the terminal, stop the command in the same way as Ctrl+C."""
    # A shell starts a background job with SIGINT ignored, which would swallow SIGTERM too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    when_ended(lambda _: signal.raise_signal(signal.SIGINT))


def when_ended(stop: Callable[[int], object]) -> None:
    """Have `stop` called with the signal's number on SIGTERM, or when the terminal is closed."""
    on_terminal = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def handle(number: int, _: object) -> None:
        for descriptor in on_terminal:
            if not os.isatty(descriptor):  # It is gone, and each write to it would be an error.
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        stop(number)

    signal.signal(signal.SIGTERM, handle)
    hang_up = getattr(signal, "SIGHUP", None)  # Windows has none.
    if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN:  # `nohup` has it ignored.
        signal.signal(hang_up, handle)


def until_stopped(work: Coroutine[Any, Any, Answered], question: str) -> Answered:
    """Run the work. Ctrl+C or SIGTERM cancels it, which closes its trace and child processes."""
    interrupt_on_terminate()
    try:
        return asyncio.run(work)
    except KeyboardInterrupt:
        return Answer(status="cancelled", question=question), []
