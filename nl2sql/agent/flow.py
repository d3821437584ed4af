"""The stages of a run, in their order."""

from nl2sql.agent.act import Author
from nl2sql.agent.actions import Actions
from nl2sql.agent.choose import choose
from nl2sql.agent.explain import explain
from nl2sql.agent.ground import ground
from nl2sql.agent.poll import Poll
from nl2sql.agent.review import Reviewer
from nl2sql.checks.summary import plain_summary
from nl2sql.models.provider import Models
from nl2sql.trace.answer import Answer


async def answer_question(actions: Actions, models: Models) -> Answer:
    author = Author(actions, models, hints=await ground(actions))
    poll = Poll(actions)
    choice = await choose(actions, author, poll)  # Act, Check and Repair, for each candidate
    choice, objections = await Reviewer(actions, author, models.main, poll).review(choice)
    result = await poll.show(choice, provisional=False)
    summary = await explain(actions, models.main, author.turns, choice)
    # That one candidate declined is worth knowing, unless several others agree.
    declines = [] if choice.is_firm else [d for c in poll.declined[:1] for d in c.doubts]
    return Answer(
        status="answered",
        question=actions.question,
        sql=choice.candidate.sql,
        summary=summary,
        doubts=[*choice.candidate.doubts, *objections, *declines],
        agreement=choice.agreement,
    ).with_rows(result)


async def run_written_sql(actions: Actions, sql: str) -> Answer:
    """The user's own SQL goes through the same checks, with no model."""
    candidate = await actions.check(1, 0, sql, edited=True)
    if candidate.rows is None:
        verdict = candidate.verdicts[-1]
        return Answer(
            status="refused" if verdict.outcome == "refused" else "failed",
            question=actions.question,
            sql=sql,
            error=verdict.message,
        )
    poll = Poll(actions)
    poll.candidates.append(candidate)
    result = await poll.show(poll.choice_of(candidate), provisional=False)
    summary = plain_summary(result, len(result.rows))
    answer = Answer(status="answered", question=actions.question, sql=sql, summary=summary)
    return answer.with_rows(result)
