"""A query's shape, with nothing in it that could be a stored value.

A model copies values into literals, comments and aliases alike. So no text is taken over from the
query unless it is a word of SQL or a name in the schema.
"""

from collections.abc import Collection

from sqlglot.dialects import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from nl2sql.sources.schema import quote

LEFT_OUT = "[left out]"


def masked_sql(sql: str, dialect_name: str, names: Collection[str]) -> str:
    """Literals become `?`, and other names `name1`, `name2`. `names` are in lower case."""
    try:
        dialect = Dialect.get_or_raise(dialect_name)
        tokens = dialect.tokenize(sql)
    except (SqlglotError, ValueError):
        return LEFT_OUT
    keywords = {*dialect.tokenizer_class.KEYWORDS, *dialect.tokenizer_class.SINGLE_TOKENS}
    functions = {*dialect.parser_class.FUNCTIONS, *dialect.parser_class.FUNCTION_PARSERS}
    stand_ins: dict[str, str] = {}

    def shown(token: Token, following: Token | None) -> str:
        kind, text = token.token_type, token.text
        if kind == TokenType.NUMBER or kind.name.endswith("STRING"):
            return "?"
        if text.lower() in names:
            return quote(text) if kind == TokenType.IDENTIFIER else text
        is_called = following is not None and following.token_type == TokenType.L_PAREN
        if kind != TokenType.IDENTIFIER and (
            text.upper() in keywords or (is_called and text.upper() in functions)
        ):
            return text.upper()
        return stand_ins.setdefault(text.lower(), f"name{len(stand_ins) + 1}")

    pieces: list[str] = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        gap = sql[token.end + 1 : following.start] if following else ""
        pieces += [shown(token, following), "\n" if "\n" in gap else " " if gap else ""]
    return "".join(pieces)
