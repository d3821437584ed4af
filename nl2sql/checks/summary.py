"""Check a model's summary against the rows, and write a plain one to stand in for it."""

import re
from decimal import Decimal

from nl2sql.printable import counted
from nl2sql.sources.rows.result import QueryResult, as_text

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|\d+(?:\.\d+)?")
_WORD = re.compile(r"[^\W\d_]+")
_SPELLED = "two three four five six seven eight nine ten eleven twelve"
_SPELLED_NUMBERS = {word: number for number, word in enumerate(_SPELLED.split(), 2)}
_SENTENCE_OPENERS = frozenset(
    """a according all among an and at based both by each every for from here in it its most no
    none of on one only out over the their there these they this those we with yes you""".split()  # noqa: SIM905
)


def unsupported_claim(summary: str, question: str, result: QueryResult, count: int) -> str | None:
    """Return a number or a name in `summary` that neither the rows nor the question has, if any.

    `count` is the number of rows, which the summary may also state.
    """
    cells = (as_text(value) for row in result.rows for value in row)
    # One row holding 41 must not pass for "there is 1 customer".
    counts = [str(count)] if count != 1 else []
    known = "\n".join([question, *counts, *result.columns, *cells])
    numbers = {_number(found) for found in _NUMBER.findall(known)}
    words = {word.casefold() for word in _WORD.findall(known)} | _SENTENCE_OPENERS
    for written in _NUMBER.findall(summary):
        claimed = _number(written)
        # Rounding is fair, to as many places as the summary shows.
        slack = Decimal(5).scaleb(-len(written.partition(".")[2]) - 1)
        if not any(abs(number - claimed) <= slack for number in numbers):
            return str(written)
    for word in _WORD.findall(summary):
        folded = word.casefold()
        if folded in words or _SPELLED_NUMBERS.get(folded) in numbers:
            continue
        if word[0].isupper() or folded in _SPELLED_NUMBERS:
            return str(word)
    return None


def tidied(summary: str, question: str, result: QueryResult) -> str:
    """Drop the currency signs that a model guessed, and undouble apostrophes copied from SQL."""
    known = "".join([question, *result.columns, *map(as_text, result.rows)])
    summary = summary if "''" in known else summary.replace("''", "'")
    return re.sub("[$€£¥]", lambda sign: sign[0] if sign[0] in known else "", summary)


def _number(written: str) -> Decimal:
    return Decimal(written.replace(",", ""))


def plain_summary(result: QueryResult, count: int) -> str:
    """Write a summary from the count of rows and the first row, without a model."""
    if not result.rows:
        return "The query returned no rows."
    pairs = list(zip(result.columns, result.rows[0], strict=True))[:4]
    first = ", ".join(f"{_short(name, 40)} is {_short(as_text(v), 60)}" for name, v in pairs)
    if count == 1 and not result.truncated:
        return f"1 row: {first}."
    cut = ", cut at the row cap" if result.truncated else ""
    return f"{counted(count, 'row')}{cut}. In the first, {first}."


def with_row_count(summary: str, count: int) -> str:
    """Add the count of rows to a summary that does not state it. A count of 1 is always added."""
    if count != 1 and Decimal(count) in map(_number, _NUMBER.findall(summary)):
        return summary
    return f"{summary} ({counted(count, 'row')})"


def _short(text: str, width: int) -> str:
    """Shorten a value without leaving half a number, and blank out its control characters."""
    text = "".join(c if c.isprintable() else " " for c in text[: width + 1])
    return text if len(text) <= width else re.sub(r"[\d.,]+$", "", text[: width - 1]) + "…"
