"""Remove old runs for `nl2sql trace prune`. No run is removed unless the user asks."""

import time
from pathlib import Path

from nl2sql.errors import Nl2sqlError
from nl2sql.settings import Settings
from nl2sql.trace.files import trace_path
from nl2sql.trace.langfuse.outbox import forget, is_waiting
from nl2sql.trace.listing import summarise, trace_files
from nl2sql.trace.marks import delete_mark

_DAY = 86_400


def runs_to_prune(settings: Settings, days: float | None, keep: int) -> tuple[list[str], int]:
    """Return the ids of the old runs, and how many more are spared as they wait for Langfuse."""
    now, old = time.time(), []
    for path in trace_files(settings.folders.traces)[keep:]:
        run = summarise(path)
        written = Path(path).stat().st_mtime
        may_be_going = run.status == "unfinished" and now - written < _DAY
        if not may_be_going and now - (run.at or written) >= (days or 0) * _DAY:
            old.append(run.run_id)
    removable = [run_id for run_id in old if not is_waiting(settings, run_id)]
    return removable, len(old) - len(removable)


def remove_run(settings: Settings, run_id: str) -> None:
    """Delete a run's trace, its mark, and the record of sending it to Langfuse."""
    path = trace_path(settings.folders.traces, run_id)
    try:
        path.unlink(missing_ok=True)
        delete_mark(settings, run_id)
        forget(settings, run_id)
    except OSError as error:
        raise Nl2sqlError(
            f"{path} cannot be removed ({error.strerror}). Check its permissions."
        ) from None
