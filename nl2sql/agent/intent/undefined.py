"""Find measures such as "revenue" that nothing defines, and say what they may or did mean."""

import re
from collections.abc import Iterator
from itertools import islice

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.measures import MONEY_WORDS, totals_of
from nl2sql.catalog.words import fold, stem
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.scopes import Scopes
from nl2sql.trace.answer import Clarification

_MONEY_IN = "revenues?|turnover|income|earnings|sales"
# Each company computes these in its own way.
_MEASURE = re.compile(
    rf"\b(?:(?:gross|net) )?(?:{_MONEY_IN}|profit margins?|profits?|margins?|churn)\b", re.I
)
# In these phrases the word is a kind of person or place, a thing to count, or time.
_NOT_MONEY = re.compile(
    r"\b(?:(?:many|number of) sales|(?:time|hours|days|minutes) (?:\w+ ){0,3}spen[td]\w*"
    r"|sales (?:rep\w*|\w*(?:man|men|person|people)|staff|assistants?|managers?|agents?|clerks?"
    r"|associates?|teams?|departments?|offices?|regions?|territor\w+|channels?|tax\w*))\b",
    re.I,
)
_PAY = frozenset({"salary", "wage"})
_MOST_CHOICES = 4


def undefined_measures(question: str, catalog: Catalog, note_stems: set[str]) -> list[str]:
    """Return the measures that a question names, and that no name, comment or note does.

    The user's terms and the stored values must be taken out of the question first.
    """
    known = catalog.stems | note_stems
    named = dict.fromkeys(_MEASURE.findall(_NOT_MONEY.sub("", question)))
    return [phrase for phrase in named if stem(fold(phrase).split()[-1]) not in known]


def unstored_money(question: str, catalog: Catalog, note_stems: set[str]) -> str:
    """Return a question's word for money, such as "earned", if no name, comment or note has it."""
    said = re.search(rf"\b(?:{MONEY_WORDS})\b", _NOT_MONEY.sub("", fold(question)))
    if not said or stem(said[0]) in catalog.stems | note_stems:
        return ""
    may_be_pay = said[0].startswith(("earn", "income")) and _PAY & catalog.words
    return "" if may_be_pay else said[0]


def meaning_asked(measure: str, catalog: Catalog) -> Clarification:
    """Return the question to ask back. Only for money coming in do the columns suggest answers."""
    totals = _totals_of_money(catalog) if re.fullmatch(_MONEY_IN, measure, re.I) else ()
    return Clarification(
        question=f'Nothing in the data or the notes defines "{measure}". How is it computed?',
        choices=list(islice(totals, _MOST_CHOICES)),
        phrase=measure,
    )


def _totals_of_money(catalog: Catalog) -> Iterator[str]:
    for table in sorted(catalog.tables, key=lambda each: -(each.row_count or 0)):
        yield from (f"the {total.words}" for total in totals_of(table) if total.kind == "money")


def meaning_taken(measure: str, sql: str, catalog: Catalog) -> str | None:
    """Return what a query which ran assumes about an undefined measure, if it computes one."""
    tree = guard(sql, catalog.dialect)
    if not tree.find(exp.Sum, exp.Avg, exp.Mul, exp.Sub, exp.Div):
        return None
    scopes = Scopes(tree, catalog.table)
    for column, stored in [(each, scopes.stored(each)) for each in scopes.columns]:
        if stored:  # An alias would mean nothing outside its query.
            column.set("table", exp.to_identifier(stored.table.name))
    sums = {each.sql(catalog.dialect) for each in tree.find_all(exp.Sum)}
    is_plain = len(sums) == 1 and re.fullmatch(_MONEY_IN, measure, re.I)
    taken = f"as {sums.pop()}" if is_plain else "as the query computes it"
    return f'Nothing defines "{measure}", so it is taken {taken}.'
