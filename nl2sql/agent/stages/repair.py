"""Repair: a draft goes through the checks, and back to the model a few times while it fails."""

from dataclasses import replace

from nl2sql.agent.prompts import messages, templates
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.run import Concluded
from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.agent.stages.write import Method, Writer
from nl2sql.models.chat import Message
from nl2sql.printable import one_line
from nl2sql.sources.query_error import LOCK_LIMIT, READ_ONLY
from nl2sql.trace.answer import Answer
from nl2sql.trace.purposes import Purpose

NO_SQL = "no-sql"


async def write_candidate(
    state: RunState, actions: Actions, writer: Writer, number: int, method: Method
) -> Candidate:
    """Write a candidate, and return it as it stands after its last repair, whether it runs or not.

    A query that would change data ends the run.
    """
    question = state.question
    tail: list[Message] = []
    failed: set[str] = set()
    was_edited = False
    for attempt in range(state.options.repairs + 1):
        purpose: Purpose = "repair" if attempt else "act"
        draft = await writer.draft(number, method, purpose, tail)
        if draft.decline and (asked := draft.decline.clarification) and state.options.assume:
            reading = next(iter(asked.choices), "the likeliest reading")
            state.assumptions.append(one_line(f"{asked.question} It is taken as: {reading}", 300))
            request = templates.ASSUME.format(reading=reading, question=question)
            tail += [Message(role="assistant", content=draft.text), messages.user(request)]
            draft = await writer.draft(number, method, purpose, tail)
            if draft.decline and draft.decline.clarification:
                draft = replace(draft, decline=None)
        # Having written a query, a model that declines is only giving up on its repair.
        if draft.decline and not attempt:
            message = f"The model wrote no query for candidate {number}: {draft.decline.reason}"
            verdict = actions.judge(number, "meaning", "doubt", "declined", one_line(message, 300))
            return Candidate(number, "", [verdict], None, decline=draft.decline)
        if draft.sql is None:
            said = f'It said: "{one_line(draft.text, 160)}"' if draft.text else "It was empty."
            message = f"The model's reply held no complete SQL. {said}"
            verdict = actions.judge(number, "execution", "failed", NO_SQL, message)
            candidate = Candidate(number, "", [verdict], None)
            tail += [
                Message(role="assistant", content=one_line(draft.text, 400)),
                messages.user(templates.NO_SQL.format(question=question)),
            ]
            continue
        candidate = await actions.check(number, attempt, draft.sql)
        was_edited |= candidate.edited  # Once repaired, the user's query is still theirs.
        candidate = replace(candidate, edited=was_edited)
        verdict = candidate.verdicts[-1]
        if verdict.rule == READ_ONLY:
            raise Concluded(Answer.stopped_by(verdict, question, candidate.sql))
        await writer.grounder.widen(candidate.sql)
        # A model that sends back what it was asked to repair will not do better a third time.
        written = " ".join(candidate.sql.split())
        is_final = verdict.rule == LOCK_LIMIT or candidate.is_expensive
        if candidate.rows or is_final or written in failed:
            break
        failed.add(written)
        tail += [
            messages.sql_turn(candidate.sql),
            messages.user(templates.REPAIR.format(error=verdict.message, question=question)),
        ]
    return candidate
