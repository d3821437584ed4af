"""Review: the model reads the question, the SQL and some rows, and may object and write a fix.

This is the validator's second layer, which judges meaning where the first judges execution.
"""

from dataclasses import replace

from pydantic import BaseModel

from nl2sql.agent.efforts import Reviews
from nl2sql.agent.prompts import messages, templates
from nl2sql.agent.replies.parts import first_valid
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.agent.stages.vote import Contender, Vote, is_settled
from nl2sql.agent.stages.write import Method, Writer
from nl2sql.checks.verdict import Doubt, Outcome
from nl2sql.errors import ModelError
from nl2sql.models.chat import ChatModel, Sampling
from nl2sql.printable import one_line
from nl2sql.settings import ReviewMode
from nl2sql.trace.events import REVIEW

_FIXING = Method(temperature=0.3)
_SAMPLING = Sampling(temperature=0, max_tokens=150)


# A reply's shape has no docstring, since that would be sent to the model's server.
class Review(BaseModel):  # noqa: D101
    correct: bool
    problem: str | None = None


class Reviewer:
    """The reviewer has the model judge the leading candidate, and acts on an objection."""

    def __init__(
        self, state: RunState, actions: Actions, writer: Writer, model: ChatModel, vote: Vote
    ) -> None:
        self._state = state
        self._actions = actions
        self._writer = writer
        self._model = model
        self._vote = vote

    async def review(self, chosen: Contender) -> tuple[Contender, list[Doubt]]:
        """Return the contender that stands, with any objection that was not resolved."""
        if reason := self._reason_to_skip(chosen):
            self._judge(chosen, "skipped", reason)
            return chosen, []
        await self._vote.show(chosen, provisional=True)
        review = await self._ask_for_review(chosen)
        if review is None or review.correct:
            return chosen, []
        problem = _problem(review)
        if chosen.is_firm or chosen.candidate.edited:
            self._judge(chosen, "doubt", problem)
        else:
            self._judge(chosen, "failed", problem)
            if better := await self._approved_rival(chosen) or await self._approved_fix(
                chosen, problem
            ):
                return better, []
        objection = Doubt(rule=REVIEW, message=f"The model's review objects: {problem}")
        return self._vote.contender(chosen.candidate), [objection]

    async def _approved_fix(self, chosen: Contender, problem: str) -> Contender | None:
        """Return a fix that the review passes. One that it also objects to is no improvement."""
        for _ in range(self._state.budget.fixes):
            fixed = await self._write_fix(chosen, problem)
            if fixed is None or not _improves(fixed, chosen):
                break
            await self._vote.add(fixed)
            chosen = self._vote.contender(fixed)
            if fixed.edited:
                return chosen
            if (review := await self._ask_for_review(chosen)) is None:
                break
            if review.correct:
                return chosen
            problem = _problem(review)
            self._judge(chosen, "failed", problem)
        return None

    async def _approved_rival(self, chosen: Contender) -> Contender | None:
        """Return a candidate that lost only a tie, if the review passes it."""
        rival = self._vote.runner_up
        if (
            rival is None
            or rival.agreement.agree < chosen.agreement.agree
            or rival.candidate.doubts
        ):
            return None
        review = await self._ask_for_review(rival)
        if review and not review.correct:
            self._judge(rival, "failed", _problem(review))
        return rival if review and review.correct else None

    def _reason_to_skip(self, chosen: Contender) -> str | None:
        options = self._state.options
        if options.review != ReviewMode.AUTO:
            return "The review is turned off." if options.review == ReviewMode.NEVER else None
        if chosen.candidate.edited:
            return "The query is your own."
        if self._state.budget.reviews is Reviews.NEVER:
            return f"{self._state.why_sparing} does not review."
        is_undisputed = chosen.is_firm and len(self._vote.groups) == 1
        if self._state.budget.reviews is Reviews.ON_DOUBT and is_undisputed:
            return "The candidates agree and carry no doubt."
        if is_settled(self._state, self._vote, chosen):
            return "The answer is at the top level of confidence."
        return None

    async def _ask_for_review(self, chosen: Contender) -> Review | None:
        """Return the model's review, if it gave one. The caller records any objection."""
        candidate = chosen.candidate
        request = templates.REVIEW.format(
            rows=messages.rows_text(chosen.rows.as_result(), chosen.rows.count, shown=5),
            doubts="".join(f"Note: {doubt.message}\n" for doubt in candidate.doubts),
            question=self._state.question,
        )
        turns = [*self._writer.turns(), messages.sql_turn(candidate.sql), messages.user(request)]
        try:
            reply = await self._actions.call_model(
                self._model, "review", candidate.number, turns, _SAMPLING, Review
            )
        except ModelError as error:
            self._judge(chosen, "skipped", str(error))
            return None
        review = first_valid(reply.text, Review)
        if review is None:
            self._judge(chosen, "skipped", "The model's review could not be read.")
        elif review.correct:
            self._judge(chosen, "passed", "The model finds that the query answers the question.")
        return review

    async def _write_fix(self, chosen: Contender, problem: str) -> Candidate | None:
        number = len(self._vote.candidates) + 1
        request = templates.FIX.format(problem=problem, question=self._state.question)
        tail = [messages.sql_turn(chosen.candidate.sql), messages.user(request)]
        try:
            draft = await self._writer.draft(number, _FIXING, "fix", tail)
        except ModelError as error:
            self._judge(chosen, "skipped", str(error))
            return None
        if not draft.sql:
            return None
        fixed = await self._actions.check(number, 0, draft.sql)
        return replace(fixed, assumptions=draft.assumptions)

    def _judge(self, chosen: Contender, outcome: Outcome, message: str) -> None:
        self._actions.judge(chosen.candidate.number, "meaning", outcome, REVIEW, message)


def _problem(review: Review) -> str:
    if not review.problem or not review.problem.strip(". "):  # It may copy the prompt's "...".
        return "The query may not answer the question."
    return one_line(review.problem, 300)


def _improves(fixed: Candidate, chosen: Contender) -> bool:
    """Return whether a fix runs, changes the rows, and draws no more doubts than before."""
    if fixed.rows is None:
        return False
    is_different = fixed.rows.digest != chosen.rows.digest
    return fixed.edited or (is_different and len(fixed.doubts) <= len(chosen.candidate.doubts))
