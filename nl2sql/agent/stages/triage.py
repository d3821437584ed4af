"""Triage: work out what kind of question this is, and end the run if it needs no model."""

import asyncio
import re
from dataclasses import dataclass, field

from nl2sql.agent.intent.about import about_the_database
from nl2sql.agent.intent.glossary import Glossary
from nl2sql.agent.intent.phrasing import asks_for_change, lacks_a_subject, points_back
from nl2sql.agent.intent.topic import WordMatch, find_mismatch, match_words
from nl2sql.agent.intent.undefined import (
    is_money_in,
    proposal_for,
    undefined_measures,
    unstored_money,
)
from nl2sql.agent.intent.vague import clarifications_for
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.run import Concluded
from nl2sql.agent.runtime.state import RunState
from nl2sql.catalog.mentions import mentions, without_pins
from nl2sql.catalog.values import Mention
from nl2sql.checks.verdict import Doubt, Outcome
from nl2sql.models.embedding import Embedder
from nl2sql.semantics.change.phrasing import asks_why_it_changed
from nl2sql.trace.answer import Answer, Confidence, Status
from nl2sql.trace.events import INTENT, UNKNOWN_WORDS

_ONLY_READS = "This asks for a change to the data, and nl2sql only reads. Ask to see rows instead."
_ADVICE = "Use the schema's words, or ask what can be asked."


@dataclass
class Understood:
    """Triage hands on these findings about a question that goes on to the model."""

    question: str
    terms: dict[str, str]  # each defined phrase, with its meaning
    values: list[Mention]  # the stored values that it names
    follows: bool = False  # whether it builds on the last answer
    assumptions: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    unknown_words: list[str] = field(default_factory=list)
    undefined_measures: list[str] = field(default_factory=list)
    money_word: str = ""
    proposed: dict[str, str] = field(default_factory=dict)


async def triage(
    state: RunState,
    actions: Actions,
    glossary: Glossary,
    note_stems: frozenset[str],
    embedder: Embedder | None,
) -> Understood:
    """Return what the question means here. `note_stems` holds the words of the user's notes."""
    catalog, thread = state.catalog, state.start.thread
    question = plain = without_pins(state.question, catalog)
    defined = glossary.meanings_in(question)
    for phrase in defined:  # A defined term wins over a stored value.
        plain = plain.replace(phrase, "thing")
    understood = Understood(question, defined, await asyncio.to_thread(mentions, plain, catalog))
    may_follow = bool(thread.earlier) and thread.is_follow_up is not False
    understood.follows = may_follow and (thread.is_follow_up or points_back(question, catalog))
    if state.options.intent:
        _refuse_or_answer_from_schema(state, actions, question, may_follow)
    settled = [*defined, *(each.phrase for each in understood.values)]
    match = await match_words(question, catalog, settled, note_stems, embedder)
    # The analysis of a change asks back for itself.
    is_analysed = asks_why_it_changed(question, settled, catalog, state.start.today)
    is_sorted = state.options.intent and not is_analysed
    if is_sorted and not (understood.follows or defined or thread.clarified):
        _check_topic(state, actions, understood, match, may_follow)
    understood.unknown_words = match.unknown
    for phrase in [*settled, *(step.phrase for step in thread.clarified if step.phrase)]:
        plain = plain.replace(phrase, "thing")
    understood.undefined_measures = undefined_measures(plain, catalog, note_stems)
    understood.money_word = unstored_money(plain, catalog, note_stems)
    is_fragment = lacks_a_subject(question, catalog) and not (defined or is_analysed)
    understood.follows |= may_follow and is_fragment
    if is_sorted and not understood.follows:
        _settle_vague_words(state, actions, understood, glossary)
    _settle_measures(state, understood, glossary)
    # A reading that was taken may have brought a term into the question.
    understood.terms = glossary.meanings_in(understood.question)
    return understood


def _settle_measures(state: RunState, understood: Understood, glossary: Glossary) -> None:
    """Take a word for money as the user's own measure, and propose what nobody has defined."""
    question, word = understood.question, understood.money_word
    named = list(understood.undefined_measures)
    # In "the profit that we earned", the verb is no measure of its own.
    is_verb = word and not named and not glossary.names_money(question)
    if is_verb and (said := re.search(rf"\b{word}\b", question, re.I)):
        named.append(said[0])
    own = glossary.money_terms
    for phrase in named:
        is_money = is_money_in(phrase, question)
        if is_money and len(own) == 1:
            _take_as_term(understood, phrase, own[0].term)
            continue
        # No guess of ours belongs beside the user's own words for money.
        may_propose = not own if is_money else not is_verb
        if may_propose and not _was_clarified_before(state, understood, phrase):
            sql = proposal_for(phrase, state.catalog)
            understood.proposed |= {phrase: sql} if sql else {}
    for turn in state.start.thread.earlier if understood.follows else []:
        understood.proposed = turn.proposed | understood.proposed
    if len(own) == 1 and is_money_in(word, question):
        understood.money_word = ""


def _take_as_term(understood: Understood, phrase: str, name: str) -> None:
    understood.assumptions.append(f'"{phrase}" is taken as your term "{name}".')
    understood.question = re.sub(
        rf"\b{re.escape(phrase)}\b", lambda m: f"{m[0]} ({name})", understood.question, count=1
    )
    understood.undefined_measures = [m for m in understood.undefined_measures if m != phrase]


def _was_clarified_before(state: RunState, understood: Understood, phrase: str) -> bool:
    """Return whether the user gave a phrase's meaning for an answer that this one builds on."""
    earlier = state.start.thread.earlier if understood.follows else []
    return any(f"{phrase.casefold()} (" in turn.question.casefold() for turn in earlier)


def _refuse_or_answer_from_schema(
    state: RunState, actions: Actions, question: str, may_follow: bool
) -> None:
    if asks_for_change(question, may_follow):
        refused = Answer(status="refused", question=state.question, error=_ONLY_READS)
        raise _concluded(actions, "refused", _ONLY_READS, refused)
    if answer := about_the_database(question, state.catalog):
        reason = "It is about the schema, which answers it."
        answer = answer.model_copy(
            update={"confidence": Confidence(level="high", reasons=[reason])}
        )
        raise _concluded(actions, "passed", reason, answer)


def _check_topic(
    state: RunState, actions: Actions, understood: Understood, match: WordMatch, may_follow: bool
) -> None:
    """End the run if the question surely does not fit the data, or else note any doubt."""
    if not (mismatch := find_mismatch(understood.question, match, len(understood.values))):
        return
    # After an answer, a word or two is more likely a change to it than a new topic.
    if may_follow and len(understood.question.split()) <= 3:
        return
    if mismatch.is_sure and not state.options.assume:
        status: Status = mismatch.status
        reason = f"{mismatch.message} {_ADVICE}"
        declined = Answer(status=status, question=state.question, summary=reason)
        raise _concluded(actions, "doubt", mismatch.message, declined)
    rule = mismatch.status.replace("_", "-") if mismatch.is_likely else UNKNOWN_WORDS
    understood.doubts.append(Doubt(rule=rule, message=mismatch.message))


def _settle_vague_words(
    state: RunState, actions: Actions, understood: Understood, glossary: Glossary
) -> None:
    """Ask about the first unclear word, or take the likeliest reading of each."""
    history = state.start.thread.clarified
    # A pick of a table leaves open how its rows are measured. Any other answer settles its phrase.
    settled = [step.phrase for step in history if step.phrase and not step.is_partial]
    settled += [*understood.terms, *(each.phrase for each in understood.values)]
    done = {step.question for step in history}
    while asked := next(
        (
            a
            for a in clarifications_for(
                understood.question, state.catalog, settled, glossary.measures
            )
            if a.question not in done
        ),
        None,
    ):
        if asked.choices[1:] and not state.options.assume:
            asking = asked.model_copy(update={"history": history})
            answer = Answer(status="clarify", question=state.question, clarification=asking)
            raise _concluded(actions, "doubt", asked.question, answer)
        done.add(asked.question)
        understood.question = asked.rewritten(understood.question, asked.choices[0])
        understood.assumptions.append(
            f'"{asked.phrase or state.question}" is taken as: {asked.choices[0]}'
        )


def _concluded(actions: Actions, outcome: Outcome, message: str, answer: Answer) -> Concluded:
    """Record a verdict on the question, and return the exception that ends the run."""
    actions.judge(0, "meaning", outcome, INTENT, message)
    return Concluded(answer)
