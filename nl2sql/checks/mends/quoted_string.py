"""Put single quotes around a value that is written as a name, in double quotes or in none.

Before:   SELECT ship_name FROM ships WHERE flag = "Malta"
After:    SELECT ship_name FROM ships WHERE flag = 'Malta'
"""

import re

from sqlglot import exp

from nl2sql.catalog.ddl import quoted
from nl2sql.checks.analysis.conditions import sides
from nl2sql.checks.probes import string_node
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict


def quoted_string(subject: Subject) -> Verdict | None:
    values = [c for c in subject.unknown_columns if not c.table and _is_value(subject, c)]
    dialect = subject.catalog.dialect
    edits = [
        (subject.text.span(column), string_node(column.name).sql(dialect)) for column in values
    ]
    listed = ", ".join(dict.fromkeys(quoted(column.name) for column in values))
    message = f"Put {listed} in single quotes: a value, and not the name of a column."
    return subject.mended("quoted-string", message, edits)


def _is_value(subject: Subject, column: exp.Column) -> bool:
    """Tell whether an unknown column's name was surely meant as a string."""
    text, is_quoted = column.name, column.this.quoted
    node = column.parent if isinstance(column.parent, exp.Lower | exp.Upper) else column
    pairs = sides(node.parent) if node.parent and node.arg_key != "this" else []
    tested = next((tested for tested, value in pairs if value is node), None)
    stored = subject.scopes.stored(tested)
    if stored and stored.column.is_text and subject.probes.holds(stored.table, stored.column, text):
        return True
    if not is_quoted or any(table.column(text) for table in subject.catalog.tables):
        return False
    if tested is None:
        is_label = isinstance(node.parent, exp.If | exp.Case) and node.arg_key in (
            "true",
            "default",
        )
        is_format = text.startswith("%") or not re.search(r"\w", text)
        return (is_label and "_" not in text) or (
            is_format and not isinstance(node.parent, exp.Select)
        )
    # A name such as "avg_price" is a made-up column. As a string it would run, and be wrong.
    if stored and not stored.column.is_text:
        return bool(re.match(r"[-+]?\d", text)) or text.lower() in ("t", "f", "true", "false")
    if isinstance(tested, exp.AggFunc):
        return text.isdigit()
    return "_" not in text or "%" in text or subject.wording.has_phrase(text)
