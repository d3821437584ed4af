"""Lay a query out with a clause on each line. Only the spaces between its tokens change.

sqlglot's own printer would rewrite functions and casts, and gives every column a line to itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from nl2sql.sources.dialects import find_dialect

_INDENT = "  "
_DEEPEST = 40
_CLAUSES = frozenset(
    TokenType[name]
    for name in """SELECT FROM WHERE GROUP_BY HAVING WINDOW QUALIFY ORDER_BY LIMIT FETCH UNION
    INTERSECT EXCEPT""".split()  # noqa: SIM905
)
_JOIN_WORDS = frozenset(
    TokenType[name]
    for name in "LEFT RIGHT FULL INNER OUTER CROSS NATURAL SEMI ANTI ASOF".split()  # noqa: SIM905
)
_OPENING = frozenset({TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE})
_CLOSING = frozenset({TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE})
# A line that is too long is broken before these, where that is enough.
_CONNECTORS = frozenset({TokenType.AND, TokenType.OR, TokenType.ON})


@dataclass(frozen=True)
class _Word:
    text: str
    kind: TokenType
    gap: str  # the space before it, if the query had any


def laid_out(sql: str, dialect: str, width: int = 100) -> str:
    """Return a query in lines of about `width` characters. One with comments stays as it is."""
    try:
        tokens = engine.grammar.tokenize(sql) if (engine := find_dialect(dialect)) else []
    except SqlglotError:
        return sql
    words = _words(sql, tokens)
    if not words:
        return sql
    return "\n".join(_lines(words, "", max(width, 20)))


def _words(sql: str, tokens: list[Token]) -> list[_Word]:
    """Return the tokens as they were written, or none if anything but spaces lies between them."""
    words: list[_Word] = []
    end = 0
    for token in tokens:
        between, text = sql[end : token.start], sql[token.start : token.end + 1]
        # PostgreSQL joins two strings that only a line break divides.
        is_continued = words and token.token_type == TokenType.STRING and "\n" in between
        if between.strip() or token.start < end or (is_continued and sql[end - 1] == "'"):
            return []
        is_phrase = token.token_type in (TokenType.GROUP_BY, TokenType.ORDER_BY)
        text = " ".join(text.split()) if is_phrase else text
        is_opened = words and words[-1].kind == TokenType.L_PAREN
        is_tight = is_opened or token.token_type == TokenType.R_PAREN
        words.append(_Word(text, token.token_type, " " if between and not is_tight else ""))
        end = token.end + 1
    return [] if sql[end:].strip() else words


def _lines(words: list[_Word], indent: str, width: int) -> Iterator[str]:
    for clause in _split(words, [i for i in _outermost(words) if _opens_a_clause(words, i)]):
        line = indent
        for part in _parts(clause):
            text = _joined(part)
            if line.strip() and len(line) + 1 + len(text) > width:
                yield line
                line = indent + _INDENT
            line += part[0].gap if line.strip() else ""
            *complete, line = _with_subqueries(line, part, width)
            yield from complete
        yield line


def _with_subqueries(line: str, words: list[_Word], width: int) -> Iterator[str]:
    """Yield `line` with the words added, giving lines of its own to a subquery that overflows."""
    indent = line[: len(line) - len(line.lstrip())]
    bracket = next(
        (
            index
            for index, word in enumerate(words[:-1])
            if word.kind == TokenType.L_PAREN
            and words[index + 1].kind in (TokenType.SELECT, TokenType.WITH)
        ),
        None,
    )
    if bracket is None or len(line + _joined(words)) <= width or len(indent) > _DEEPEST:
        yield from _filled(line, words, indent + 2 * _INDENT, width)
        return
    end = bracket + next(_outermost(words[bracket:], closing=True), len(words) - bracket)
    yield from _filled(line, words[: bracket + 1], indent + 2 * _INDENT, width)
    yield from _lines(words[bracket + 1 : end], indent + _INDENT, width)
    if words[end:]:
        yield from _with_subqueries(indent, words[end:], width)


def _filled(line: str, words: list[_Word], indent: str, width: int) -> Iterator[str]:
    """Yield `line` with the words added, going on under `indent` where it is full."""
    gaps = [index for index, word in enumerate(words) if word.gap]
    for number, run in enumerate(_split(words, gaps)):
        if number and len(line) + 1 + len(_joined(run)) > width:
            yield line
            line = indent
        elif number:
            line += " "
        line += _joined(run)
    yield line


def _parts(clause: list[_Word]) -> list[list[_Word]]:
    """Split a clause after its commas and before its connectors, but not inside BETWEEN or CASE."""
    starts, cases, is_in_range = [], 0, False
    for index in _outermost(clause):
        kind = clause[index].kind
        cases += (kind == TokenType.CASE) - (kind == TokenType.END and cases > 0)
        if kind == TokenType.COMMA:
            starts.append(index + 1)
        elif kind in _CONNECTORS and index > 2 and not (cases or is_in_range):
            starts.append(index)
        is_in_range = kind == TokenType.BETWEEN or (is_in_range and kind != TokenType.AND)
    return _split(clause, starts)


def _opens_a_clause(words: list[_Word], index: int) -> bool:
    before = words[index - 1].kind if index else None
    if before in (TokenType.DOT, TokenType.ALIAS):
        return False
    if words[index].kind in _CLAUSES:
        return before not in (TokenType.DISTINCT, TokenType.STAR) or (
            words[index].kind == TokenType.FROM and before == TokenType.STAR
        )
    after = (word.kind for word in words[index : index + 4] if word.kind not in _JOIN_WORDS)
    return before not in _JOIN_WORDS and next(after, None) == TokenType.JOIN


def _outermost(words: list[_Word], closing: bool = False) -> Iterator[int]:
    """Yield the places outside all brackets, or with `closing` those where the last one closes."""
    depth = 0
    for index, word in enumerate(words):
        depth += (word.kind in _OPENING) - (word.kind in _CLOSING)
        if depth == 0 and closing == (word.kind in _CLOSING):
            yield index


def _split(words: list[_Word], starts: list[int]) -> list[list[_Word]]:
    edges = zip([0, *starts], [*starts, len(words)], strict=True)
    return [words[start:end] for start, end in edges if start < end]


def _joined(words: list[_Word]) -> str:
    return words[0].text + "".join(word.gap + word.text for word in words[1:])
