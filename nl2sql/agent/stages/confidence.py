"""Say how sure an answer is, from the signs that were measured to predict a right one."""

from collections.abc import Sequence

from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.checks.verdict import Doubt
from nl2sql.printable import counted
from nl2sql.trace.answer import Agreement, Confidence
from nl2sql.trace.events import UNKNOWN_WORDS

# The sum of a reply's log probabilities must reach these. docs/accuracy.md has the measurements.
_SURE_LOGPROB = -2
_LEAST_FLAT_LOGPROB = -3
_ENOUGH_WITHOUT_FIT = 3  # candidates that agree


def confidence_in(
    state: RunState,
    candidate: Candidate,
    agreement: Agreement,
    rivals: int,
    doubts: Sequence[Doubt] = (),
) -> Confidence:
    """Return how sure a candidate is, with `doubts` from elsewhere than its own checks.

    `rivals` is the number of candidates that gave other rows, and have no doubt.
    """
    if shown := [*state.doubts_of_question, *candidate.doubts, *doubts]:
        return _doubted(shown)
    if rivals >= agreement.agree:
        reason = f"{counted(rivals, 'other candidate')} with no doubt gave other rows."
        return Confidence(level="low", reasons=[reason])
    limits = _limits_of_question(state)
    limits += [f"{counted(rivals, 'candidate')} gave other rows."] if rivals else []
    is_fit = candidate.misfit == ""
    if not is_fit and agreement.agree < _ENOUGH_WITHOUT_FIT:
        limits.append(candidate.misfit or "The query was not held against the question.")
    if state.earlier and agreement.agree == 1:
        limits.append("It builds on an earlier answer, and no second candidate confirms it.")
    support = _support(candidate, agreement)
    if limits or not support:
        return Confidence(
            level="medium", reasons=limits or [_why_unsupported(candidate, agreement)]
        )
    checked = "It fits the question's words, and no" if is_fit else "No"
    return Confidence(level="high", reasons=[support, f"{checked} check doubts it."])


def _support(candidate: Candidate, agreement: Agreement) -> str | None:
    """Return what speaks for a query, beyond the lack of anything against it."""
    if agreement.agree > 1:
        return f"{agreement}."
    if candidate.attempt or agreement.of > 1:
        return None
    logprob = candidate.logprob
    # On the flat view the model has less to get wrong, so only a low probability counts.
    if candidate.flat_sql and (logprob is None or logprob >= _LEAST_FLAT_LOGPROB):
        return "The joins and totals were computed, and not left to the model."
    is_fluent = logprob is not None and logprob >= _SURE_LOGPROB
    return "The model wrote the query with little hesitation." if is_fluent else None


def confidence_in_analysis(state: RunState, doubts: Sequence[Doubt]) -> Confidence:
    """Return how sure the analysis of a change is, which no model has a part in."""
    if doubts:
        return _doubted(doubts)
    if limits := _limits_of_question(state):
        return Confidence(level="medium", reasons=limits)
    return Confidence(level="high", reasons=["A fixed analysis computed it, with no model."])


def _doubted(doubts: Sequence[Doubt]) -> Confidence:
    return Confidence(level="low", reasons=[f"It has {counted(len(doubts), 'doubt')}."])


def _limits_of_question(state: RunState) -> list[str]:
    """Return the reasons why even a faultless query may not be what was meant."""
    grounded = state.grounded
    guessed = [*grounded.proposed, *grounded.undefined_measures]
    limits = [doubt.message for doubt in grounded.doubts if doubt.rule == UNKNOWN_WORDS]
    return limits + [f'Nothing defines "{word}".' for word in guessed[:1]]


def _why_unsupported(candidate: Candidate, agreement: Agreement) -> str:
    if candidate.attempt:
        start = "The query had to be corrected"
    elif agreement.of > 1:
        start = "Another try failed or was doubted"
    elif candidate.logprob is not None:
        start = "The model hesitated over the query"
    else:
        start = "No check doubts the query"
    return f"{start}, and no second candidate confirms it."
