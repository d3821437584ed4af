"""Declines: hold a model's refusal against the catalog, and ask about measures that nobody defined.

Small models refuse questions that they could answer, so their word alone never ends a run.
"""

from nl2sql.agent.intent.undefined import meaning_asked
from nl2sql.agent.runtime.state import RunState
from nl2sql.catalog.words import fold, spaced, stem
from nl2sql.trace.answer import Answer


def upheld(decline: Answer, state: RunState) -> Answer | None:
    """Return the answer that a model's decline justifies, or None if nothing is missing.

    It stands if it names a word of the question that the names, values and notes all lack.
    """
    grounded = state.grounded
    if decline.clarification:
        return decline if decline.clarification.question else None
    if named_in(decline.reason, grounded.unknown_words):
        return decline
    if named_in(decline.reason, [*grounded.proposed]):  # The model was told how to compute it.
        return None
    if asked := question_about(decline.reason, state):
        return asked
    if grounded.doubts:  # The rules had found the question wanting too, and can say how.
        return decline.model_copy(update={"summary": grounded.doubts[0].message})
    return None


def question_about(text: str, state: RunState) -> Answer | None:
    """Return an answer that asks for a measure's meaning, if `text` names an undefined one."""
    if not (words := named_in(text, state.grounded.undefined_measures)):
        return None
    asked = meaning_asked(words[0], state.catalog)
    return Answer(status="clarify", question=state.question, clarification=asked)


def named_in(text: str, phrases: list[str]) -> list[str]:
    """Return the phrases that have a word in a text, or in a name such as `total_revenue`."""
    said = set(map(stem, spaced(text).split()))
    return [phrase for phrase in phrases if said.intersection(map(stem, fold(phrase).split()))]
