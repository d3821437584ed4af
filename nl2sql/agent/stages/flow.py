"""The stages of a run, in their order."""

import asyncio
from collections.abc import Sequence

from nl2sql.agent.readings import readings
from nl2sql.agent.replies.sql_text import find_sql
from nl2sql.agent.runtime.actions import Actions, Candidate
from nl2sql.agent.runtime.run import Concluded
from nl2sql.agent.stages.choose import choose, failure
from nl2sql.agent.stages.ground import Grounder
from nl2sql.agent.stages.repair import NO_SQL
from nl2sql.agent.stages.review import Reviewer
from nl2sql.agent.stages.summarize import explain
from nl2sql.agent.stages.vote import Choice, Poll
from nl2sql.agent.stages.write import Author
from nl2sql.checks.describe import how_computed
from nl2sql.checks.summary import plain_summary
from nl2sql.checks.verdict import Doubt
from nl2sql.models.provider import Models
from nl2sql.trace.answer import Answer


async def answer_question(
    actions: Actions, models: Models, grounder: Grounder, indexing: "asyncio.Task[None]"
) -> Answer:
    await grounder.ground(indexing)
    try:
        answer = await _with_model(actions, models, Author(actions, models, grounder))
    except Concluded as conclusion:
        answer = conclusion.answer
    grounded, asked = actions.grounded, answer.clarification
    history = actions.run.start.thread.clarified
    assumptions = [*grounded.assumptions, *actions.assumptions, *map(str, grounded.periods)]
    return answer.model_copy(
        update={
            "doubts": [*grounded.doubts, *answer.doubts],
            "assumptions": list(dict.fromkeys(assumptions)),
            "clarification": asked and asked.model_copy(update={"history": history}),
            "decomposition": actions.plan,
        }
    )


async def _with_model(actions: Actions, models: Models, author: Author) -> Answer:
    poll = Poll(actions)
    choice = await choose(actions, author, poll)  # Act, Check and Repair, for each candidate
    choice, objections = await Reviewer(actions, author, models.main, poll).review(choice)
    # That one candidate declined is worth knowing, unless several others agree.
    declines = [] if choice.is_firm else [d for c in poll.declined[:1] for d in c.doubts]
    answer = await _answer(actions, poll, choice, [*objections, *declines])
    if not actions.options.summary:
        return answer
    summary = await explain(actions, models.main, author.turns(), choice)
    return answer.model_copy(update={"summary": summary})


async def vote_on_recorded(actions: Actions, replies: Sequence[str]) -> Answer:
    """SQL that models wrote earlier is checked, mended and voted on. Every one votes."""
    poll = Poll(actions)
    for number, reply in enumerate(replies, 1):
        if sql := find_sql(reply, actions.catalog.dialect) or reply.strip():
            poll.candidates.append(await actions.check(number, 0, sql))
        else:
            verdict = actions.judge(number, "execution", "failed", NO_SQL, "No SQL was recorded.")
            poll.candidates.append(Candidate(number, "", [verdict], None))
    if (choice := poll.leader) is None:
        return failure(actions.question, poll)
    return await _answer(actions, poll, choice, [])


async def _answer(actions: Actions, poll: Poll, choice: Choice, doubts: list[Doubt]) -> Answer:
    """`doubts` are those beside the chosen candidate's own."""
    result = await poll.show(choice, provisional=False)
    sql, dialect, others = (
        choice.candidate.sql,
        actions.catalog.dialect,
        poll.alternatives_to(choice),
    )
    return Answer(
        status="answered",
        question=actions.question,
        sql=sql,
        summary=plain_summary(result, len(result.rows)),
        doubts=[*choice.candidate.doubts, *doubts],
        agreement=choice.agreement,
        alternatives=others,
        clarification=None if choice.is_firm else readings(sql, others, dialect),
        explanation=how_computed(sql, dialect),
        follows=next(reversed(actions.earlier), None),
    ).with_rows(result)


async def run_written_sql(actions: Actions, sql: str, is_saved: bool = False) -> Answer:
    """The user's own SQL goes through the same checks, with no model."""
    if is_saved:
        message = "You confirmed this question before, so its saved SQL runs with no model."
        actions.judge(1, "meaning", "passed", "saved", message)
    candidate = await actions.check(1, 0, sql, edited=True)
    if candidate.rows is None:
        verdict = candidate.verdicts[-1]
        return Answer(
            status="refused" if verdict.outcome == "refused" else "failed",
            question=actions.question,
            sql=sql,
            error=verdict.message,
            saved=is_saved,
        )
    poll = Poll(actions)
    poll.candidates.append(candidate)
    answer = await _answer(actions, poll, poll.choice_of(candidate), [])
    return answer.model_copy(update={"agreement": None, "saved": is_saved})
