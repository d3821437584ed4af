"""Estimate how long some work will still take, and report that with its progress."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from time import monotonic

from nl2sql.models.chat import WORK_ENDED, OnProgress, Progress

_FEWEST_SECONDS = 0.5  # A rate that was seen for less says little.


def with_estimate(on_progress: OnProgress) -> OnProgress:
    """Return a callback that adds `seconds_left` to each report, by the work's pace so far."""
    first, began, last_done = Progress(""), 0.0, 0

    def report(progress: Progress) -> None:
        nonlocal first, began, last_done
        is_same_work = (progress.message, progress.total) == (first.message, first.total)
        if not is_same_work or progress.done < last_done or last_done == progress.total:
            first, began = progress, monotonic()
        last_done = progress.done
        seconds, gained = monotonic() - began, progress.done - first.done
        if progress.total and gained and seconds >= _FEWEST_SECONDS:
            left = (progress.total - progress.done) * seconds / gained
            progress = replace(progress, seconds_left=left)
        on_progress(progress)

    return report


@asynccontextmanager
async def counting_down(
    message: str, seconds: float, on_progress: OnProgress
) -> AsyncIterator[None]:
    """Report the time that should be left of work that cannot say how far it is."""

    async def count() -> None:
        left = seconds
        while left > 0:
            await asyncio.sleep(1)
            left = max(left - 1, 0)
            on_progress(Progress(message, total=0, seconds_left=left))

    on_progress(Progress(message, total=0, seconds_left=seconds))
    counting = asyncio.create_task(count())
    try:
        yield
    finally:
        counting.cancel()
        on_progress(WORK_ENDED)
