"""Read the numbers, months and superlatives in a model's summary, and tidy it."""

import re
from collections.abc import Iterator
from decimal import Decimal

from nl2sql.printable import counted
from nl2sql.sources.rows.result import QueryResult, as_text

NUMBER = re.compile(
    r"\d{1,3}(?:([,.\u00a0\u202f ])\d{3})(?:\1\d{3})*(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)?"
)
_PERCENT = re.compile(r" ?(?:%|per ?cent|pro[zc]ent)")
# These are in English, German, French, Spanish and Polish, folded.
MONTH_NAMES = (
    "jan(?:uary?|vier)?|enero|stycz(?:en|niu)",
    "feb(?:ruary?|rero)?|fevrier|lutym?",
    "mar(?:ch|z|s|zo|zec|cu)?",
    "apr(?:il)?|avril|abril|kwie(?:cien|tniu)",
    "ma(?:y|i|yo|ju?)",
    "jun[ei]?|juin|junio|czerw(?:iec|cu)",
    "jul[yi]?|juillet|julio|lip(?:iec|cu)",
    "aug(?:ust)?|aout|agosto|sierp(?:ien|niu)",
    "sept?(?:ember|embre|iembre)?|wrzes(?:ien|niu)",
    "o[ck]t(?:ober|obre|ubre)?|pazdzierniku?",
    "nov(?:ember|embre|iembre)?|listopad(?:zie)?",
    "de[cz](?:ember|embre)?|diciembre|grud(?:zien|niu)",
)
HIGH = re.compile(
    r"\b(?:highest|(?<!at )most(?! recent)|largest|greatest|biggest|maximum|peak\w*|hochste\w*"
    r"|meiste\w*|grosste\w*|plus (?:eleve|haut|grand)\w*|mayor|mas alt\w+|najw(?:yz|ie)\w+)\b"
)
LOW = re.compile(
    r"\b(?:lowest|(?<!at )least|fewest|smallest|minimum|niedrigste\w*|wenigste\w*|geringste\w*"
    r"|kleinste\w*|plus (?:bas|faible|petit)\w*|menor|mas baj\w+|naj(?:niz|mniej)\w*)\b"
)
BEST = re.compile(r"\b(?:best\w*|top|le[ad]+(?:s|ing|er)?|strongest|meilleur\w*|mejor|najlep\w+)\b")
WORST = re.compile(r"\b(?:worst|weakest|schlechteste\w*|schwachste\w*|pire|peor|najgor\w+)\b")
NOT_FIRST = re.compile(r"\b(?:second|third|next|not|top \d+|zweit\w*|deuxieme|segund\w+|drug\w+)\b")


def month_named(word: str) -> int | None:
    """Return the number of the month that a folded word names, if it names one."""
    return next((n for n, name in enumerate(MONTH_NAMES, 1) if re.fullmatch(name, word)), None)


def readings(found: re.Match[str]) -> Iterator[tuple[Decimal, Decimal]]:
    """Yield each number that some digits may be, with how far rounding may have moved it."""
    written = re.sub(r"\s", "", found[0])
    for thousands, point in (",.", ".,"):
        if re.fullmatch(rf"(?:\d+|\d{{1,3}}(?:[{thousands}]\d{{3}})+)(?:[{point}]\d+)?", written):
            whole, _, fraction = written.replace(thousands, "").partition(point)
            number, slack = Decimal(f"{whole}.{fraction}0"), Decimal(5).scaleb(-len(fraction) - 1)
            yield number, slack
            if _PERCENT.match(found.string, found.end()):
                yield number / 100, slack / 100


def states(found: re.Match[str], number: Decimal) -> bool:
    """Tell whether some digits may be a number, as it is or rounded."""
    return any(abs(number - claimed) <= slack for claimed, slack in readings(found))


def tidied(summary: str, question: str, result: QueryResult) -> str:
    """Drop the currency signs that a model guessed, and undouble apostrophes copied from SQL."""
    known = "".join([question, *result.columns, *map(as_text, result.rows)])
    summary = summary if "''" in known else summary.replace("''", "'")
    return re.sub("[$€£¥]", lambda sign: sign[0] if sign[0] in known else "", summary)


def with_row_count(summary: str, count: int) -> str:
    """Add the count of rows to a summary that does not state it. A count of 1 is always added."""
    stated = (number for found in NUMBER.finditer(summary) for number, _ in readings(found))
    return (
        summary
        if count != 1 and Decimal(count) in stated
        else f"{summary} ({counted(count, 'row')})"
    )
