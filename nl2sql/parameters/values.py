"""Find the stored values and the numbers that a question names, and their places in its query."""

import re
from collections.abc import Iterator
from decimal import Decimal

from sqlglot import exp

from nl2sql.catalog.periods import NUMBER_WORDS
from nl2sql.catalog.sampling import as_sql_text
from nl2sql.catalog.words import COMMON_WORDS, singular, spaced
from nl2sql.parameters.literals import CannotChange, Query, comparison_of, is_label
from nl2sql.sources.query_error import QueryError, Span
from nl2sql.sources.schema import literal, quote
from nl2sql.sources.scopes import StoredColumn
from nl2sql.sources.source import Connection

TOP = "top"  # the name of a number that says how many rows are kept
NUMBER = rf"\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|\d+(?:\.\d+)?|{'|'.join(NUMBER_WORDS[1:])}"

_NAMED_NUMBER = re.compile(rf"(?<![\w.,/-])(?:{NUMBER})(?![\w%]|[.,/-]\d)", re.I)
_RANKS = (exp.Rank, exp.DenseRank, exp.RowNumber)
_LONGEST_CODE = 3  # A value this short must be in the question in its own letter case.
_PROBE_SECONDS = 5


def text_places(query: Query, value: str | None = None) -> Iterator[exp.Literal]:
    """Yield the strings that a column is compared with, or only those that say `value`."""
    for node in query.literals:
        _, other = comparison_of(node) or (None, None)
        is_wanted = value is None or text_of(node).casefold() == value.casefold()
        is_written = "start" in node.meta  # The parser makes some strings of its own.
        is_text = node.is_string and is_written and text_of(node)
        if is_text and is_wanted and other and other.find(exp.Column):
            yield node


def text_of(node: exp.Literal) -> str:
    """Return what a string says, without the wildcards at the ends of a pattern."""
    return node.name.strip("%") if _is_pattern(node) else node.name


def _is_pattern(node: exp.Literal) -> bool:
    test, _ = comparison_of(node) or (None, None)
    return isinstance(test, exp.Like | exp.ILike)


def phrases_for(value: str, question: str) -> list[Span]:
    """Return where a question names a value: in full, or by its first words as a name."""
    words = value.split()
    for count in range(len(words), 0, -1):
        said = " ".join(words[:count])
        is_whole = count == len(words)
        if is_whole or (len(said) > _LONGEST_CODE and said.casefold() not in COMMON_WORDS):
            case = re.I if is_whole and len(said) > _LONGEST_CODE else re.NOFLAG
            pattern = r"\s+".join(map(re.escape, words[:count]))
            found = re.finditer(rf"(?<!\w){pattern}(?!\w)", question, case)
            if spans := [each.span() for each in found if is_whole or each.start()]:
                return spans
    return []


def named_numbers(question: str) -> list[tuple[Span, Decimal]]:
    """Return the numbers in a question, each with where it stands."""
    return [(found.span(), number_from(found[0])) for found in _NAMED_NUMBER.finditer(question)]


def number_from(text: str) -> Decimal:
    """Return the number that a match of `NUMBER` says."""
    word = text.casefold()
    return Decimal(NUMBER_WORDS.index(word) + 1 if word.isalpha() else text.replace(",", ""))


def number_place(query: Query, number: Decimal) -> exp.Literal | None:
    """Return the one limit or threshold that is `number`, unless the query has it elsewhere too."""
    equal = [
        node
        for node in query.literals
        if re.fullmatch(r"[\d.]+", node.name) and node.is_number and Decimal(node.name) == number
        if node.arg_key != "decimals" and not isinstance(node.parent, exp.Group | exp.Ordered)
        if not isinstance(node.parent, exp.DataTypeParam)
    ]
    if len(equal) != 1:
        return None
    test, _ = comparison_of(equal[0]) or (None, None)
    is_kept = isinstance(equal[0].parent, exp.Limit | exp.Fetch)
    return equal[0] if is_kept or (test and equal[0].parent is test) else None


def name_for(node: exp.Literal, query: Query) -> str:
    """Return a parameter's name, from what its literal is compared with: `brand` or `top`."""
    _, other = comparison_of(node) or (None, None)
    if other is None or any(each.find(*_RANKS) for each in query.meaning_of(other)):
        return TOP
    column = other.find(exp.Column)
    if column is None or other.find(exp.AggFunc):
        return "count" if other.find(exp.Count) else "amount"
    words = spaced(column.name).split()
    if words[-1:] in (["name"], ["title"]):
        stored = stored_at(node, query)
        words = words[:-1] or [singular(spaced(stored.table.name)) if stored else words[0]]
    return re.sub(r"\W+", "_", " ".join(words)) or "value"


def stored_at(node: exp.Literal, query: Query) -> StoredColumn | None:
    """Return the stored column that a literal is compared with, in any letter case."""
    _, other = comparison_of(node) or (None, None)
    while isinstance(other, exp.Lower | exp.Upper | exp.Trim):
        other = other.this
    return query.scopes.stored(other)


def stored_spelling(connection: Connection, stored: StoredColumn, value: str) -> str | None:
    """Return a value as its column stores it, or None if it does not, or in several spellings."""
    table, wanted = stored.table, literal(value, stored.table.dialect)
    name, text = quote(stored.column.name, table.dialect), as_sql_text(table, stored.column)
    # An index can answer the first test, where the second would cost a server too much.
    for test in (f"{name} = {wanted}", f"lower({text}) = lower({wanted})"):
        try:
            sql = f"SELECT DISTINCT {text} FROM {table.sql_name} WHERE {test} LIMIT 2"
            if rows := connection.run(sql, seconds=_PROBE_SECONDS).rows:
                return None if rows[1:] else str(rows[0][0])
        except QueryError:
            continue
    return None


def replace_text(query: Query, old: str, new: str) -> None:
    """Put a value in every place of another, in the letter case that each place asks for."""
    if not (places := list(text_places(query, old))):
        raise CannotChange(f"The SQL compares no column with '{old}'.")
    for node in places:
        if _is_pattern(node) and re.search(r"[%_\\]", new):
            raise CannotChange(
                f"The SQL has '{old}' in a pattern, where %, _ and \\ are wildcards."
            )
        _, other = comparison_of(node) or (None, None)
        cased = new.lower() if isinstance(other, exp.Lower) else new
        cased = new.upper() if isinstance(other, exp.Upper) else cased
        query.replace(node, node.name.replace(text_of(node), cased, 1))
    for node in query.literals:
        if is_label(node) and node.name == old:
            query.replace(node, new)
    query.relabel({old: new})
