"""Work out what the user's next words ask, given the run before them.

A conversation keeps no state of its own: all that it needs is in the last run's trace.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from nl2sql.agent.question import checked_question
from nl2sql.catalog.knowledge.entries import question_key
from nl2sql.errors import UsageError
from nl2sql.settings import Settings
from nl2sql.trace.answer import Answer, Clarification, Clarified, Turn
from nl2sql.trace.events import Event, Grounded, RunFinished, RunStarted, Thread
from nl2sql.trace.files import find_trace, read_trace

MOST_CLARIFICATIONS = 3
# Each query carries all that went before it, so a few turns are as good as many.
_TURNS_KEPT = 3
_CHARACTERS_KEPT = 3000
_CHARACTERS_OF_A_QUESTION = 500


@dataclass(frozen=True)
class Request:
    """A request is a question to be answered, with its place in a conversation."""

    question: str
    conversation_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    thread: Thread = field(default_factory=Thread)
    assume: bool = False  # whether to take the likeliest reading, and never ask back
    sql: str | None = None  # the query of a reading that the user picked
    needs_model: bool = False  # No saved query with other values may answer it.


@dataclass(frozen=True)
class Previous:
    """This holds as much of a past run as is needed to continue from it."""

    start: RunStarted
    answer: Answer | None  # None if the run did not finish
    follows: bool  # whether it built on the answers before it
    proposed: dict[str, str] = field(default_factory=dict)  # the measures that it proposed

    @classmethod
    def of(cls, events: Sequence[Event]) -> "Previous":
        """Return what a run's events say of it, whether or not it finished."""
        start, last = events[0], events[-1]
        assert isinstance(start, RunStarted)
        grounded = [event for event in events if isinstance(event, Grounded)]
        follows = any(event.follows for event in grounded) or bool(start.thread.is_follow_up)
        answer = last.answer if isinstance(last, RunFinished) else None
        return cls(start, answer, follows, grounded[-1].proposed if grounded else {})

    @property
    def asked_back(self) -> Clarification | None:
        """Return the question that the run put to the user in place of an answer, if it did."""
        answer = self.answer
        return answer.clarification if answer and answer.status == "clarify" else None

    def then(self, typed: str) -> Request:
        """Return the request that the user's next words make.

        They may answer what was asked back, pick a reading by its number, or be the next question.
        """
        typed, answer = checked_question(typed), self.answer
        if asked := self.asked_back:
            meaning = (
                asked.choices[_picked_index(typed, asked)] if _is_pick(typed, asked) else typed
            )
            is_partial = asked.is_partial and meaning in asked.choices
            step = Clarified(
                question=asked.question, answer=meaning, phrase=asked.phrase, is_partial=is_partial
            )
            return self.again(asked.rewritten(self.start.question, meaning), [step])
        if answer and answer.clarification and _is_pick(typed, answer.clarification):
            readings = [answer.sql, *(other.sql for other in answer.alternatives)]
            sql = readings[_picked_index(typed, answer.clarification)]
            return self.again(sql=sql)
        is_declined = answer and answer.status in ("off_topic", "unanswerable")
        if is_declined and question_key(typed) == question_key(self.start.question):
            return self.assuming()  # The user insists, and may know better than our rules.
        is_swapped = answer and answer.saved and answer.assumptions
        if is_swapped and question_key(typed) == question_key(self.start.question):
            return replace(self.again(), needs_model=True)
        thread = Thread(run_id=self.start.run_id, earlier=self._turns())
        return Request(typed, self.start.conversation_id, thread)

    def assuming(self) -> Request:
        """Return a request for the same question, to be taken by its likeliest reading."""
        return self.again(assume=True)

    def again(
        self,
        question: str | None = None,
        clarified: Sequence[Clarified] = (),
        assume: bool = False,
        sql: str | None = None,
    ) -> Request:
        """Return a request that takes this run's place in the conversation, with these changes."""
        before = self.start.thread
        thread = Thread(
            run_id=self.start.run_id,
            earlier=before.earlier,
            clarified=[*before.clarified, *clarified],
            is_follow_up=self.follows,
        )
        assume |= len(thread.clarified) >= MOST_CLARIFICATIONS
        return Request(
            question or self.start.question, self.start.conversation_id, thread, assume, sql
        )

    def _turns(self) -> list[Turn]:
        """Return the latest answers that the next question may build on, oldest first."""
        earlier, answer = self.start.thread.earlier, self.answer
        if not answer or answer.status != "answered" or not answer.sql:
            return earlier
        question = answer.question[:_CHARACTERS_OF_A_QUESTION]
        own = Turn(
            question=question, sql=answer.sql, flat_sql=answer.flat_sql, proposed=self.proposed
        )
        turns = [*(earlier if self.follows else ()), own][-_TURNS_KEPT:]
        while turns[1:] and sum(len(t.question + t.sql) for t in turns) > _CHARACTERS_KEPT:
            del turns[0]
        return turns


def _is_pick(typed: str, asked: Clarification) -> bool:
    """Return whether one digit was typed. A longer number is an answer in itself, like a year."""
    return bool(asked.choices) and len(number := typed.rstrip(".)")) == 1 and number.isdecimal()


def _picked_index(typed: str, asked: Clarification) -> int:
    if not 1 <= int(typed[0]) <= len(asked.choices):
        raise UsageError(
            f"There is no choice {typed[0]}. Give 1 to {len(asked.choices)}, or answer in words."
        )
    return int(typed[0]) - 1


def stored_run(settings: Settings, name: str) -> Previous:
    """Return the past run that `name` stands for: an id, a part of one, a file or `last`."""
    return Previous.of(read_trace(find_trace(settings.folders.traces, name)))
