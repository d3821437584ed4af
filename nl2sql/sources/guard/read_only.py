"""Parse SQL, and let only one plain query through.

This is the first of two read-only layers. The second is each engine's own, and must hold without
this one.
"""

import logging
import re
from itertools import accumulate

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from nl2sql.sources.dialects import Dialect, dialect_named
from nl2sql.sources.query_error import OPENED_ONLY, QueryError, change_refusal, refusal

MAX_SQL_CHARACTERS = 100_000
MAX_SQL_DEPTH = 30
# The parser backtracks, and each further `date(` or JOIN with no ON doubles its work. So it may
# build only this many nodes beyond two a token.
_SPARE_NODES = 20_000
_DEPTH_STEPS = {
    TokenType.L_PAREN: 1,
    TokenType.R_PAREN: -1,
    TokenType.L_BRACKET: 1,
    TokenType.R_BRACKET: -1,
}

# sqlglot logs to stderr, over the screen, whenever it meets a statement that it does not know.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

CHANGING_WORDS = frozenset(
    """ALTER ANALYZE ATTACH BEGIN CALL CHECKPOINT COMMENT COMMIT COPY CREATE DELETE DETACH DROP
    EXECUTE EXPORT GRANT IMPORT INSERT INSTALL LOAD MERGE PRAGMA PREPARE REINDEX REPLACE RESET
    REVOKE ROLLBACK SET TRUNCATE UPDATE USE VACUUM""".split()  # noqa: SIM905
)
_QUERIES = (exp.Query, exp.Values, exp.Pivot, exp.Summarize, exp.Describe)
_CHANGES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock)
# Any other function in FROM may read a file, run SQL held in a string, or change a setting.
ROW_MAKERS = frozenset({"generate_series", "json_each", "json_tree", "range", "unnest"})
# These are refused in every dialect. A read-only transaction lets most such functions run.
_SIDE_EFFECTS = "load_extension|nextval|setval|write_log|writefile"


def guard(sql: str, dialect: str) -> exp.Expr:
    """Return the parsed query, or raise a QueryError that names the rule it breaks."""
    if len(sql) > MAX_SQL_CHARACTERS:
        raise refusal("length", f"The SQL is over {MAX_SQL_CHARACTERS:,} characters. Shorten it.")
    engine = dialect_named(dialect)
    tree = _parse_one(sql, engine)
    for node in tree.walk():
        if isinstance(node, _CHANGES):
            raise change_refusal(
                "FOR UPDATE or SHARE" if isinstance(node, exp.Lock) else node.key.upper()
            )
        if isinstance(node, exp.Placeholder | exp.Parameter):
            message = "The query has a placeholder such as ? or $1. Write the value in its place."
            raise QueryError("guard", "syntax", message)
        if isinstance(node, exp.Func):
            _check_function(node, engine)
    if not isinstance(tree, _QUERIES):
        raise QueryError("guard", "syntax", "This is not a query. Write one SELECT statement.")
    return tree


def _parse_one(sql: str, dialect: Dialect) -> exp.Expr:
    try:
        tokens = dialect.grammar.tokenize(sql)
        _check_statements(tokens)
        if dialect.check_tokens:
            dialect.check_tokens(sql, tokens)
        if max(accumulate(_DEPTH_STEPS.get(t.token_type, 0) for t in tokens)) > MAX_SQL_DEPTH:
            raise _too_deep()
        budget = _SPARE_NODES + 2 * len(tokens)
        trees = dialect.grammar.parser(max_nodes=budget).parse(tokens, sql)
        return next(tree for tree in trees if tree and not isinstance(tree, exp.Semicolon))
    except ParseError as error:
        if str(error).startswith("Maximum "):  # recursion depth, or number of nodes
            raise _too_deep() from None
        raise _change_in_cte(tokens) or _syntax_error(sql, error) from None
    except SqlglotError:
        message = "The SQL has a quote or a comment that is never closed. Close it."
        raise QueryError("guard", "syntax", message) from None
    except RecursionError:
        raise _too_deep() from None


def _check_statements(tokens: list[Token]) -> None:
    starts = [
        token
        for index, token in enumerate(tokens)
        if token.token_type != TokenType.SEMICOLON
        and (index == 0 or tokens[index - 1].token_type == TokenType.SEMICOLON)
    ]
    if not starts:
        raise QueryError("guard", "syntax", "The SQL is empty. Write one SELECT statement.")
    for token in starts:
        if (word := token.text.upper()) in CHANGING_WORDS:
            raise change_refusal(word, (token.start, token.end + 1))
    if len(starts) > 1:
        raise refusal(
            "one-statement",
            f"There are {len(starts)} statements. Send one SELECT at a time.",
            (starts[1].start, starts[1].end + 1),
        )
    if starts[0].token_type in (TokenType.COMMAND, TokenType.SHOW):
        raise refusal("select-only", f"{starts[0].text.upper()} is not run. Write a SELECT.")


def called_name(function: exp.Func, dialect: Dialect) -> str:
    """Return the name of a function in lower case."""
    written = function.name if isinstance(function, exp.Anonymous) else function.sql(dialect.name)
    return written.partition("(")[0].lower()


def _check_function(function: exp.Func, dialect: Dialect) -> None:
    in_from = isinstance(function.parent, exp.Table | exp.Lateral) and function.arg_key == "this"
    if not in_from and not isinstance(function, exp.Anonymous):
        return
    name = called_name(function, dialect)
    refused = "|".join(filter(None, [_SIDE_EFFECTS, dialect.refused_functions]))
    if re.fullmatch(refused, name, re.VERBOSE):
        raise change_refusal(f"{name}()")
    if in_from and name not in ROW_MAKERS and not dialect.allows_any_function_in_from:
        raise refusal(
            OPENED_ONLY,
            f"{name}() could reach beyond the opened source. Select from its tables instead.",
        )


def _too_deep() -> QueryError:
    return refusal(
        "nesting",
        f"The SQL is nested too deeply to check (brackets may go {MAX_SQL_DEPTH} deep). "
        "Flatten it with CTEs, and give each JOIN its ON.",
    )


def _change_in_cte(tokens: list[Token]) -> QueryError | None:
    """Return a refusal if a CTE holds a change that the parser cannot read, such as COPY.

    It would otherwise be reported as a mere slip of syntax.
    """
    for before, bracket, token in zip(tokens, tokens[1:], tokens[2:], strict=False):
        word = token.text.upper()
        if (before.text.upper(), bracket.text) == ("AS", "(") and word in CHANGING_WORDS:
            return change_refusal(word, (token.start, token.end + 1))
    return None


def _syntax_error(sql: str, error: ParseError) -> QueryError:
    if not error.errors:
        return QueryError("guard", "syntax", "The SQL cannot be parsed. Write one SELECT.")
    first = error.errors[0]
    before, near = first["start_context"], first["highlight"]
    start = sql.find(before + near) + len(before)
    message = f"Syntax error near {near!r} on line {first['line']}. Correct the SQL there."
    return QueryError("guard", "syntax", message, (start, start + len(near)))
