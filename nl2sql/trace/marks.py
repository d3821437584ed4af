"""Record whether a run's answer was right.

A mark is the user's own judgement. A match is an evaluation's: whether the rows were those of the
gold query. Both are kept beside the run's trace, never in it.
"""

from nl2sql.errors import Nl2sqlError
from nl2sql.settings import Settings
from nl2sql.trace.records import Record, Records


class Mark(Record):
    """This is the stored form of a mark, and of a match."""

    right: bool


def write_mark(settings: Settings, run_id: str, right: bool) -> None:
    """Record whether the user says that a run's answer is right."""
    _write(_marks(settings), run_id, right)


def write_match(settings: Settings, run_id: str, right: bool) -> None:
    """Record whether a run's rows matched those of an evaluation's gold query."""
    _write(_matches(settings), run_id, right)


def _write(marks: Records[Mark], run_id: str, right: bool) -> None:
    try:
        marks.write(run_id, Mark(right=right))
    except OSError as error:
        raise Nl2sqlError(
            f"The mark cannot be saved ({error.strerror}). "
            f"Make room in {marks.folder}, or set NL2SQL_HOME."
        ) from None


def read_match(settings: Settings, run_id: str) -> bool | None:
    match = _matches(settings).read(run_id)
    return match.right if match else None


def read_mark(settings: Settings, run_id: str) -> bool | None:
    mark = _marks(settings).read(run_id)
    return mark.right if mark else None


def delete_mark(settings: Settings, run_id: str) -> None:
    """Delete a run's mark and its match. A score that has reached Langfuse stays there."""
    _marks(settings).delete(run_id)
    _matches(settings).delete(run_id)


def marked_runs(settings: Settings) -> list[str]:
    return _marks(settings).names()


def _marks(settings: Settings) -> Records[Mark]:
    return Records(settings.folders.data / "marks", Mark)


def _matches(settings: Settings) -> Records[Mark]:
    return Records(settings.folders.data / "matches", Mark)
