"""Measure what mends, doubts and the vote do to SQL recorded for Spider. No model is needed.

    NL2SQL_BENCH_DATA=FOLDER python benchmarks/checks.py [gold]

Rules were worked out on every second database of dev.jsonl, by name. The others are held out.
With `gold`, it counts the gold queries of train.jsonl whose rows a mend changes.
"""

import os
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from nl2sql.agent.replies.sql_text import find_sql
from nl2sql.catalog.catalog import Catalog, build_catalog
from nl2sql.checks.checked import Checked, check_as_written
from nl2sql.checks.execution import check_query
from nl2sql.checks.same_rows import rows_match
from nl2sql.checks.vote import BallotBox
from nl2sql.evaluation.questions import Question, read_questions, read_recorded
from nl2sql.evaluation.scoring import gold_rows, is_ordered
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.source import Connection, Source

SPIDER = Path(os.environ["NL2SQL_BENCH_DATA"]) / "spider"


@dataclass(frozen=True)
class Asked:
    """This is a question with its open database and its gold rows."""

    question: Question
    source: Source
    connection: Connection
    catalog: Catalog
    gold: QueryResult

    def check(self, sql: str) -> Checked:
        return check_query(self.connection, self.catalog, self.question.text, sql)

    def is_right(self, checked: Checked) -> bool:
        ordered = is_ordered(self.question.gold_sql or "", "sqlite")
        return checked.result is not None and rows_match(self.gold, checked.result, ordered)


@dataclass(frozen=True)
class Judged:
    """This is one recorded query, scored before and after the checks."""

    question: str
    checked: Checked
    ran_before: bool
    was_right: bool
    is_right: bool
    seconds: float  # beyond guarding and running it

    @property
    def is_doubted(self) -> bool:
        return bool(rules(self.checked, "doubt"))


def rules(checked: Checked, outcome: str) -> set[str]:
    return {verdict.rule for verdict in checked.verdicts if verdict.outcome == outcome}


def each_asked(file: str) -> Iterator[Asked]:
    questions = sorted(read_questions(SPIDER / file), key=lambda question: str(question.db))
    for name, group in groupby(questions, key=lambda question: str(question.db)):
        source = open_source([str(SPIDER / "database" / name / f"{name}.sqlite")], load_settings())
        with source.connect() as connection:
            catalog = build_catalog(connection, source.dialect)
            catalog.values.fill(connection, catalog.tables)
            for question in group:
                try:
                    gold = gold_rows(source, question.gold_sql or "")
                except QueryError:
                    continue
                yield Asked(question, source, connection, catalog, gold)


def outcome_of(asked: Asked, reply: str) -> Judged:
    sql = find_sql(reply, "sqlite") or reply
    began = time.perf_counter()
    plain = check_as_written(asked.connection, "sqlite", sql, asked.catalog)
    middle = time.perf_counter()
    checked = asked.check(sql)
    seconds = (time.perf_counter() - middle) - (middle - began)
    # Before mends, SQL counts as SQLite itself runs it, with double-quoted strings allowed.
    try:
        plain = Checked(sql, [], plain.result or gold_rows(asked.source, sql))
    except QueryError:
        plain = Checked(sql, [], None)
    ran = plain.result is not None
    was_right, is_right = asked.is_right(plain), asked.is_right(checked)
    return Judged(asked.question.text, checked, ran, was_right, is_right, seconds)


def wins_vote(outcomes: Sequence[Judged]) -> bool:
    box = BallotBox(outcomes[0].question)
    for number, checked in enumerate(outcome.checked for outcome in outcomes):
        if checked.result:
            box.cast(number, checked.sql, checked.result, checked.verdicts)
    return bool(box.groups) and outcomes[box.groups[0][0]].is_right


def share(label: str, flags: Sequence[bool]) -> None:
    print(f"  {label:34}{sum(flags) / len(flags):7.2%}  {sum(flags)} of {len(flags)}")


def report(title: str, questions: Sequence[Sequence[Judged]]) -> None:
    print(title)
    every = [outcome for outcomes in questions for outcome in outcomes]
    firsts = (next((o for o in outcomes if o.ran_before), None) for outcomes in questions)
    share("first that runs", [bool(first and first.was_right) for first in firsts])
    share("vote", [wins_vote(outcomes) for outcomes in questions])
    share("right before mends", [o.was_right for o in every])
    share("right after mends", [o.is_right for o in every])
    share("right, and made wrong", [not o.is_right for o in every if o.was_right])
    share(
        "wrong, and doubted", [o.is_doubted for o in every if o.checked.result and not o.is_right]
    )
    share("right, and doubted", [o.is_doubted for o in every if o.is_right])
    print(
        f"  median time of the checks: {statistics.median(o.seconds for o in every) * 1e3:.1f} ms"
    )


def predictions() -> None:
    files = [read_recorded(path) for path in sorted(SPIDER.glob("predictions/base-*"))]
    by_database: dict[str, list[list[Judged]]] = {}
    for asked in each_asked("dev.jsonl"):
        outcomes = [outcome_of(asked, file[str(asked.question.id)]) for file in files]
        by_database.setdefault(str(asked.question.db), []).append(outcomes)
    groups = list(by_database.values())
    for title, part in (("Worked on", groups[::2]), ("Held out", groups[1::2]), ("All", groups)):
        report(title, [outcomes for group in part for outcomes in group])
    every = [outcome for group in groups for outcomes in group for outcome in outcomes]
    for kind in ("mended", "doubt", "skipped"):
        counts = Counter((rule, o.is_right) for o in every for rule in rules(o.checked, kind))
        for rule in sorted({rule for rule, _ in counts}):
            print(f"{kind:8}{rule:22}{counts[rule, True]:4} right {counts[rule, False]:4} wrong")


def gold() -> None:
    changed, respelt = [], 0
    for asked in each_asked("train.jsonl"):
        checked = asked.check(asked.question.gold_sql or "")
        is_changed = bool(rules(checked, "mended")) and not asked.is_right(checked)
        if "literal-case" in rules(checked, "mended"):  # It filters on a value that is not stored.
            respelt += 1
            continue
        changed.append(is_changed)
        if is_changed:
            print(asked.question.id, *rules(checked, "mended"))
    share(f"changed, leaving aside {respelt}", changed)


if __name__ == "__main__":
    gold() if sys.argv[1:] == ["gold"] else predictions()
