"""Doubt a count of the things that a question names, where a join repeats some of them.

Question: How many ships took any cargo?
SQL:      SELECT count(*) FROM ships s JOIN voyages v ON v.ship_id = s.ship_id
Doubt:    count(*) counts each row of ships once for every row of voyages that it is joined to.
"""

from sqlglot import exp

from nl2sql.catalog.words import name_words
from nl2sql.checks.analysis.grouping import aggregates, repeating_relation
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def inflated_count(subject: Subject, result: QueryResult) -> Verdict | None:
    select = subject.tree
    if not isinstance(select, exp.Select) or select.args.get("group"):
        return None
    calls = aggregates(select)
    if len(calls) != 1 or not isinstance(calls[0], exp.Count) or calls[0].find(exp.Distinct):
        return None
    tables = [each for each in subject.scopes.relations(select) if each.table]
    # "How many ship voyages" counts the voyages.
    others = "|".join(word for each in tables for word in name_words(each.node.name))
    for counted in tables:
        name = " ".join(name_words(counted.node.name))
        asked = rf"(?:how many|number of)(?: \w+)? {name}(?:e?s)?(?! (?:{others}))"
        if subject.request.wording.says(asked) and (
            many := repeating_relation(subject, counted, set())
        ):
            message = (
                f"{subject.shown(calls[0])} counts each row of {counted.node.name} once for every "
                f"row of {many.node.name} that it is joined to."
            )
            return subject.doubt("inflated-count", message, calls[0])
    return None
