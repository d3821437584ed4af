"""Write notices and progress to stderr, so that stdout holds results alone."""

import os
import signal
import sys

from nl2sql.models.chat import Progress
from nl2sql.printable import one_line, printable

_BAR_WIDTH = 16


def say(message: str) -> None:
    """Write one notice, with its control characters made harmless."""
    clear = "\r\x1b[K" if sys.stderr.isatty() else ""  # whatever is left of a progress bar
    print(clear + printable(message), file=sys.stderr, flush=True)


def complain(message: str) -> None:
    """Write an error, under the command's name."""
    say(f"nl2sql: {message}")


def has_terminal() -> bool:
    """Tell whether there is someone at a terminal to ask."""
    return bool(sys.stdin and sys.stdin.isatty()) and sys.stderr.isatty()


class ProgressReport:
    """This shows progress as a bar on a terminal, and as a line for each tenth anywhere else."""

    def __init__(self) -> None:
        self._last: tuple[str, int] | None = None

    def __call__(self, progress: Progress) -> None:
        share = progress.done / progress.total if progress.total else 0
        if (progress.total or progress.seconds_left) and sys.stderr.isatty():
            line = "" if progress.is_complete else _one_row(progress, share)
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
        elif (state := (progress.message, int(share * 10))) != self._last and progress.message:
            self._last = state
            gap = " " if progress.total else ", "
            say(gap.join(filter(None, [progress.message, progress.amount])))


def _one_row(progress: Progress, share: float) -> str:
    """Return a report that fits the terminal's width, since one that wraps cannot be redrawn."""
    bar = ("█" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░") if progress.total else "…"
    ending = f" {bar} {progress.amount}"
    width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
    return (one_line(progress.message, max(width - len(ending), 10)) + ending)[:width]


def read_line() -> str:
    """Return the line that the user types, which is empty at the end of the input."""
    # asyncio's own handler would only note a Ctrl+C, and leave the read waiting.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return input().strip()
    except EOFError:
        return ""
    finally:
        signal.signal(signal.SIGINT, handler)
