"""Find measures such as "revenue" that nothing defines, and say what they may or did mean."""

import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.measures import MONEY_WORDS, totals_of
from nl2sql.catalog.money import Takings, all_takings, clear_takings
from nl2sql.catalog.words import fold, stem
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.scopes import Scopes
from nl2sql.trace.answer import Clarification
from nl2sql.trace.events import Grounded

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
_OUR_SPENDING = re.compile(r"\b(?:we|our|i|my) (?:(?:have|total|monthly|yearly) )?spen")
_PAY = frozenset({"salary", "wage"})
_MOST_CHOICES = 4


def undefined_measures(question: str, catalog: Catalog, note_stems: frozenset[str]) -> list[str]:
    """Return the measures that a question names, and that no name, comment or note does.

    The user's terms and the stored values must be taken out of the question first.
    """
    known = catalog.stems | note_stems
    named = dict.fromkeys(_MEASURE.findall(_NOT_MONEY.sub("", question)))
    return [phrase for phrase in named if stem(fold(phrase).split()[-1]) not in known]


def unstored_money(question: str, catalog: Catalog, note_stems: frozenset[str]) -> str:
    """Return a question's word for money, such as "earned", if no name, comment or note has it."""
    said = re.search(rf"\b(?:{MONEY_WORDS})\b", _NOT_MONEY.sub("", fold(question)))
    if not said or stem(said[0]) in catalog.stems | note_stems:
        return ""
    may_be_pay = said[0].startswith(("earn", "income")) and _PAY & catalog.words
    return "" if may_be_pay else said[0]


def is_money_in(phrase: str, question: str) -> bool:
    """Return whether a question's word is for money coming in, which what "we spent" is not."""
    is_ours = fold(phrase).startswith("spen") and _OUR_SPENDING.search(fold(question))
    return bool(re.fullmatch(MONEY_WORDS, fold(phrase))) and not is_ours


def names_a_total(phrase: str) -> bool:
    """Return whether a phrase is a measure that adds up over rows, as a margin does not."""
    return bool(re.fullmatch(f"(?:(?:gross|net) )?(?:{MONEY_WORDS}|profits?)", fold(phrase)))


def term_for(phrase: str) -> str:
    """Return the name under which a proposal is kept. A verb such as "earned" would be no name."""
    return phrase.lower() if _MEASURE.fullmatch(phrase) else "revenue"


def proposal_for(phrase: str, catalog: Catalog) -> str | None:
    """Return the SQL of a measure that nobody defined, if the columns suggest just one."""
    takings = clear_takings(catalog)
    if takings is None:
        return None
    # Sales are net of a discount, but a net profit needs overheads, which no line of a sale has.
    can_be_net = takings.net != takings.gross and re.search("revenue|sales|turnover", fold(phrase))
    if fold(phrase).startswith("net ") and not can_be_net:
        return None
    return _formula(phrase, takings)


def _formula(phrase: str, takings: Takings) -> str | None:
    words = fold(phrase).split()
    first, last = words[0], words[-1]
    if re.fullmatch(MONEY_WORDS, last):
        return f"sum({takings.gross if first == 'gross' else takings.net})"
    if takings.cost is None or last == "churn":
        return None
    profit = f"sum({takings.net} - {takings.cost})"
    is_margin = last.startswith("margin")
    return f"100.0 * {profit} / nullif(sum({takings.net}), 0)" if is_margin else profit


def meaning_asked(measure: str, catalog: Catalog) -> Clarification:
    """Return the question to ask back. Its choices are what the columns suggest."""
    choices = [_in_words(sql) for t in all_takings(catalog) if (sql := _formula(measure, t))]
    if re.fullmatch(_MONEY_IN, measure, re.I):
        choices += _totals_of_money(catalog)
    return Clarification(
        question=f'Nothing in the data or the notes defines "{measure}". How is it computed?',
        choices=list(dict.fromkeys(choices))[:_MOST_CHOICES],
        phrase=measure,
    )


def _in_words(sql: str) -> str:
    return f"the total of {sql[4:-1]}" if sql.startswith("sum(") else sql


def _totals_of_money(catalog: Catalog) -> Iterator[str]:
    for table in sorted(catalog.tables, key=lambda each: -(each.row_count or 0)):
        yield from (f"the {m.words}" for m in totals_of(table, catalog) if m.kind == "money")


def meanings_taken(grounded: Grounded, sql: str, catalog: Catalog) -> list[str]:
    """Return what a query which ran assumes about each undefined measure that it computes.

    A model may ignore a proposal, so one is stated only if the query reads all of its columns.
    """
    measures = dict.fromkeys([*grounded.undefined_measures, *grounded.proposed])
    if not measures:
        return []
    tree = guard(sql, catalog.dialect)
    if not tree.find(exp.Sum, exp.Avg, exp.Mul, exp.Sub, exp.Div):
        return []
    scopes, read = Scopes(tree, catalog.table), set()
    for column, stored in [(each, scopes.stored(each)) for each in scopes.columns]:
        if stored:  # An alias would mean nothing outside its query.
            column.set("table", exp.to_identifier(stored.table.name))
            read.add((stored.table.name, stored.column.name))
    sums = {each.sql(catalog.dialect) for each in tree.find_all(exp.Sum)}

    def taken(measure: str) -> str:
        if proposal := grounded.proposed.get(measure):
            needed = sqlglot.parse_one(proposal, read=catalog.dialect).find_all(exp.Column)
            if all((column.table, column.name) in read for column in needed):
                return proposal
        is_plain = len(sums) == 1 and re.fullmatch(MONEY_WORDS, measure, re.I)
        return next(iter(sums)) if is_plain else "the query computes it"

    return [f'Nothing defines "{each}", so it is taken as {taken(each)}.' for each in measures]
