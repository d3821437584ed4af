"""Tell what the user's own measures are good for: ranking a table, or standing for "earned"."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.measures import MONEY_WORDS, Measure, MeasureKind
from nl2sql.catalog.money import parents_of
from nl2sql.catalog.words import fold, name_words
from nl2sql.semantics.definitions import Definition, bind_definitions
from nl2sql.sources.schema import Table

_OF_MONEY = frozenset({"price", "amount", "total", "subtotal", "revenue", "sale", "fee", "payment"})
# With one of these words, a measure is money of another kind than what comes in.
_OF_OTHER_MONEY = frozenset(
    """cost cog profit margin tax vat discount refund return expense freight shipping commission
    stock inventory budget salary loss lost""".split()  # noqa: SIM905
)


class OwnMeasure(NamedTuple):
    """This is a measure that the user defined, with what kind of figure it is."""

    definition: Definition
    kind: MeasureKind  # "money" only for money coming in

    @property
    def name(self) -> str:
        return self.definition.term.term

    def can_rank(self, table: Table, catalog: Catalog) -> bool:
        """Return whether the rows that it reads each belong to one row of a table."""
        reached = [found for name in self.definition.tables if (found := catalog.table(name))]
        for each in reached:  # The list grows as the keys are followed.
            reached += [parent for parent in parents_of(each, catalog) if parent not in reached]
        return table in reached or not reached

    def supersedes(self, guess: Measure, catalog: Catalog) -> bool:
        """Return whether it is the user's own version of a measure that the columns suggest."""
        expression = self.definition.expression
        if guess.kind != self.kind or guess.kind == "own":
            return False
        if guess.kind == "money":
            return True
        if guess.kind == "count":
            counted = [c.name for c in expression.find_all(exp.Column)]
            keys = {column.name for column in guess.table.columns if column.primary_key}
            return self.definition.tables == [guess.table.full_name] and keys >= {*counted}
        guessed = bind_definitions([Term(term="guess", meaning=guess.words)], catalog).bound
        return any(each.expression == expression for each in guessed)


def own_measures(definitions: Iterable[Definition]) -> list[OwnMeasure]:
    """Return the measures among the definitions. "Best products" is a ranking, and none of them."""
    measures = (each for each in definitions if each.kind == "measure" and not each.ranks)
    return [OwnMeasure(each, _kind_of(each)) for each in measures]


def money_measures(measures: Sequence[OwnMeasure]) -> list[OwnMeasure]:
    """Return the measures that a word such as "earned" may mean. Being named so decides."""
    money = [each for each in measures if each.kind == "money"]
    exact = [each for each in money if re.fullmatch(MONEY_WORDS, fold(each.name))]
    found = exact or [each for each in money if _is_named_for_money(each.name)] or money
    return list({each.definition.expression: each for each in found[::-1]}.values())[::-1]


def _is_named_for_money(name: str) -> bool:
    return bool(re.fullmatch(rf"(?:\w+ )*(?:{MONEY_WORDS})", fold(name)))


def _kind_of(definition: Definition) -> MeasureKind:
    expression, name = definition.expression, definition.term.term
    totals = list(expression.find_all(exp.AggFunc))
    if all(isinstance(total, exp.Count) for total in totals):
        return "count" if len(totals) == 1 else "own"
    is_ratio = any(each.right.find(exp.AggFunc) for each in expression.find_all(exp.Div))
    if is_ratio or not all(isinstance(total, exp.Sum) for total in totals):
        return "rating" if isinstance(expression, exp.Avg) else "own"
    if _OF_OTHER_MONEY & {*name_words(name)}:
        return "own"
    read = {word for column in expression.find_all(exp.Column) for word in name_words(column.name)}
    is_money = read & _OF_MONEY and not read & (_OF_OTHER_MONEY - {"discount"})
    return "money" if is_money or _is_named_for_money(name) else "amount"
