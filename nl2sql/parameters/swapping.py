"""Answer a question with the saved SQL of one that differs from it only in its values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import SavedExample, question_key
from nl2sql.catalog.knowledge.staleness import why_stale
from nl2sql.catalog.periods import periods_in
from nl2sql.checks.describe import listed
from nl2sql.parameters.changing import Value, Written, unit_of, value_from, with_values
from nl2sql.parameters.finding import Parameter, parameters_in
from nl2sql.parameters.literals import CannotChange, Query
from nl2sql.parameters.periods import YEAR
from nl2sql.parameters.values import NUMBER, stored_at, stored_spelling, text_places
from nl2sql.sources.source import Connection

_MOST_TRIED = 8  # saved questions, since each costs the parsing of its SQL
_PERIOD = rf"(?:[a-z]+ quarter (?:of )?|[a-z]+\d? )?{YEAR}(?:[- ]?q\d|-\d\d)?"


@dataclass(frozen=True)
class SavedQuery:
    """This is a saved query as it is to run."""

    sql: str
    swaps: str = ""  # a sentence that says which values differ from those that were saved


def swapped(
    question: str, examples: Iterable[SavedExample], catalog: Catalog, connection: Connection
) -> SavedQuery | None:
    """Return the saved SQL with this question's values, if that leaves no room for doubt.

    Each value that differs must stand once in the question and in one place of the SQL. Where two
    saved questions fit equally well and their SQL differs, neither is taken.
    The `examples` are those that `swappable` returns.
    """
    found: dict[int, list[SavedQuery]] = {}
    for example in examples:
        if made := _swap(question_key(question), example, catalog, connection):
            found.setdefault(made[0], []).append(made[1])
    best = found[min(found)] if found else []
    return best[0] if len({swap.sql for swap in best}) == 1 else None


def swappable(question: str, examples: Iterable[SavedExample]) -> list[SavedExample]:
    """Return the saved questions whose words are all either asked or in their own SQL."""
    asked = _words(question)
    near = []
    for example in examples:
        own = _words(example.question)
        if example.stands_alone and (own & asked):
            sql, others = example.sql.casefold(), own - asked
            # A month's name or a number in words is in the SQL as digits.
            if sum(word not in sql for word in others) <= 2:
                near.append((len(own ^ asked), example))
    return [example for _, example in sorted(near, key=lambda pair: pair[0])[:_MOST_TRIED]]


@lru_cache(maxsize=20_000)  # Each question is compared with every saved one.
def _words(question: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", question.casefold()))


def _swap(
    asked: str, example: SavedExample, catalog: Catalog, connection: Connection
) -> tuple[int, SavedQuery] | None:
    """Return how many values were swapped, and the swap, if the example answers what is asked."""
    today, saved = date.today(), " ".join(example.question.split())
    if periods_in(saved, today):
        return None
    every = parameters_in(saved, example.sql, catalog, today)
    free = [each for each in every if each.is_in_one_place and len(each.spans) == 1]
    free.sort(key=lambda each: each.spans[0])
    match = re.fullmatch(_pattern(saved, free), asked)
    if not free or not match or why_stale(example, catalog, connection):
        return None
    names = {id(each): f"{each.name}_{number}" for number, each in enumerate(every)}
    values: dict[str, Value] = {}
    changes = []
    try:
        for each, typed in zip(free, match.groups(), strict=True):
            if typed != saved[slice(*each.spans[0])].casefold():
                value = _value(each, typed, Query(example.sql, catalog), connection)
                values[names[id(each)]] = value
                changes.append(f"{value} in place of {each.value}")
        olds = {names[id(each)]: each.value for each in every}
        changed = with_values(Written(saved, example.sql, olds, today), values, catalog, today)
    except CannotChange:
        return None
    said = f'This is your saved query for "{saved}", with {listed(changes)}.'
    return (len(changes), SavedQuery(changed.sql, said)) if changes else None


def _pattern(question: str, free: list[Parameter]) -> str:
    """Return a pattern for the question's key, with a group in the place of each parameter."""
    pieces, position = [], 0
    for each in free:
        start, end = each.spans[0]
        group = _PERIOD if unit_of(each.name) else ".+?" if isinstance(each.value, str) else NUMBER
        pieces += [re.escape(question[position:start].casefold()), f"({group})"]
        position = end
    return "".join([*pieces, re.escape(question[position:].casefold().rstrip("?.! "))])


def _value(parameter: Parameter, typed: str, query: Query, connection: Connection) -> Value:
    """Return what was typed as the parameter's value. A text must be stored in the same column."""
    value = value_from(parameter.name, typed, parameter.value, date.today())
    if unit_of(parameter.name) or not isinstance(parameter.value, str):
        return value
    [node] = text_places(query, parameter.value)
    stored = stored_at(node, query)
    if stored is None or (spelling := stored_spelling(connection, stored, typed)) is None:
        raise CannotChange(f"'{typed}' is not stored where '{parameter.value}' is.")
    return spelling
