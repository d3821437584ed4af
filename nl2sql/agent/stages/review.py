"""Review, the validator's second layer: the model reads the question, the SQL and sample rows."""

from pydantic import BaseModel

from nl2sql.agent.prompts import messages, templates
from nl2sql.agent.replies.json_text import first_valid
from nl2sql.agent.runtime.actions import Actions, Candidate
from nl2sql.agent.stages.vote import Choice, Poll
from nl2sql.agent.stages.write import Author, Method
from nl2sql.checks.verdict import Doubt, Outcome
from nl2sql.errors import ModelError
from nl2sql.models.chat import ChatModel, Sampling
from nl2sql.printable import one_line
from nl2sql.settings import Effort, ReviewMode

_MOST_FIXES = 2
_FIXING = Method(temperature=0.3)
_SAMPLING = Sampling(temperature=0, max_tokens=150)


class Review(BaseModel):
    correct: bool
    problem: str | None = None


class Reviewer:
    def __init__(self, actions: Actions, author: Author, model: ChatModel, poll: Poll) -> None:
        self._actions = actions
        self._author = author
        self._model = model
        self._poll = poll

    async def review(self, choice: Choice) -> tuple[Choice, list[Doubt]]:
        """The choice that stands, with the review's objection if that was not resolved."""
        if reason := self._reason_to_skip(choice):
            self._judge(choice, "skipped", reason)
            return choice, []
        await self._poll.show(choice, provisional=True)
        review = await self._read(choice)
        if review is None or review.correct:
            return choice, []
        problem = _problem(review)
        if choice.is_firm or choice.candidate.edited:
            self._judge(choice, "doubt", problem)
        else:
            self._judge(choice, "failed", problem)
            if better := await self._approved_rival(choice) or await self._fixed(choice, problem):
                return better, []
        objection = Doubt(rule="review", message=f"The model's review objects: {problem}")
        return self._poll.choice_of(choice.candidate), [objection]

    async def _fixed(self, choice: Choice, problem: str) -> Choice | None:
        """A fix that the review passes. One that it also objects to is no better a bet."""
        is_brief = self._actions.options.effort == Effort.BALANCED
        for _ in range(1 if is_brief else _MOST_FIXES):
            fixed = await self._fix(choice, problem)
            if fixed is None or not _improves(fixed, choice):
                break
            self._poll.candidates.append(fixed)
            choice = self._poll.choice_of(fixed)
            if fixed.edited:
                return choice
            if (review := await self._read(choice)) is None:
                break
            if review.correct:
                return choice
            problem = _problem(review)
            self._judge(choice, "failed", problem)
        return None

    async def _approved_rival(self, choice: Choice) -> Choice | None:
        """A candidate that lost only a tie is a better bet than a new one."""
        rival = self._poll.runner_up
        if (
            rival is None
            or rival.agreement.agree < choice.agreement.agree
            or rival.candidate.doubts
        ):
            return None
        review = await self._read(rival)
        if review and not review.correct:
            self._judge(rival, "failed", _problem(review))
        return rival if review and review.correct else None

    def _reason_to_skip(self, choice: Choice) -> str | None:
        options = self._actions.options
        if options.review != ReviewMode.AUTO:
            return "The review is turned off." if options.review == ReviewMode.NEVER else None
        if choice.candidate.edited:
            return "The query is your own."
        if options.effort == Effort.FAST:
            return "The fast effort does not review."
        if options.effort == Effort.BALANCED and choice.is_firm and len(self._poll.groups) == 1:
            return "The candidates agree and carry no doubt."
        return None

    async def _read(self, choice: Choice) -> Review | None:
        """The model's review, if it gave one. What an objection leads to is the caller's to say."""
        candidate = choice.candidate
        request = templates.REVIEW.format(
            rows=messages.rows_text(choice.rows.as_result(), choice.rows.count, shown=5),
            doubts="".join(f"Note: {doubt.message}\n" for doubt in candidate.doubts),
            question=self._actions.question,
        )
        turns = [*self._author.turns(), messages.sql_turn(candidate.sql), messages.user(request)]
        try:
            reply = await self._actions.call_model(
                self._model, "review", candidate.number, turns, _SAMPLING, Review
            )
        except ModelError as error:
            self._judge(choice, "skipped", str(error))
            return None
        review = first_valid(reply.text, Review)
        if review is None:
            self._judge(choice, "skipped", "The model's review could not be read.")
        elif review.correct:
            self._judge(choice, "passed", "The model finds that the query answers the question.")
        return review

    async def _fix(self, choice: Choice, problem: str) -> Candidate | None:
        number = len(self._poll.candidates) + 1
        request = templates.FIX.format(problem=problem, question=self._actions.question)
        tail = [messages.sql_turn(choice.candidate.sql), messages.user(request)]
        try:
            draft = await self._author.draft(number, _FIXING, "fix", tail)
        except ModelError as error:
            self._judge(choice, "skipped", str(error))
            return None
        return await self._actions.check(number, 0, draft.sql) if draft.sql else None

    def _judge(self, choice: Choice, outcome: Outcome, message: str) -> None:
        self._actions.judge(choice.candidate.number, "meaning", outcome, "review", message)


def _problem(review: Review) -> str:
    if not review.problem or not review.problem.strip(". "):  # It may copy the form's dots.
        return "The query may not answer the question."
    return one_line(review.problem, 300)


def _improves(fixed: Candidate, choice: Choice) -> bool:
    """A fix must run, change the rows, and draw no more doubts than the query it replaces."""
    if fixed.rows is None:
        return False
    is_different = fixed.rows.digest != choice.rows.digest
    return fixed.edited or (is_different and len(fixed.doubts) <= len(choice.candidate.doubts))
