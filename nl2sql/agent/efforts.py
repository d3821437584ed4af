"""Say what each effort means, and which effort and options a run gets."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from nl2sql.settings import Effort, ReviewMode, Settings
from nl2sql.trace.events import RunOptions

if TYPE_CHECKING:
    from nl2sql.models.provider import Provider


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


BUDGETS = {
    Effort.FAST: Budget(candidates=2, agreeing=1, reviews=Reviews.NEVER, fixes=2),
    Effort.BALANCED: Budget(candidates=3, agreeing=2, reviews=Reviews.ON_DOUBT, fixes=1),
    # Three of five cannot be outvoted.
    Effort.THOROUGH: Budget(candidates=5, agreeing=3, reviews=Reviews.ALWAYS, fixes=2),
}
_PIPELINE = {"tool_rounds": 0, "candidates": 1, "repairs": 1, "review": ReviewMode.NEVER}


def default_effort(settings: Settings, provider: "Provider | None") -> Effort:
    """Return the effort of a question that names none. The embedded model is slow, so gets less."""
    is_embedded = provider is not None and provider.server is None
    return settings.effort or (Effort.FAST if is_embedded else Effort.BALANCED)


def run_options(settings: Settings, effort: Effort) -> RunOptions:
    """Return the options of a run. The pipeline is a fixed chain, so it overrides some."""
    chosen = settings.model_dump(include=set(RunOptions.model_fields)) | {"effort": effort}
    return RunOptions.model_validate(chosen | (_PIPELINE if settings.pipeline else {}))
