"""Put the stages of a run in their order. There is one flow for each kind of run."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from nl2sql.agent.intent.undefined import meanings_taken
from nl2sql.agent.replies.sql_text import find_sql
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.run import Concluded
from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.agent.stages.ground import Grounder
from nl2sql.agent.stages.repair import NO_SQL
from nl2sql.agent.stages.review import Reviewer
from nl2sql.agent.stages.summarize import summarize
from nl2sql.agent.stages.vote import (
    Contender,
    Vote,
    answer_without_rows,
    gather_candidates,
    offered_readings,
)
from nl2sql.agent.stages.why import explain_change
from nl2sql.agent.stages.write import Writer
from nl2sql.checks.describe import how_computed
from nl2sql.checks.summaries.sentence import summary_of
from nl2sql.checks.verdict import Doubt
from nl2sql.models.provider import Models
from nl2sql.parameters.swapping import SavedQuery
from nl2sql.sources.rows.result import QueryResult
from nl2sql.trace.answer import Answer, Confidence
from nl2sql.trace.events import SAVED


async def answer_question(
    state: RunState, actions: Actions, models: Models, grounder: Grounder
) -> Answer:
    """Answer a question: ground it, gather candidates, review the leader and summarize it."""
    await grounder.ground()
    if analysed := await explain_change(state, actions):
        return analysed
    try:
        answer = await _with_model(state, actions, models, Writer(state, actions, models, grounder))
    except Concluded as conclusion:
        answer = conclusion.answer
    grounded, asked = state.grounded, answer.clarification
    history = state.start.thread.clarified
    assumptions = [*grounded.assumptions, *state.assumptions, *map(str, grounded.periods)]
    return answer.model_copy(
        update={
            "doubts": [*state.doubts_of_question, *answer.doubts],
            "assumptions": list(dict.fromkeys(assumptions)),
            "clarification": asked and asked.model_copy(update={"history": history}),
            "decomposition": state.plan,
        }
    )


async def _with_model(state: RunState, actions: Actions, models: Models, writer: Writer) -> Answer:
    vote = Vote(state.question, actions)
    chosen = await gather_candidates(state, actions, writer, vote)  # write, repair and revise
    chosen, objections = await Reviewer(state, actions, writer, models.main, vote).review(chosen)
    # That one candidate declined is worth knowing, unless several others agree.
    declines = [] if chosen.is_firm else [d for c in vote.declined[:1] for d in c.doubts]
    by_model = partial(summarize, state, actions, models.main, writer.turns(), chosen)
    summarizer = by_model if state.options.summary else None
    answer = await _answer(state, actions, vote, chosen, [*objections, *declines], summarizer)
    state.assumptions += chosen.candidate.assumptions
    state.assumptions += meanings_taken(state.grounded, chosen.candidate.sql, state.catalog)
    return answer


async def vote_on_recorded(state: RunState, actions: Actions, replies: Sequence[str]) -> Answer:
    """Check, mend and vote on SQL that models wrote earlier. Every query gets a vote."""
    vote = Vote(state.question, actions)
    for number, reply in enumerate(replies, 1):
        if sql := find_sql(reply, state.catalog.dialect) or reply.strip():
            await vote.add(await actions.check(number, 0, sql))
        else:
            verdict = actions.judge(number, "execution", "failed", NO_SQL, "No SQL was recorded.")
            await vote.add(Candidate(number, "", [verdict], None))
    if (chosen := vote.leader) is None:
        return answer_without_rows(state.question, vote)
    return await _answer(state, actions, vote, chosen, [])


async def _answer(
    state: RunState,
    actions: Actions,
    vote: Vote,
    chosen: Contender,
    doubts: list[Doubt],
    summarizer: Callable[[QueryResult], Awaitable[str]] | None = None,
) -> Answer:
    """Show the chosen rows, and return them as the answer with `doubts` beside its own."""
    result = await vote.show(chosen, provisional=False)
    sql, dialect = chosen.candidate.sql, state.catalog.dialect
    others = vote.alternatives_to(chosen, state.catalog)
    if summarizer:
        summary = await summarizer(result)
    else:
        summary = await asyncio.to_thread(summary_of, result, sql, state.catalog)
    return Answer(
        status="answered",
        question=state.question,
        sql=sql,
        flat_sql=chosen.candidate.flat_sql,
        summary=summary,
        confidence=None if chosen.candidate.edited else vote.confidence_in(state, chosen, doubts),
        data_notes=[*chosen.candidate.data_notes],
        doubts=[*chosen.candidate.doubts, *doubts],
        agreement=chosen.agreement,
        alternatives=others,
        clarification=None if chosen.is_firm else offered_readings(sql, others, dialect),
        explanation=how_computed(sql, dialect, state.catalog, state.definitions_in_force),
        follows=next(reversed(state.earlier), None),
    ).with_rows(result)


async def answer_with_sql(state: RunState, actions: Actions, sql: str) -> Answer:
    """Answer with SQL that the user wrote or picked. No model is called."""
    candidate = await actions.check(1, 0, sql, edited=True)
    if candidate.rows is None:
        return Answer.stopped_by(candidate.verdicts[-1], state.question, sql)
    vote = Vote(state.question, actions)
    await vote.add(candidate)
    answer = await _answer(state, actions, vote, vote.contender(candidate), [])
    return answer.model_copy(update={"agreement": None})


async def answer_with_saved(state: RunState, actions: Actions, saved: SavedQuery) -> Answer:
    """Answer with the SQL that the user saved, and say if it has other values than it had."""
    confirmed = "You confirmed this question before, so its saved SQL runs with no model."
    swapped = f"{saved.swaps} No model is called."
    actions.judge(1, "meaning", "passed", SAVED, swapped if saved.swaps else confirmed)
    answer = await answer_with_sql(state, actions, saved.sql)
    reason = f"You confirmed this query for {'other values' if saved.swaps else 'this question'}."
    is_answered = answer.status == "answered"
    confidence = Confidence(level="high", reasons=[reason]) if is_answered else None
    assumptions = [saved.swaps] if saved.swaps else []
    facts = {"saved": True, "confidence": confidence, "assumptions": assumptions}
    return answer.model_copy(update=facts)
