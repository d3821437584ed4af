"""Doubt a bound on single rows where the question puts it on their average or total.

Question: Which flags have an average tonnage above 200?
SQL:      SELECT flag, avg(tonnage) FROM ships WHERE tonnage > 200 GROUP BY flag
Doubt:    The question bounds the average, but tonnage > 200 drops single rows before it is taken;
          HAVING would test each group.
"""

from sqlglot import exp

from nl2sql.catalog.words import name_words
from nl2sql.checks.analysis.conditions import RANGES, filters_on
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import select_of

_BOUND = r"(?:(?:is|are|was|were|of) )?(?:\w+ than|above|below|over|under|at (?:least|most))"


def where_for_having(subject: Subject, result: QueryResult) -> Verdict | None:
    for aggregate in subject.tree.find_all(exp.Avg, exp.Sum):
        select, stored = select_of(aggregate), subject.scopes.stored(aggregate.this)
        if not stored or not select or not select.args.get("group") or select.args.get("having"):
            continue
        word = "average" if isinstance(aggregate, exp.Avg) else "total"
        words = name_words(stored.column.name)
        name = " ".join(rf"{each}\w*" for each in words)
        # "Total over 100" may well be about a column that is itself a total.
        if word in words or not subject.request.wording.says(f"{word} {name} {_BOUND}"):
            continue
        for test in filters_on(stored, aggregate, subject.scopes):
            if isinstance(test, RANGES):
                message = (
                    f"The question bounds the {word}, but {subject.shown(test)} drops single rows "
                    "before it is taken; HAVING would test each group."
                )
                return subject.doubt("where-for-having", message, test)
    return None
