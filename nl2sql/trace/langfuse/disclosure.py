"""Decide how much of a run's text leaves the machine.

Every text that could hold a stored value passes through a `Disclosure` on its way to Langfuse.
"""

import math
import re
from collections.abc import Collection, Sequence
from typing import Any

from sqlglot.dialects import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from nl2sql.models.chat import Message, ToolCall
from nl2sql.sources.schema import quote
from nl2sql.trace.events import Prefix, RowSample, RunStarted
from nl2sql.trace.steps import Passage, Step

_SHOWN_ROWS = 20
_SQL_BLOCK = re.compile(r"```sql\s(.*?)```", re.S | re.I)
# A model may write any text as a tool's name, so only these are known to hold no value.
TOOL_NAMES = frozenset(
    {
        "search_value",
        "get_distinct_values",
        "get_columns",
        "find_columns",
        "get_join_path",
        "run_query",
        "list_tables",
    }
)
_OUR_PREFIX_PARTS = ("instructions", "tools")  # We wrote these, so they hold no stored value.
_SQL_ARGUMENTS = ("sql", "table", "column")
LEFT_OUT = "[left out]"


class Disclosure:
    """A disclosure gives the form in which each kind of text is sent. This one hides nothing."""

    def __init__(self, start: RunStarted) -> None:
        self.start = start

    def question(self) -> str:
        return self.start.question

    def text(self, text: str) -> str:
        return text

    def content(self, step: Step) -> list[str]:
        lines: list[str] = []
        for passage in step.content:
            lines += filter(None, [passage.heading, *self._lines(passage)])
        return lines

    def _lines(self, passage: Passage) -> Sequence[str]:
        return passage.lines

    def sql(self, sql: str) -> str:
        return sql

    def system(self, prefix: Prefix) -> str:
        return prefix.system.content

    def turn(self, message: Message) -> str:
        return message.content

    def call(self, call: ToolCall) -> ToolCall:
        return call

    def rows(self, sample: RowSample) -> dict[str, Any]:
        return {
            "row_count": sample.count,
            "truncated": sample.truncated,
            "columns": sample.columns,
            "first_rows": _for_javascript(sample.rows[:_SHOWN_ROWS]),
        }


class WithoutValues(Disclosure):
    """This disclosure sends only the question, our own wording, the schema's names, and counts.

    It lists what may go, and does not search for values to remove, since a model can respell them.
    """

    def __init__(self, start: RunStarted) -> None:
        super().__init__(start)
        self._names = {
            name.lower()
            for table in start.tables
            for name in (table.namespace, table.name, *(column.name for column in table.columns))
            if name
        }

    def question(self) -> str:
        # A run of the user's own SQL has a title for its question, which may quote the query.
        return self.start.question if self.start.prefixes else LEFT_OUT

    def text(self, text: str) -> str:
        return LEFT_OUT if text else ""

    def _lines(self, passage: Passage) -> Sequence[str]:
        return passage.without_values or [self.text(line) for line in passage.lines]

    def sql(self, sql: str) -> str:
        return masked_sql(sql, self.start.dialect, self._names)

    def system(self, prefix: Prefix) -> str:
        # Types are not listed, since an ENUM's spells out its values.
        tables = (
            f"{table.full_name}({', '.join(column.name for column in table.columns)})"
            for table in self.start.tables
        )
        allowed = {name: prefix.parts.get(name) for name in _OUR_PREFIX_PARTS}
        allowed["schema"] = "\n".join(["Schema, as names only:", *tables])
        return "\n\n".join(allowed.get(name) or f"{name}: {LEFT_OUT}" for name in prefix.parts)

    def turn(self, message: Message) -> str:
        if message.role == "assistant" and (queries := _SQL_BLOCK.findall(message.content)):
            return "\n".join(f"```sql\n{self.sql(query)}\n```" for query in queries)
        asked = f"Question: {self.question()}"
        if message.role == "user" and asked in message.content:
            return asked if message.content == asked else f"{LEFT_OUT}\n{asked}"
        return self.text(message.content)

    def call(self, call: ToolCall) -> ToolCall:
        # The model also wrote the tool's name and the arguments' names, so any may hold a value.
        arguments = {
            name: self.sql(str(value))
            for name, value in call.arguments.items()
            if name in _SQL_ARGUMENTS
        }
        if len(arguments) < len(call.arguments):
            arguments["other"] = LEFT_OUT
        return ToolCall(name=call.name if call.name in TOOL_NAMES else "", arguments=arguments)

    def rows(self, sample: RowSample) -> dict[str, Any]:
        # The columns' names are left out too, since a pivot names them after values.
        return {"row_count": sample.count, "truncated": sample.truncated}


def _for_javascript(value: Any) -> Any:
    """Turn into text the numbers that Langfuse would round, or could not parse."""
    if isinstance(value, list):
        return [_for_javascript(item) for item in value]
    if isinstance(value, dict):
        return {key: _for_javascript(item) for key, item in value.items()}
    is_too_long = isinstance(value, int) and abs(value) > 2**53
    is_unwritable = isinstance(value, float) and not math.isfinite(value)
    return str(value) if is_too_long or is_unwritable else value


def masked_sql(sql: str, dialect_name: str, names: Collection[str]) -> str:
    """Return a query with its literals as `?`, and its unknown names as `name1`, `name2`.

    A model copies stored values into literals, comments and aliases alike. So a word is kept only
    if it belongs to SQL or is among `names`, which are the schema's names in lower case.
    """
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
