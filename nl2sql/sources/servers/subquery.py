"""Have the server's own parser confirm that a statement is a query and no more."""

from itertools import pairwise

import sqlglot
from sqlglot.tokenizer_core import TokenType


def bare(sql: str, dialect: str) -> str:
    """Without its last semicolons, and without comments, some of which MySQL would run."""
    tokens = [t for t in sqlglot.tokenize(sql, read=dialect) if t.token_type != TokenType.HINT]
    while tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    pieces = [sql[tokens[0].start : tokens[0].end + 1]]
    for before, token in pairwise(tokens):
        gap = sql[before.end + 1 : token.start]
        pieces += ["\n" if gap.strip() else gap, sql[token.start : token.end + 1]]
    return "".join(pieces)


def as_subquery(sql: str) -> str:
    """What parses both alone and in here can be neither a change nor a SELECT INTO a file."""
    return f"SELECT 1 FROM (SELECT 1) AS one WHERE 1 = 0 AND EXISTS (\n{sql}\n)"
