"""Refuse the functions that the server itself says may have side effects.

A read-only transaction lets a function end sessions, take locks, write files and open another
connection. No fixed list can know a server's extensions, but all such functions are VOLATILE.
"""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import psycopg
import sqlglot
from sqlglot.tokenizer_core import TokenType

from nl2sql.sources.query_error import READ_ONLY, QueryError, refusal

# These are volatile only because their result differs from call to call.
_HARMLESS = re.compile(
    r"random(_normal)?|clock_timestamp|timeofday|gen_random_uuid|uuid_generate_v\w+|uuidv\d"
    r"|array_(sample|shuffle)|pg_\w+_size|system|bernoulli"
)
_VOLATILE = """
    SELECT lower(proname), bool_or(lanname IN ('c', 'internal'))
    FROM pg_proc JOIN pg_language l ON l.oid = prolang
    WHERE provolatile = 'v' AND prorettype <> 'trigger'::regtype GROUP BY 1
"""


@dataclass(frozen=True)
class VolatileFunctions:
    """These are the functions of one server that may have side effects, and so are refused."""

    names: frozenset[str]
    compiled: frozenset[str]  # those of the server and its extensions

    @classmethod
    def read(cls, db: psycopg.Connection[Any]) -> "VolatileFunctions":
        """Ask the server for its volatile functions, and leave out the harmless ones."""
        found = [row for row in db.execute(_VOLATILE) if not _HARMLESS.fullmatch(row[0])]
        return cls(frozenset(name for name, _ in found), frozenset(n for n, is_c in found if is_c))

    def check_query_text(self, sql: str) -> None:
        """Refuse a query that calls one of the functions, or that disguises a name by escapes."""
        tokens = sqlglot.tokenize(sql, read="postgres")
        for index, (token, following) in enumerate(pairwise([*tokens, *tokens[-1:]])):
            if token.token_type == TokenType.IDENTIFIER and sql[token.start] in "uU":
                raise refusal("escaped-name", 'U&"…" names are not run. Spell the name out.')
            # (argument).name is a call too.
            is_field = [before.text for before in tokens[max(index - 2, 0) : index]] == [")", "."]
            is_call = is_field or following.token_type == TokenType.L_PAREN
            if is_call and token.text.lower() in self.names:
                raise _refusal(token.text)

    def check_plan(self, plan: str) -> None:
        """Refuse a plan that calls a compiled one. The plan shows what the query's views call.

        A function in SQL or PL/pgSQL is volatile unless its author said otherwise, and to refuse
        those too would make many harmless views unreadable.
        """
        called = re.findall(r"'[^']*'|(\w+)\(", plan)
        if barred := self.compiled.intersection(called):
            raise _refusal(min(barred))


def _refusal(name: str) -> QueryError:
    return refusal(
        READ_ONLY,
        f"{name}() is declared VOLATILE, so it may have side effects. "
        "Do without it, or have its owner declare it STABLE.",
    )
