"""Find vague words, such as "best" with nothing to measure it by, and what to ask about them."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from nl2sql.agent.intent.own_measures import OwnMeasure
from nl2sql.agent.intent.vocabulary import MEASURES, NEUTRAL, named_tables
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import terms_in
from nl2sql.catalog.measures import (
    MeasureKind,
    figures_of,
    measures_of,
    prices_of,
    spoken_name,
    totals_of,
)
from nl2sql.catalog.words import fold, name_words, singular, stem
from nl2sql.checks.analysis.wording import EXTREMES
from nl2sql.sources.schema import Table
from nl2sql.trace.answer import Clarification

_MOST_CHOICES = 4
_MOST_OWN_CHOICES = 9  # A choice is picked by one digit.
_BY_WORTH: Sequence[MeasureKind] = ("money", "count", "rating", "own", "amount")
_BY_USE: Sequence[MeasureKind] = ("count", "amount", "money", "rating", "own")
_SIZES = {"size", "area", "population", "capacity", "length", "height", "weight"}
_HIGH_WORTH = (
    "best|top|good|great|leading|strong|strongest|important|valuable|key|major|main|productive"
    "|better|big|biggest|large|largest|significant|(?<=st )successful|(?<=ing )well|(?<=do )well"
)
_HIGH_USE = "popular|(?<=st )active|loyal|busy|busiest|frequent|favou?rite|trending|engaged"
_LOW = (
    "worst|bottom|bad|badly|poor|poorly|weak|weakest|underperforming|struggling|unpopular"
    "|quiet|quietest|small|smallest"
)
_RANKING = re.compile(
    rf"\b(?:(most|least) )?(?:({_HIGH_WORTH})|({_HIGH_USE})|({_LOW}))(?:[ -]performing)?\b", re.I
)
_RECENT = re.compile(r"(?<!most )\b(?:recent(?:ly)?|lately|new(?= [a-z]))\b", re.I)
_PRICED = re.compile(
    r"(?<!most )(?<!least )\b(?:(cheap|affordable|inexpensive)|expensive|costly)\b", re.I
)
_SAYS_HOW = re.compile(
    rf"\b(?:by|based on|according to|in terms of|than|{EXTREMES}|average|total|number of)\b"
)
_SAYS_WHEN = re.compile(
    r"\b(?:\d+|since|after|last|this|past|(?:week|month|quarter|year)(?:ly)?)\b"
)

_Asker = Callable[[re.Match[str], Catalog], Clarification | None]


def clarifications_for(
    question: str, catalog: Catalog, settled: Sequence[str], own: Sequence[OwnMeasure] = ()
) -> Iterator[Clarification]:
    """Yield a question to ask back for each kind of vague word, the likeliest choice first.

    `settled` holds the phrases that have a meaning already, such as terms and stored values.
    A question with only one choice is yielded where that is one of the user's `own` measures.
    """
    plain = question
    for phrase in settled:
        plain = plain.replace(phrase, "_" * len(phrase))
    askers: dict[re.Pattern[str], _Asker] = {
        _RANKING: partial(_ask_measure, own=own),
        _RECENT: _ask_period,
        _PRICED: _ask_price,
    }
    if terms_in(question, (each.definition.term for each in own)):  # It says what to rank by.
        del askers[_RANKING]
    for pattern, ask in askers.items():
        found = pattern.search(plain)
        is_a_name = found and singular(fold(found[0]).split()[-1]) in catalog.words
        if found and not is_a_name and (asked := ask(found, catalog)):
            yield asked
    words = fold(question).split()
    is_empty = all(
        stem(w) in NEUTRAL - MEASURES and singular(w) not in catalog.words for w in words
    )
    if is_empty and not settled and not _RANKING.search(plain):
        tables = _most_linked_tables(catalog)
        totals = [f"the {each.words}" for table in tables for each in totals_of(table, catalog)]
        choices = [f"the {each.name}" for each in own[:2]] or totals[:1]
        choices += [f"the number of {spoken_name(table)}" for table in tables]
        yield Clarification(question="What would you like to see?", choices=choices[:_MOST_CHOICES])


def _ask_measure(
    found: re.Match[str], catalog: Catalog, own: Sequence[OwnMeasure]
) -> Clarification | None:
    """Ask how a word like "best" is measured, or first of which table it is said."""
    rest = fold(f"{found.string[: found.start()]} {found.string[found.end() :]}")
    figures = {stem(w) for t in catalog.tables for c in figures_of(t) for w in name_words(c.name)}
    nouns = {stem(word) for table in catalog.tables for word in name_words(table.name)}
    is_qualified = re.match(r"[ -]\w+(?:ed|ing)\b", found.string[found.end() :])  # "best rated"
    names_a_figure = {*map(stem, rest.split())} & (figures - nouns | MEASURES)
    if _SAYS_HOW.search(rest) or names_a_figure or is_qualified:
        return None
    phrase, table = _subject(found, catalog)
    if table is None:
        if any(stem(word) not in NEUTRAL for word in rest.split()):
            return None
        choices = [f"among the {spoken_name(each)}" for each in _most_linked_tables(catalog)]
        asked = Clarification(
            question=f'"{phrase}" of what?', choices=choices, phrase=phrase, is_partial=True
        )
        return asked if choices[1:] else None
    is_size = re.search("big|large|small", found[0], re.I)
    if is_size and any(_SIZES & {*name_words(column.name)} for column in table.columns):
        return None
    order = _BY_USE if found[3] else _BY_WORTH
    own = [each for each in own if each.can_rank(table, catalog)]
    own.sort(key=lambda each: order.index(each.kind))
    measures = [
        guess
        for guess in measures_of(table, catalog)
        if not any(each.supersedes(guess, catalog) for each in own)
    ]
    if not own and len(measures) < 2:
        return None
    # One of each kind comes before a second of any.
    place_in_kind = {m: [o for o in measures if o.kind == m.kind].index(m) for m in measures}
    measures.sort(key=lambda each: (place_in_kind[each], order.index(each.kind)))
    names = [each.name for each in own[:_MOST_OWN_CHOICES]]
    names += [each.words for each in measures[: max(_MOST_CHOICES - len(names), 0)]]
    end = "lowest" if bool(found[4]) != ((found[1] or "").lower() == "least") else "highest"
    return Clarification(
        question=f'How should "{phrase}" be measured?',
        choices=[f"by the {end} {name}" for name in names],
        phrase=phrase,
    )


def _ask_period(found: re.Match[str], catalog: Catalog) -> Clarification | None:
    """Ask how far back a word like "recent" goes."""
    phrase, table = _subject(found, catalog)
    columns = table.columns if table else ()
    dates = [c for c in columns if c.is_date and not {"birth", "dob"} & {*name_words(c.name)}]
    is_stray = found[0].lower() == "new" and phrase == found[0]
    if not table or not dates or is_stray or _SAYS_WHEN.search(fold(found.string)):
        return None
    when = f"{table.name}.{dates[0].name}"
    spans = [f"with {when} in the last {span}" for span in ("30 days", "12 months")]
    return Clarification(
        question=f'How far back does "{phrase}" go?',
        choices=[f"the latest 10 by {when}", *spans],
        phrase=phrase,
    )


def _ask_price(found: re.Match[str], catalog: Catalog) -> Clarification | None:
    """Ask what counts as "cheap" or "expensive"."""
    phrase, table = _subject(found, catalog)
    prices = prices_of(table) if table else []
    if not table or not prices or re.search(r"\d|\b(?:how|than|more|less)\b", fold(found.string)):
        return None
    price = f"{table.name}.{prices[0].name}"
    side, end = ("below", "lowest") if found[1] else ("above", "highest")
    return Clarification(
        question=f'What counts as "{phrase}"?',
        choices=[f"with {price} {side} its average", f"the 10 with the {end} {price}"],
        phrase=phrase,
    )


def _subject(found: re.Match[str], catalog: Catalog) -> tuple[str, Table | None]:
    """Return the vague word, with any table's name after it, and the table it is said of."""
    after = found.string[found.end() :]
    for place, table in named_tables(after, catalog)[:1]:
        name = re.match(rf"(?:\W+[^\W_]+){{{place.stop}}}", after)
        if name and place.start <= 1:
            return found[0] + name[0], table
    named = named_tables(found.string, catalog)
    return found[0], named[0][1] if named else None


def _most_linked_tables(catalog: Catalog) -> list[Table]:
    return sorted(catalog.tables, key=lambda t: -len(catalog.keys.links(t)))[:_MOST_CHOICES]
