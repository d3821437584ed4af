"""Sort a question's words into those that name a table and those that fit any data."""

import re
from collections.abc import Iterable

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import (
    COMMON_WORDS,
    OPERATION_WORDS,
    fold,
    is_english,
    name_words,
    singular,
    stem,
)
from nl2sql.sources.schema import Table


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


# A company's data can often give these, whatever its columns are called.
MEASURES = _stems(
    """revenue sales sold sell earn earning income turnover profit margin spend spent bought buy
    purchase paid pay cost price expensive cheap cheapest value worth volume unit growth"""
)
# These ask for data of any kind, and so say nothing of a question's topic.
NEUTRAL = (
    MEASURES
    | _stems(" ".join(COMMON_WORDS | OPERATION_WORDS))
    | _stems(
        """able above according across again against ago along alphabetical alphabetically already
        always among another anything anyone appear around ascending associated available based
        being belong below beside best better big bigger biggest bottom break breakdown broken
        calculate call came combined come compare compute contain correspond could currently daily
        data database date day decreasing descending detail display doing done down during earlier
        earliest either else end entry equal ever everything exactly exceed except exclude exist far
        few fewer fewest following former frequent full item period substring
        go going good got greater greatest
        group high higher id include increasing info information instead into involved just keep
        kind large larger largest late later latest letter level like located long longer longest
        look low lower made make may mean meant median middle might monthly must near need neither
        never new newest next nor now occur off often old older oldest once order out overall
        overview own part past people percent person place popular possible previous proportion
        provide put quarter range rate ratio recent record related respective result reverse row s
        same second see several short shorter shortest should since single size small smaller
        smallest someone something sort specific split start still such summary t table take taken
        then thing third through time today together took trend twice type unique until up use used
        using very want way week weekly well were whether while whom will within word worse worst
        would year yearly yesterday yet young younger youngest your zero two three four five six
        seven eight nine ten eleven twelve twenty hundred thousand million january february march
        april june july august september october november december monday tuesday wednesday
        thursday friday saturday sunday"""
    )
)
_OF_NOW = re.compile(
    r"\b(?:today|now|yesterday|tomorrow|current(?:ly)?|recent(?:ly)?|lately|ago|since"
    r"|so far|to date|ytd|overdue|upcoming|expired?|ages?|old|tenure"
    r"|(?:this|last|next|past|previous|coming) (?:\w+ )?(?:\w*day|week|month|quarter|year)s?"
    r"|(?:january|february|march|april|may|june|july|august|september|october|november"
    r"|december)(?! \d{4}))\b"
)


def speaks_of_now(question: str, meanings: Iterable[str]) -> bool:
    """Return whether a question, or a term that it uses, may need today's date."""
    said = fold(" ".join([question, *meanings]))
    return not is_english(question) or bool(_OF_NOW.search(said))


def named_tables(question: str, catalog: Catalog) -> list[tuple[range, Table]]:
    """Return the tables that a question names, in its order, each after its words' positions."""
    words = tuple(map(singular, fold(question).split()))
    found: dict[int, tuple[range, Table]] = {}
    for table in catalog.tables:
        own = name_words(table.name)
        if not own or own[0] not in words:
            continue
        for first in range(len(words)):
            is_longer = first not in found or len(found[first][0]) < len(own)
            if words[first : first + len(own)] == own and is_longer:
                found[first] = range(first, first + len(own)), table
    return [found[first] for first in sorted(found)]
