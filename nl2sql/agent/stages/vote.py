"""Vote: write candidates until enough agree, and pick the one to answer with."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.run import Concluded
from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.agent.stages.confidence import confidence_in
from nl2sql.agent.stages.flat import leads_with_flat_view, suits_flat_view, write_flat_candidate
from nl2sql.agent.stages.look import look_ahead
from nl2sql.agent.stages.repair import NO_SQL, write_candidate
from nl2sql.agent.stages.revise import Reviser
from nl2sql.agent.stages.write import Method, Writer
from nl2sql.catalog.catalog import Catalog
from nl2sql.checks.describe import how_computed
from nl2sql.checks.summaries.sentence import first_row_summary, summary_of
from nl2sql.checks.verdict import Doubt
from nl2sql.checks.vote import BallotBox
from nl2sql.errors import ModelError
from nl2sql.sources.query_error import LIMIT_RULES, LOCK_LIMIT, TIME_LIMIT
from nl2sql.sources.rows.result import QueryResult
from nl2sql.trace.answer import Agreement, Alternative, Answer, Clarification, Confidence
from nl2sql.trace.events import ResultChosen, RowSample
from nl2sql.trace.live import RowsFetched

# Each candidate in turn is written by the next of these.
METHODS = [
    Method(temperature=0, examples=True, columns=True),
    Method(temperature=0.3, think=True),
    Method(temperature=0.5, think=True, examples=True, columns=True, first_word=""),
    Method(temperature=0.7, plan=True, examples=True),
    Method(temperature=1.0, first_word=""),
]
_PIPELINE = Method(temperature=0, plan=True, examples=True)
_MOST_DIFFERENCES = 2  # sentences


@dataclass(frozen=True)
class Contender:
    """A contender is a candidate that ran, with its rows and how many candidates gave them."""

    candidate: Candidate
    rows: RowSample
    agreement: Agreement

    @property
    def is_firm(self) -> bool:
        """Return whether candidates agree on it and no check doubts it."""
        return self.agreement.agree >= 2 and not self.candidate.doubts


class Vote:
    """The vote holds a run's candidates so far, and remembers which of them is on show."""

    def __init__(self, question: str, actions: Actions) -> None:
        self.candidates: list[Candidate] = []
        self._actions = actions
        self._box = BallotBox(question)
        self._shown: Contender | None = None

    async def add(self, candidate: Candidate) -> None:
        """Add the next candidate, which gets a ballot if it ran."""
        self.candidates.append(candidate)
        if candidate.rows:
            number, sql = candidate.number, candidate.sql
            result = await self._actions.all_rows(sql, candidate.rows)
            await asyncio.to_thread(self._box.cast, number, sql, result, candidate.verdicts)

    @property
    def declined(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.decline]

    @property
    def groups(self) -> list[list[int]]:
        """Return the numbers of the candidates, grouped by their rows, with the winners first."""
        return self._box.groups

    @property
    def leader(self) -> Contender | None:
        """Return the user's own query if one ran, and otherwise the winner so far."""
        own = [c for c in self.candidates if c.edited and c.rows]
        if own:
            return self.contender(own[-1])
        groups = self.groups
        return self.contender(self.candidates[groups[0][0] - 1]) if groups else None

    @property
    def runner_up(self) -> Contender | None:
        """Return the best candidate whose rows differ from the winner's."""
        groups = self.groups
        return self.contender(self.candidates[groups[1][0] - 1]) if len(groups) > 1 else None

    def contender(self, candidate: Candidate) -> Contender:
        """Return a candidate that ran, with its agreement as the vote now stands."""
        assert candidate.rows
        agree = next(len(group) for group in self.groups if candidate.number in group)
        return Contender(candidate, candidate.rows, Agreement(agree=agree, of=len(self.candidates)))

    def confidence_in(
        self, state: RunState, chosen: Contender, doubts: Sequence[Doubt] = ()
    ) -> Confidence:
        """Return how sure a contender is, as the vote now stands."""
        losing = (n for group in self.groups if chosen.candidate.number not in group for n in group)
        rivals = sum(not self.candidates[number - 1].doubts for number in losing)
        return confidence_in(state, chosen.candidate, chosen.agreement, rivals, doubts)

    def alternatives_to(self, chosen: Contender, catalog: Catalog) -> list[Alternative]:
        """Return the best candidate of each group that lost to `chosen`."""
        losing = [group for group in self.groups if chosen.candidate.number not in group]
        leaders = [self.contender(self.candidates[group[0] - 1]) for group in losing]
        return [
            Alternative(
                sql=leader.candidate.sql,
                candidates=sorted(group),
                summary=_summary_of_loser(leader, catalog),
                doubts=leader.candidate.doubts,
            )
            for group, leader in zip(losing, leaders, strict=True)
        ]

    async def show(self, chosen: Contender, provisional: bool) -> QueryResult:
        """Put a contender's rows on show, for now or as the answer, and return them."""
        candidate, before = chosen.candidate, self._shown
        result = await self._actions.all_rows(candidate.sql, chosen.rows)
        if provisional and before and before.candidate is candidate:
            return result
        self._shown = chosen
        replaced = before if before and before.rows.digest != chosen.rows.digest else None
        self._actions.tell(RowsFetched(candidate.sql, result))
        self._actions.emit(
            ResultChosen(
                candidate=candidate.number,
                sql=candidate.sql,
                rows=chosen.rows,
                provisional=provisional,
                replaces=replaced.candidate.number if replaced else None,
                agreement=chosen.agreement,
                groups=sorted(self.groups, key=lambda group: candidate.number not in group),
            )
        )
        return result


async def gather_candidates(
    state: RunState, actions: Actions, writer: Writer, vote: Vote
) -> Contender:
    """Add candidates to the vote until the effort's budget is met, and return the leader."""
    most = min(state.budget.candidates, state.options.candidates or state.budget.candidates)
    reviser = Reviser(state, actions, writer)
    methods = [_PIPELINE] if state.options.pipeline else METHODS[:most]
    ways: list[Method | None] = [*methods]  # None stands for the flat view.
    if suits_flat_view(state):
        ways.insert(0 if leads_with_flat_view(state) else 1, None)
    for number, method in enumerate(ways, 1):
        try:
            if method is None:
                candidate = await write_flat_candidate(state, actions, writer.model, number)
                most += not candidate.rows  # What the view cannot express costs no candidate.
            else:
                if method is methods[0]:
                    await look_ahead(state, actions, writer, number)
                candidate = await write_candidate(state, actions, writer, number, method)
        except ModelError as error:
            if vote.leader is None:
                raise
            actions.judge(number, "execution", "skipped", "candidate", str(error))
            break
        # Beside a candidate with no doubt, a doubted one has lost, and is not worth a model call.
        is_open = not vote.leader or vote.leader.candidate.faults
        if method and is_open and not state.options.pipeline:
            candidate = await reviser.revise(candidate, method)
        await vote.add(candidate)
        if leader := vote.leader:
            agreeing = state.budget.agreeing
            is_enough = leader.agreement.agree >= agreeing and not leader.candidate.faults
            is_enough |= is_settled(state, vote, leader)
            if is_enough or leader.candidate.edited or number == most:
                break
            if leader.candidate.is_expensive:
                message = "The query is expensive, so no other candidate is run."
                actions.judge(number, "execution", "skipped", "vote", message)
                break
            await vote.show(leader, provisional=True)
        elif candidate.is_expensive or candidate.verdicts[-1].rule in (TIME_LIMIT, LOCK_LIMIT):
            break  # More tries would each keep the user waiting as long.
        elif vote.declined and (
            method is not methods[0] or state.grounded.doubts or candidate.asks_meaning
        ):
            break  # A word that the data lacks may have a synonym there, so one decline is too few.
    if leader := vote.leader:
        return leader
    raise Concluded(answer_without_rows(state.question, vote))


def is_settled(state: RunState, vote: Vote, leader: Contender) -> bool:
    """Return whether the leader is at the top level, so that no more calls are spent on it."""
    return state.budget.stops_when_sure and vote.confidence_in(state, leader).level == "high"


def answer_without_rows(question: str, vote: Vote) -> Answer:
    """Return the answer where no candidate ran: a decline, a refusal or the last error."""
    has_failed = any(candidate.sql for candidate in vote.candidates)
    for each in vote.declined:
        # A query that failed is no reason to put the model's own question to the user.
        if each.decline and (each.asks_meaning or not (each.decline.clarification and has_failed)):
            return each.decline
    last = next((c for c in reversed(vote.candidates) if c.sql), vote.candidates[-1])
    verdict = last.verdicts[-1]
    if verdict.outcome == "refused":
        return Answer.stopped_by(verdict, question, last.sql)
    error = verdict.message
    if verdict.rule == NO_SQL:
        error += "\nRephrase the question, or try another model."
    elif verdict.rule not in LIMIT_RULES:
        error = (
            f"No query that the model wrote would run. The last error was:\n{error}\n"
            "Rephrase the question with names from the schema, or try a higher effort."
        )
    return Answer(status="failed", question=question, sql=last.sql or None, error=error)


def _summary_of_loser(loser: Contender, catalog: Catalog) -> str:
    kept = loser.rows.as_result()
    if len(kept.rows) < loser.rows.count:  # A sentence on some of the rows might be false of all.
        return first_row_summary(kept, loser.rows.count)
    return summary_of(kept, loser.candidate.sql, catalog)


def offered_readings(sql: str, others: Sequence[Alternative], dialect: str) -> Clarification | None:
    """Offer the queries as readings of the question, if a few words can tell them apart.

    The answer's own comes first, and then the alternatives in their order.
    """
    rivals = list(takewhile(lambda other: not other.doubts, others))
    explanations = [how_computed(each, dialect) for each in (sql, *(other.sql for other in rivals))]
    if not rivals or not all(explanations):
        return None
    differences = [
        [s for s in steps if not all(s in other for other in explanations)]
        for steps in explanations
    ]
    if any(len(steps) > _MOST_DIFFERENCES for steps in differences):
        return None
    choices = [" ".join(steps) or "Without that step." for steps in differences]
    if len(set(choices)) < len(choices):
        return None
    question = "The candidates read this in different ways, and the first is shown."
    return Clarification(question=question, choices=choices)
