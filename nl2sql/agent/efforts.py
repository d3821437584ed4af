"""Say what each effort means, and which effort and options a run gets."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from nl2sql.settings import Effort, ReviewMode, Settings
from nl2sql.trace.events import RunOptions


class Reviews(Enum):
    """An effort has the model review its answer at these times, unless `--review` decides."""

    NEVER = auto()
    ON_DOUBT = auto()  # or when the candidates disagree
    ALWAYS = auto()


@dataclass(frozen=True)
class Budget:
    """A budget is how much a run may spend on finding the right query."""

    candidates: int  # the most that are written
    agreeing: int  # how many must agree, with no doubt, to stop sooner
    reviews: Reviews
    fixes: int  # the most that are tried after a review objects
    summarizes: bool = True  # whether the model writes the summary
    picks_tools: bool = True  # whether the model chooses a look, where no check can
    thinks: bool = True
    stops_when_sure: bool = True  # at the top level of confidence, however few candidates agree


BUDGETS = {
    Effort.FAST: Budget(candidates=2, agreeing=1, reviews=Reviews.NEVER, fixes=2),
    Effort.BALANCED: Budget(candidates=3, agreeing=2, reviews=Reviews.ON_DOUBT, fixes=1),
    # Three of five cannot be outvoted.
    Effort.THOROUGH: Budget(
        candidates=5, agreeing=3, reviews=Reviews.ALWAYS, fixes=2, stops_when_sure=False
    ),
}
# Where each call keeps the user waiting, only a doubt or a failure is worth another.
_SPARING = replace(BUDGETS[Effort.FAST], summarizes=False, picks_tools=False)
_SLOW_BUDGETS = {
    Effort.FAST: _SPARING,
    Effort.BALANCED: replace(_SPARING, candidates=3, fixes=1),
    Effort.THOROUGH: BUDGETS[Effort.THOROUGH],
}
_THINKING_RATE = 2  # times the quick rate, since thinking takes 20 times the tokens of a query
_PIPELINE = {
    "tool_rounds": 0,
    "candidates": 1,
    "repairs": 1,
    "review": ReviewMode.NEVER,
    "flat_view": False,
}


def budget_for(options: RunOptions, rate: float) -> Budget:
    """Return what a run may spend, given the tokens a second that its model was seen to write.

    A rate of 0 means that the replies came too fast, or in too few pieces, to be timed.
    """
    budget = (_SLOW_BUDGETS if is_slow(options, rate) else BUDGETS)[options.effort]
    return replace(budget, thinks=options.thinking and not is_slow(options, rate / _THINKING_RATE))


def is_slow(options: RunOptions, rate: float) -> bool:
    """Return whether a model that writes so many tokens a second keeps its user waiting."""
    return 0 < rate < options.quick_rate


def default_effort(settings: Settings) -> Effort:
    """Return the effort of a question that names none."""
    return settings.effort or Effort.BALANCED


def run_options(settings: Settings, effort: Effort) -> RunOptions:
    """Return the options of a run. The pipeline is a fixed chain, so it overrides some."""
    chosen = settings.model_dump(include=set(RunOptions.model_fields)) | {"effort": effort}
    # To say that a server has native tools is to ask that they be offered.
    chosen["tools_first"] = settings.tools_first or settings.native_tools
    return RunOptions.model_validate(chosen | (_PIPELINE if settings.pipeline else {}))
