"""Repair: a draft goes through the checks, and back to the model a few times while it fails."""

from dataclasses import replace

from nl2sql.agent.prompts import messages, templates
from nl2sql.agent.replies.drafts import Draft
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.run import Concluded
from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.agent.stages.declines import question_about, upheld
from nl2sql.agent.stages.look import Rewriter
from nl2sql.agent.stages.write import Method, Writer
from nl2sql.checks.failure import unknown_column_in
from nl2sql.checks.verdict import Layer
from nl2sql.models.chat import Message
from nl2sql.printable import one_line
from nl2sql.sources.query_error import LOCK_LIMIT, READ_ONLY
from nl2sql.trace.answer import Answer, Clarification

NO_SQL, DECLINED = "no-sql", "declined"


async def write_candidate(
    state: RunState, actions: Actions, writer: Writer, number: int, method: Method
) -> Candidate:
    """Write a candidate, and return it as it stands after its last repair, whether it runs or not.

    A query that would change data ends the run.
    """
    return await _Attempts(state, actions, writer, number, method).make()


class _Attempts:
    """These are the tries at one candidate."""

    def __init__(
        self, state: RunState, actions: Actions, writer: Writer, number: int, method: Method
    ) -> None:
        self._state = state
        self._actions = actions
        self._writer = writer
        self._number = number
        self._method = method
        self._rewriter = Rewriter(state, actions, writer, number, method)
        self._failed: set[str] = set()
        self._was_edited = False

    async def make(self) -> Candidate:
        state, number = self._state, self._number
        may_decline = bool(state.grounded.doubts) and not state.options.assume
        draft = await self._writer.draft(number, self._method, "act", may_decline=may_decline)
        for attempt in range(state.options.repairs + 1):
            decline = upheld(draft.decline, state) if draft.decline else None
            if decline and decline.clarification and state.options.assume:
                draft, decline = await self._assuming(draft, decline.clarification), None
            # Having written a query, a model that asks back is only giving up on its repair.
            if decline and not (attempt and draft.decline and draft.decline.clarification):
                return self._declined(decline)
            candidate = await self._checked(draft, attempt)
            if attempt == state.options.repairs or self._is_final(candidate):
                break
            draft = await self._again(draft, candidate)
        # A measure that the model keeps taking for a column needs a definition, not more tries.
        invented = unknown_column_in(candidate.verdicts[-1].message) or ""
        asked = question_about(invented, state)
        if asked and not candidate.rows and not state.options.assume:
            return self._declined(asked)
        return candidate

    async def _assuming(self, draft: Draft, asked: Clarification) -> Draft:
        """Return the model's query for the likeliest answer to a question that nobody can hear."""
        state, tail = self._state, self._rewriter.tail
        reading = next(iter(asked.choices), "the likeliest reading")
        if not asked.phrase:  # What an undefined measure was taken for is read from the query.
            state.assumptions.append(one_line(f"{asked.question} It is taken as: {reading}", 300))
        request = templates.ASSUME.format(reading=reading, question=state.question)
        tail += [Message(role="assistant", content=draft.text), messages.user(request)]
        return await self._writer.draft(self._number, self._method, "act", tail)

    def _declined(self, decline: Answer) -> Candidate:
        message = f"The model wrote no query for candidate {self._number}: {decline.reason}"
        verdict = self._actions.judge(
            self._number, "meaning", "doubt", DECLINED, one_line(message, 300)
        )
        return Candidate(self._number, "", [verdict], None, decline=decline)

    async def _checked(self, draft: Draft, attempt: int) -> Candidate:
        actions, number = self._actions, self._number
        if draft.sql is None:
            said = f'It said: "{one_line(draft.text, 160)}"' if draft.text else "It was empty."
            fault = (
                "The model declined, but named nothing that the data lacks."
                if draft.decline
                else "The model's reply held no complete SQL."
            )
            layer: Layer = "meaning" if draft.decline else "execution"
            verdict = actions.judge(number, layer, "failed", NO_SQL, f"{fault} {said}")
            return Candidate(number, "", [verdict], None)
        candidate = await actions.check(number, attempt, draft.sql)
        self._was_edited |= candidate.edited  # Once repaired, the user's query is still theirs.
        stated = () if candidate.edited else draft.assumptions
        if (verdict := candidate.verdicts[-1]).rule == READ_ONLY:
            raise Concluded(Answer.stopped_by(verdict, self._state.question, candidate.sql))
        await self._writer.grounder.widen(candidate.sql)
        return replace(
            candidate, edited=self._was_edited, assumptions=stated, logprob=draft.logprob
        )

    def _is_final(self, candidate: Candidate) -> bool:
        if candidate.rows or candidate.is_expensive or candidate.verdicts[-1].rule == LOCK_LIMIT:
            return True
        # A model that sends back what it was asked to repair will not do better a third time.
        return " ".join(candidate.sql.split()) in self._failed

    async def _again(self, draft: Draft, candidate: Candidate) -> Draft:
        """Tell the model what was wrong with its reply, and return its next one."""
        question, tail = self._state.question, self._rewriter.tail
        if candidate.sql:
            self._failed.add(" ".join(candidate.sql.split()))
            problem = templates.FAILED.format(error=candidate.verdicts[-1].message)
            return await self._rewriter.rewrite(candidate, "repair", problem)
        if draft.decline:  # It is not shown its refusal, which it would only repeat.
            demand = templates.NOT_MISSING.format(question=question)
            return await self._writer.insist(self._number, self._method.direct, tail, demand)
        tail += [
            Message(role="assistant", content=one_line(draft.text, 400)),
            messages.user(templates.NO_SQL.format(question=question)),
        ]
        method = replace(self._method, first_word="SELECT")
        return await self._writer.draft(self._number, method, "repair", tail)
