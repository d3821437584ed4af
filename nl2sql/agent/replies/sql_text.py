"""Find the SQL in a reply, whatever stands around it.

Where a statement ends is decided on tokens, so a `;` or a sentence inside a string ends nothing.
SQL is cut only before prose, never to make it parse: dropping a broken WHERE clause would turn
an error into a wrong answer.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from nl2sql.agent.replies.parts import json_objects
from nl2sql.sources.guard.read_only import CHANGING_WORDS

_FENCE = re.compile(
    r"(```+|~~~+)(?:[ \t]*(?!select\b|with\b)[\w+-]+[ \t]*\n|sql\b)?(.*?)(?:\1|\Z)", re.I | re.S
)
_NAME = r"(?:\w+|\"[^\"]+\"|`[^`]+`|\[[^\]]+\])"
_START = re.compile(
    rf"""\( \s* (?=SELECT\b) | \b(?:
        SELECT\b
      | WITH \s+ (?:RECURSIVE\s+)? {_NAME} \s* (?:\([^()]*\)\s*)? AS \s* (?:NOT\s+)?
        (?:MATERIALIZED\s*)? \(
      | (?:DELETE\s+FROM | (?:INSERT|REPLACE|MERGE) \s+ (?:OR\s+\w+\s+)? INTO)\b
      | UPDATE \s+ \S+ \s+ (?:(?:AS\s+)?\w+\s+)? SET\b
      | (?:CREATE|DROP|ALTER|TRUNCATE) \s+ (?:OR\s+REPLACE\s+)? (?:TEMP\w*\s+)?
        (?:TABLE|VIEW|INDEX|SCHEMA|DATABASE)\b
    ) | ^[ \t]* (?-i:{"|".join(sorted(CHANGING_WORDS))}|FROM|VALUES|PIVOT|SUMMARIZE|DESCRIBE)
        (?=[\s;(]|\Z)
    """,
    re.I | re.X | re.M,
)
_CLAUSE_WORDS = "select|from|where|group by|order by|having|limit|(left |right |inner )?join|union"
# This matches a sentence, a heading or a list item, but not a clause with a capital letter.
_PROSE = re.compile(
    rf"(?!(?i:{_CLAUSE_WORDS}|and|or|on|when|then|else|case|end)\b)"
    r"(?:(?:\d\. |[-*] )?[A-Z][a-z']*(?:,?(?: [A-Za-z']+){3}|(?: [a-z']+)*[:!])|\*\*\w|#+ \w|</)"
    r"|(?:this|that|which|it) [a-z]+ [a-z]+"
)
_ENGLISH = re.compile(r"\w+ (?:\w+ )?(?:the|an|your|which|what)\b", re.I)


def find_sql(text: str, dialect: str) -> str | None:
    """Return the last statement in a reply, if it has one. Thinking must be taken out first."""
    if text.lstrip("`json \n").startswith("{"):
        for found in json_objects(text):
            if isinstance(inner := found.get("sql", found.get("query")), str):
                return find_sql(inner, dialect)
    for _, body in reversed(_FENCE.findall(text)):
        if sql := _in_fence(body, dialect):
            return sql
    return _in_prose(text, dialect)


def _in_fence(body: str, dialect: str) -> str | None:
    tokens = _tokens(body, dialect)
    if not tokens:
        return None
    text = body[tokens[0].start :]
    opening = tokens[0].text.upper()
    if opening in {*CHANGING_WORDS, "WITH", "FROM"} or _START.match(text):
        return _statement(text, dialect)
    return _in_prose(body, dialect)


def _in_prose(text: str, dialect: str) -> str | None:
    found = list(_statements_in_prose(text, dialect))
    # The highest score wins. A tie goes to the last, since models correct themselves.
    return max(reversed(found), key=lambda pair: pair[0])[1] if found else None


def _statements_in_prose(text: str, dialect: str) -> Iterator[tuple[tuple[bool, ...], str]]:
    """Yield each statement in a text, after a score of how likely it is to be the answer."""
    position = 0
    while match := _START.search(text, position):
        start = match.end() - len(match[0].lstrip())
        rest, before = text[start:], text[:start].rstrip(" \t")
        if before.endswith("`"):
            rest = rest.partition("`")[0]
        sql = _statement(rest, dialect)
        stands_apart = not before or before[-1] in "\n:`>"
        parses, is_upper = _parses(sql, dialect), sql.lstrip("( \n")[:3].isupper()
        if not _ENGLISH.match(sql) and _looks_like_sql(sql, parses, is_upper, stands_apart):
            # Prose about a query quotes parts of it in backticks, so those score less.
            yield (stands_apart, is_upper, not before.endswith("`")), sql
            position = start + len(sql)
        else:
            position = match.end()


def _looks_like_sql(sql: str, parses: bool, is_upper: bool, stands_apart: bool) -> bool:
    if parses:
        return is_upper or stands_apart or sql[0].islower()
    has_from = re.search(r"\bfrom\b", sql, re.I) is not None
    if is_upper:
        return (stands_apart and sql != "SELECT") or " FROM " in sql
    return stands_apart and has_from and sql[0].islower()


def _statement(text: str, dialect: str) -> str:
    """Return `text` up to the end of the statement that it starts with."""
    tokens = _tokens(text, dialect)
    depth = 0
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.token_type == TokenType.L_PAREN:
            depth += 1
        elif token.token_type == TokenType.R_PAREN:
            depth -= 1
        rest = text[following.start :] if following else ""
        gap = text[token.end + 1 : len(text) - len(rest)]
        if token.token_type == TokenType.SEMICOLON:
            # A second statement stays attached, for the guard to see and refuse.
            if not _START.match(rest) or _ENGLISH.match(rest):
                return text[: token.start].strip()
        elif token.text.endswith(".") and _ends_sentence(token, gap, rest):
            return text[: token.end].strip()
        elif depth <= 0 and "\n" in gap and _PROSE.match(rest):
            so_far = text[: token.end + 1]
            if gap.count("\n") > 1 or _parses(so_far, dialect):
                return so_far.strip()
    return text.strip()


def _ends_sentence(token: Token, gap: str, rest: str) -> bool:
    is_full_stop = token.token_type in (TokenType.DOT, TokenType.NUMBER)
    return is_full_stop and (not rest or (gap != "" and _PROSE.match(rest) is not None))


def _tokens(text: str, dialect: str) -> list[Token]:
    """Tokenize as far as possible: an apostrophe in later prose opens a string with no end."""
    tokenizer = sqlglot.Dialect.get_or_raise(dialect).tokenizer()
    with suppress(SqlglotError):
        tokenizer.tokenize(text)
    return tokenizer.tokens


def _parses(sql: str, dialect: str) -> bool:
    try:
        tree = sqlglot.parse_one(sql, read=dialect)
    except (SqlglotError, RecursionError):
        return False
    if isinstance(tree, exp.Command):  # sqlglot's name for words that it could not parse
        return False
    if isinstance(tree, exp.Select) and not tree.find(exp.From):
        return bool(tree.expressions) and not tree.find(exp.Column)  # "select one" is English.
    return True
