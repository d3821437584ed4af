"""The candidates of a run so far, and which of them is on screen."""

from dataclasses import dataclass

from nl2sql.agent.runtime.actions import Actions, Candidate
from nl2sql.checks.summary import plain_summary
from nl2sql.checks.vote import ballot, tally
from nl2sql.sources.rows.result import QueryResult
from nl2sql.trace.answer import Agreement, Alternative
from nl2sql.trace.events import ResultChosen, RowSample
from nl2sql.trace.live import RowsFetched


@dataclass(frozen=True)
class Choice:
    candidate: Candidate
    rows: RowSample
    agreement: Agreement

    @property
    def is_firm(self) -> bool:
        """Candidates agree on it, and no check doubts it."""
        return self.agreement.agree >= 2 and not self.candidate.doubts


class Poll:
    def __init__(self, actions: Actions) -> None:
        self.candidates: list[Candidate] = []
        self._actions = actions
        self._shown: Choice | None = None

    @property
    def declined(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.decline]

    @property
    def groups(self) -> list[list[int]]:
        ballots = [
            ballot(c.number, c.rows.digest, c.verdicts, len(c.rows.columns))
            for c in self.candidates
            if c.rows
        ]
        return [[each.candidate for each in group] for group in tally(ballots)]

    @property
    def leader(self) -> Choice | None:
        """The user's own query if there is one that runs, or else the winner of the vote."""
        own = [c for c in self.candidates if c.edited and c.rows]
        if own:
            return self.choice_of(own[-1])
        groups = self.groups
        return self.choice_of(self.candidates[groups[0][0] - 1]) if groups else None

    @property
    def runner_up(self) -> Choice | None:
        groups = self.groups
        return self.choice_of(self.candidates[groups[1][0] - 1]) if len(groups) > 1 else None

    def choice_of(self, candidate: Candidate) -> Choice:
        assert candidate.rows
        agree = next(len(group) for group in self.groups if candidate.number in group)
        return Choice(candidate, candidate.rows, Agreement(agree=agree, of=len(self.candidates)))

    def alternatives_to(self, choice: Choice) -> list[Alternative]:
        losing = [group for group in self.groups if choice.candidate.number not in group]
        leaders = [self.choice_of(self.candidates[group[0] - 1]) for group in losing]
        return [
            Alternative(
                sql=leader.candidate.sql,
                candidates=sorted(group),
                summary=plain_summary(leader.rows.as_result(), leader.rows.count),
                doubts=leader.candidate.doubts,
            )
            for group, leader in zip(losing, leaders, strict=True)
        ]

    async def show(self, choice: Choice, provisional: bool) -> QueryResult:
        candidate, before = choice.candidate, self._shown
        result = await self._actions.all_rows(candidate.sql, choice.rows)
        if provisional and before and before.candidate is candidate:
            return result
        self._shown = choice
        replaced = before if before and before.rows.digest != choice.rows.digest else None
        self._actions.run.tell(RowsFetched(candidate.sql, result))
        self._actions.run.emit(
            ResultChosen(
                candidate=candidate.number,
                sql=candidate.sql,
                rows=choice.rows,
                provisional=provisional,
                replaces=replaced.candidate.number if replaced else None,
                agreement=choice.agreement,
                groups=sorted(self.groups, key=lambda group: candidate.number not in group),
            )
        )
        return result
