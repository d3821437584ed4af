"""Measure what mends, doubts and the vote do to recorded SQL. No model is needed.

    NL2SQL_BENCH_DATA=FOLDER python benchmarks/checks.py [SET]...

The sets are spider, synonyms, bird and bird-gold, which are run by default, and spider-gold. Each
figure is given for the databases that rules were worked out on, for those held out, and for all.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from recorded import Asked, each_asked

from nl2sql.checks.checked import Checked, check_as_written
from nl2sql.checks.same_rows import rows_match
from nl2sql.checks.vote import BallotBox
from nl2sql.evaluation.scoring import gold_rows
from nl2sql.sources.query_error import QueryError


@dataclass(frozen=True)
class Judged:
    """This is one recorded query, scored before and after the checks."""

    checked: Checked
    ran_before: bool
    was_right: bool
    is_right: bool
    seconds: float  # beyond guarding and running it

    def rules(self, outcome: str) -> set[str]:
        return {verdict.rule for verdict in self.checked.verdicts if verdict.outcome == outcome}

    def has(self, outcome: str, rule: str) -> bool:
        return rule in self.rules(outcome)

    @property
    def is_clean(self) -> bool:
        return bool(self.checked.result) and not self.rules("doubt")


@dataclass(frozen=True)
class Contest:
    """A contest is one question, with every query that was recorded for it."""

    question: str
    is_held_out: bool
    queries: list[Judged]

    @property
    def is_won(self) -> bool:
        box = BallotBox(self.question)
        for number, checked in enumerate(each.checked for each in self.queries):
            if checked.result:
                box.cast(number, checked.sql, checked.result, checked.verdicts)
        return bool(box.groups) and self.queries[box.groups[0][0]].is_right

    def confirmed(self, fits: bool) -> Iterable[bool]:
        """Yield whether a query is right, for each pair with no doubt that agrees by its rows."""
        for first, second in combinations((q for q in self.queries if q.is_clean), 2):
            one, other = first.checked.result, second.checked.result
            is_of_kind = (first.checked.misfit == "") == fits
            if is_of_kind and one and other and rows_match(one, other, False, True):
                yield first.is_right


def judged(asked: Asked, sql: str) -> Judged:
    began = time.perf_counter()
    result = check_as_written(asked.connection, "sqlite", sql, asked.catalog).result
    middle = time.perf_counter()
    checked = asked.check(sql)
    seconds = (time.perf_counter() - middle) - (middle - began)
    # Before mends, SQL counts as SQLite itself runs it, with double-quoted strings allowed.
    try:
        result = result or gold_rows(asked.source, sql)
    except QueryError:
        result = None
    was_right, is_right = asked.is_right(result), asked.is_right(checked.result)
    return Judged(checked, result is not None, was_right, is_right, seconds)


def contest_of(asked: Asked) -> Contest:
    by_sql = {sql: judged(asked, sql) for sql in set(asked.queries)}
    return Contest(asked.question.text, asked.is_held_out, [by_sql[sql] for sql in asked.queries])


def report(name: str, contests: Sequence[Contest]) -> None:
    halves = [[c for c in contests if c.is_held_out == held] for held in (False, True)]

    def share(label: str, flags_of: Callable[[Contest], Iterable[object]]) -> None:
        cells = []
        for part in (*halves, contests):
            flags = [bool(flag) for contest in part for flag in flags_of(contest)]
            cells.append(f"{sum(flags) / len(flags):6.1%} of {len(flags):<6}" if flags else "")
        if cells[-1]:
            print(f"  {label:44}{''.join(cell.ljust(17) for cell in cells)}")

    def among(
        label: str, test: Callable[[Judged], object], flag: Callable[[Judged], object]
    ) -> None:
        share(label, lambda contest: map(flag, filter(test, contest.queries)))

    print(f"{name:46}{'worked on':17}{'held out':17}all")
    share(
        "right: first that runs",
        lambda c: [q.was_right for q in c.queries if q.ran_before][:1] or [0],
    )
    share("right: vote", lambda contest: [contest.is_won])
    among("right before mends", bool, lambda q: q.was_right)
    among("right after mends", bool, lambda q: q.is_right)
    among(
        "right queries that a mend made wrong",
        lambda q: q.was_right,
        lambda q: q.rules("mended") and not q.is_right,
    )
    among(
        "wrong queries with a doubt",
        lambda q: q.checked.result and not q.is_right,
        lambda q: not q.is_clean,
    )
    among("right queries with a doubt", lambda q: q.is_right, lambda q: not q.is_clean)
    among("right: with a doubt", lambda q: q.rules("doubt"), lambda q: q.is_right)
    among(
        "right: no doubt, and no fit",
        lambda q: q.is_clean and q.checked.misfit,
        lambda q: q.is_right,
    )
    among(
        "right: no doubt, and a fit",
        lambda q: q.is_clean and not q.checked.misfit,
        lambda q: q.is_right,
    )
    share("right: two agree, and no fit", lambda contest: contest.confirmed(fits=False))
    share("right: two agree, and a fit", lambda contest: contest.confirmed(fits=True))
    every = [query for contest in contests for query in contest.queries]
    for outcome in ("doubt", "mended", "skipped"):
        for rule in sorted(set().union(*(query.rules(outcome) for query in every))):
            label = f"wrong after {outcome} {rule}"
            among(label, partial(Judged.has, outcome=outcome, rule=rule), lambda q: not q.is_right)
    print(
        f"  median time of the checks: {statistics.median(q.seconds for q in every) * 1e3:.1f} ms"
    )


if __name__ == "__main__":
    for each in sys.argv[1:] or ["spider", "synonyms", "bird", "bird-gold"]:
        report(each, [contest_of(asked) for asked in each_asked(each)])
