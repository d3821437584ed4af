"""Choose: write candidates until the effort's rule is met."""

from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.run import Concluded
from nl2sql.agent.stages.repair import NO_SQL, write_candidate
from nl2sql.agent.stages.revise import Reviser
from nl2sql.agent.stages.vote import Choice, Poll
from nl2sql.agent.stages.write import Author, Method
from nl2sql.errors import ModelError
from nl2sql.settings import Effort
from nl2sql.sources.query_error import LIMIT_RULES, LOCK_LIMIT, TIME_LIMIT
from nl2sql.trace.answer import Answer

METHODS = [
    Method(temperature=0, examples=True),
    Method(temperature=0.3, think=True, columns=True),
    Method(temperature=0.5, think=True, examples=True, columns=True),
    Method(temperature=0.7, plan=True, examples=True),
    Method(temperature=1.0),
]
_PIPELINE = Method(temperature=0, plan=True, examples=True)
# The most candidates, and how many must agree to stop sooner. Three of five cannot be outvoted.
_RULES = {Effort.FAST: (2, 1), Effort.BALANCED: (3, 2), Effort.THOROUGH: (5, 3)}


async def choose(actions: Actions, author: Author, poll: Poll) -> Choice:
    most, enough = _RULES[actions.options.effort]
    most = min(most, actions.options.candidates or most)
    reviser = Reviser(actions, author)
    methods = [_PIPELINE] if actions.options.pipeline else METHODS[:most]
    for number, method in enumerate(methods, 1):
        try:
            candidate = await write_candidate(actions, author, number, method)
        except ModelError as error:
            if poll.leader is None:
                raise
            actions.judge(number, "execution", "skipped", "candidate", str(error))
            break
        # Beside a candidate with no doubt, a doubted one has lost, and is not worth a model call.
        if (not poll.leader or poll.leader.candidate.doubts) and not actions.options.pipeline:
            candidate = await reviser.revise(candidate, method)
        poll.candidates.append(candidate)
        if leader := poll.leader:
            is_enough = leader.agreement.agree >= enough and not leader.candidate.doubts
            if is_enough or leader.candidate.edited or number == most:
                break
            if leader.candidate.is_expensive:
                message = "The query is expensive, so no other candidate is run."
                actions.judge(number, "execution", "skipped", "vote", message)
                break
            await poll.show(leader, provisional=True)
        elif candidate.is_expensive or candidate.verdicts[-1].rule in (TIME_LIMIT, LOCK_LIMIT):
            break  # More tries would each keep the user waiting as long.
        elif poll.declined and (number > 1 or actions.grounded.doubts):
            break  # A small model declines clear questions too, so one decline alone is not enough.
    if leader := poll.leader:
        return leader
    raise Concluded(failure(actions.question, poll))


def failure(question: str, poll: Poll) -> Answer:
    """The answer where no candidate ran."""
    has_failed = any(candidate.sql for candidate in poll.candidates)
    for decline in filter(None, (candidate.decline for candidate in poll.declined)):
        # A query that failed is no reason to ask the user anything.
        if not (decline.clarification and has_failed):
            return decline
    last = next((c for c in reversed(poll.candidates) if c.sql), poll.candidates[-1])
    verdict = last.verdicts[-1]
    if verdict.outcome == "refused":
        return Answer(status="refused", question=question, sql=last.sql, error=verdict.message)
    error = verdict.message
    if verdict.rule == NO_SQL:
        error += "\nRephrase the question, or try another model."
    elif verdict.rule not in LIMIT_RULES:
        error = (
            f"No query that the model wrote would run. The last error was:\n{error}\n"
            "Rephrase the question with names from the schema, or try a higher effort."
        )
    return Answer(status="failed", question=question, sql=last.sql or None, error=error)
