"""Estimate how long some work will still take, from how fast it has gone so far."""

from dataclasses import replace
from time import monotonic

from nl2sql.models.chat import OnProgress, Progress

_FEWEST_SECONDS = 0.5  # A rate that was seen for less says little.


def with_estimate(on_progress: OnProgress) -> OnProgress:
    """Return a callback that adds `seconds_left` to each report before it passes it on."""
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
