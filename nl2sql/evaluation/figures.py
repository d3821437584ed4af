"""Add up a set of results, and work out how two sets differ."""

import math
import statistics
from collections.abc import Sequence
from typing import get_args

from pydantic import BaseModel, computed_field

from nl2sql.evaluation.results import Result
from nl2sql.trace.answer import Level

_Z = 1.96


class Share(BaseModel):
    """A share is a count out of a total."""

    count: int
    of: int

    @classmethod
    def true_in(cls, flags: Sequence[bool]) -> "Share":
        return cls(count=sum(flags), of=len(flags))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interval(self) -> tuple[float, float]:
        """Return Wilson's 95% interval for the share."""
        weight = self.of + _Z**2
        middle = (self.count + _Z**2 / 2) / weight
        spread = self.count * (self.of - self.count) / (self.of or 1)
        reach = _Z * math.sqrt(spread + _Z**2 / 4) / weight
        return round(middle - reach, 4), round(middle + reach, 4)

    def __str__(self) -> str:
        return f"{self.count / self.of:.1%} ({self.count:,} of {self.of:,})" if self.of else "none"


class Figures(BaseModel):
    """These figures say how often an evaluation was right, and at what cost."""

    questions: int
    models: list[str]
    right: Share  # of those whose gold query runs
    right_loosely: Share
    gold_failed: int
    runs: Share
    retried: Share
    mean_seconds: float
    median_seconds: float
    mean_model_calls: float
    mean_tokens: float
    mean_reply_tokens: float
    right_by_level: dict[Level, Share]  # of confidence
    right_loosely_by_level: dict[Level, Share]
    right_by_confidence: dict[str, Share]  # by agreement, and by whether there is a doubt

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Figures":
        scored = [result for result in results if result.match is not None]
        levels: dict[str, list[bool]] = {}
        for result in sorted((r for r in scored if r.agreement), key=_surest_first):
            level = f"{result.agreement}; {'a doubt' if result.doubts else 'no doubt'}"
            levels.setdefault(level, []).append(bool(result.match))
        at_level = {
            name: found
            for name in get_args(Level)
            if (found := [r for r in scored if r.confidence and r.confidence.level == name])
        }
        return cls(
            questions=len(results),
            models=sorted({result.model for result in results if result.model}),
            right=Share.true_in([bool(result.match) for result in scored]),
            right_loosely=Share.true_in([bool(result.loose_match) for result in scored]),
            gold_failed=sum(result.gold_error is not None for result in results),
            runs=Share.true_in([result.status == "answered" for result in results]),
            retried=Share.true_in([result.retries > 0 for result in results]),
            mean_seconds=statistics.fmean(result.seconds for result in results),
            median_seconds=statistics.median(result.seconds for result in results),
            mean_model_calls=statistics.fmean(result.model_calls for result in results),
            mean_tokens=statistics.fmean(result.tokens for result in results),
            mean_reply_tokens=statistics.fmean(result.reply_tokens for result in results),
            right_by_level={
                name: Share.true_in([bool(r.match) for r in found])
                for name, found in at_level.items()
            },
            right_loosely_by_level={
                name: Share.true_in([bool(r.loose_match) for r in found])
                for name, found in at_level.items()
            },
            right_by_confidence={level: Share.true_in(flags) for level, flags in levels.items()},
        )


def _surest_first(result: Result) -> tuple[bool, int, int]:
    assert result.agreement
    return bool(result.doubts), -result.agreement.agree, result.agreement.of


def paired(first: Sequence[Result], second: Sequence[Result]) -> list[tuple[Result, Result]]:
    """Return the two results of each question that both sets have scored."""
    others = {(str(r.id), r.question): r for r in second if r.match is not None}
    scored = [((str(r.id), r.question), r) for r in first if r.match is not None]
    return [(result, others[key]) for key, result in scored if key in others]


def chance_of(gained: int, lost: int) -> float:
    """Return how often luck alone gives a split at least this uneven, by McNemar's exact test."""
    changed = gained + lost
    tail = sum(math.comb(changed, count) for count in range(min(gained, lost) + 1))
    return min(1.0, 2 * tail / (1 << changed))
