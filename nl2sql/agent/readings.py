"""Where candidates disagree in a way that words can tell, offer each as a reading."""

from collections.abc import Sequence
from itertools import takewhile

from nl2sql.checks.describe import how_computed
from nl2sql.trace.answer import Alternative, Clarification

_MOST_DIFFERENCES = 2  # sentences


def readings(sql: str, others: Sequence[Alternative], dialect: str) -> Clarification | None:
    """The answer's own comes first, and then the alternatives in their order."""
    rivals = list(takewhile(lambda other: not other.doubts, others))
    told = [how_computed(each, dialect) for each in (sql, *(other.sql for other in rivals))]
    if not rivals or not all(told):
        return None
    differences = [[s for s in steps if not all(s in other for other in told)] for steps in told]
    if any(len(steps) > _MOST_DIFFERENCES for steps in differences):
        return None
    choices = [" ".join(steps) or "Without that step." for steps in differences]
    if len(set(choices)) < len(choices):
        return None
    question = "The candidates read this in different ways, and the first is shown."
    return Clarification(question=question, choices=choices)
