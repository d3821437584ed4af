"""What a run is scored on: its agreement, its doubts, its gold query and the user's mark."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nl2sql.printable import valid_text
from nl2sql.trace.events import Event, RunFinished
from nl2sql.trace.langfuse.disclosure import Disclosure

_LONGEST_COMMENT = 2000


@dataclass(frozen=True)
class Score:
    name: str
    value: float | bool
    comment: str | None = None


def run_scores(events: Sequence[Event], shown: Disclosure, match: bool | None) -> Iterator[Score]:
    """The user's own SQL is not voted on or doubted, and nor is a run with no rows."""
    if match is not None:
        yield Score("match", match)
    last = events[-1]
    if isinstance(last, RunFinished) and (agreement := last.answer.agreement):
        yield Score("agreement", agreement.agree / agreement.of, str(agreement))
        doubts = [f"{doubt.rule}: {shown.text(doubt.message)}" for doubt in last.answer.doubts]
        comment = valid_text("\n".join(doubts)[:_LONGEST_COMMENT])
        yield Score("doubts", len(doubts), comment or None)


def mark_score(right: bool) -> Score:
    return Score("user_mark", right, "marked right" if right else "marked wrong")
