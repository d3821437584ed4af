"""Compare two queries: their SQL, and the rows that differ."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from nl2sql.checks.same_rows import comparable_rows
from nl2sql.sources.rows.result import QueryResult, Row
from nl2sql.trace.events import (
    CheckFinished,
    CheckRequested,
    Event,
    ResultChosen,
    RevisionUndone,
    RowSample,
)
from nl2sql.trace.steps import Step

Change = tuple[Literal["same", "removed", "added"], str]

_WORD = re.compile(r"\s*(?:\w+|\S)")


@dataclass(frozen=True)
class Version:
    """A version is a query as it stood at one point of a run, with a name to show it by."""

    name: str
    sql: str
    rows: RowSample | None = None


def sql_changes(before: str, after: str) -> list[Change]:
    """Compare two queries word by word, since SQL is often one long line. Spacing is ignored."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    matcher = difflib.SequenceMatcher(
        a=[word.strip() for word in old], b=[word.strip() for word in new], autojunk=len(new) > 999
    )
    changes: list[Change] = []
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag in ("delete", "replace"):
            changes.append(("removed", "".join(old[old_start:old_end])))
        if tag != "delete":
            changes.append(("same" if tag == "equal" else "added", "".join(new[new_start:new_end])))
    return changes


def marked_change(change: Change) -> str:
    """Write removed words as [-old-] and added ones as {+new+}, like git's word diff."""
    kind, words = change
    form = {"removed": "[-{}-]", "added": "{{+{}+}}", "same": "{}"}[kind]
    return words[: len(words) - len(words.lstrip())] + form.format(words.lstrip())


def marked_changes(before: str, after: str) -> str:
    """Return the differences between two queries as one line of plain text."""
    return " ".join("".join(map(marked_change, sql_changes(before, after))).split())


def rows_only_in(first: QueryResult, second: QueryResult) -> list[Row]:
    """Return the rows of `first` that `second` lacks, counting repeats."""
    # Columns are paired by name where both have the same ones, and otherwise by position.
    by_name = sorted(first.columns) == sorted(second.columns)

    def keys(result: QueryResult) -> list[tuple[str, ...]]:
        order = list(range(len(result.columns)))
        if by_name:
            order.sort(key=lambda index: result.columns[index])
        return [tuple(row[index] for index in order) for row in comparable_rows(result)]

    unmatched = Counter(keys(second))
    missing = []
    for row, key in zip(first.rows, keys(first), strict=True):
        unmatched[key] -= 1
        if unmatched[key] < 0:
            missing.append(row)
    return missing


def last_change(steps: Sequence[Step]) -> tuple[Version, Version] | None:
    """Return the last two queries in `steps`, older first. Repairs and mends count as queries."""
    found: list[Version] = []
    for step in reversed(steps):
        if step.verdict and step.verdict.outcome == "mended" and step.verdict.sql:
            found.append(Version(f"the {step.verdict.rule} mend", step.verdict.sql))
        elif step.kind == "sql" and isinstance(step.event, CheckRequested):
            repair = f", repair {step.event.attempt}" if step.event.attempt else ""
            found.append(Version(f"candidate {step.candidate}{repair}", step.event.sql))
        if len(found) == 2:
            return found[1], found[0]
    return None


def candidates_of(events: Sequence[Event]) -> dict[int, Version]:
    """Return each candidate's latest query, leaving out any revision that was undone."""
    versions: dict[int, list[Version]] = {}
    for earlier, event in pairwise(events):
        if isinstance(earlier, CheckRequested) and isinstance(event, CheckFinished):
            version = Version(f"candidate {earlier.candidate}", event.sql, event.rows)
            versions.setdefault(earlier.candidate, []).append(version)
        elif isinstance(event, RevisionUndone):
            versions[event.candidate].pop()
    return {candidate: each[-1] for candidate, each in versions.items()}


def outcome_of(events: Sequence[Event], name: str) -> Version | None:
    """Return a run's chosen query, or else the last one that it tried."""
    for event in reversed(events):
        if isinstance(event, ResultChosen | CheckFinished):
            return Version(name, event.sql, event.rows)
    return None
