"""Replace the quotes of another dialect, or of a word processor, with this engine's own.

Engine:   duckdb
Before:   SELECT `Berth Count` FROM ports
After:    SELECT "Berth Count" FROM ports
"""

import re

from sqlglot import exp

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

_QUOTED = re.compile(
    r"""'[^']*'|--[^\n]*|"(?P<double>[^"]*)"|`(?P<ticked>[^`]+)`"""
    r"|(?<![\w\])])\[(?P<square>[^\]]+)\]|‘(?P<string>.*?)’(?!\w)|“(?P<curled>[^”]*)”"
)
_AFTER_OPERATOR = re.compile(r"(?:[=<>]|\blike)\s*$", re.I)


def foreign_quotes(subject: Subject) -> Verdict | None:
    dialect = subject.dialect
    real = {name.casefold() for name in subject.catalog.names}
    edits = []
    for found in _QUOTED.finditer(subject.sql):
        kind = found.lastgroup
        if kind is None:
            continue
        text, before = found[kind], subject.sql[max(found.start() - 20, 0) : found.start()]
        is_real = text.casefold() in real
        is_value = _AFTER_OPERATOR.search(before) and not subject.sql.startswith(".", found.end())
        is_name = {
            "double": dialect.starts_a_string('"') and is_real and not is_value,
            "ticked": not dialect.starts_a_name("`"),
            "square": not dialect.starts_a_name("[")
            and (is_real or before.upper().endswith(" AS ")),
            "curled": is_real and not is_value,
        }
        if is_name.get(kind):
            edits.append((found.span(), exp.to_identifier(text, quoted=True).sql(dialect.name)))
        elif kind in ("string", "curled"):
            edits.append((found.span(), exp.Literal.string(text).sql(dialect.name)))
    return subject.mended("foreign-quotes", "Used the quotes that this database takes.", edits)
