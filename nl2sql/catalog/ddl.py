"""The schema as the model reads it."""

import re

from nl2sql.catalog.catalog import Catalog
from nl2sql.printable import one_line
from nl2sql.sources.result import NUMERIC_KINDS, Kind, as_text
from nl2sql.sources.schema import Column, Table, literal, quote

# Words that are common as names, and that one of our engines will not take bare.
_RESERVED = frozenset(
    """all and any array as asc at between both by case cast check collate column constraint create
    cross default delete desc describe distinct do drop else end except exists false fetch for
    foreign from full group having in index inner insert intersect into is join leading left like
    limit natural not null offset on only or order outer pivot primary qualify references right
    select set show some table then to transaction true union unique update using values when
    where window with""".split()  # noqa: SIM905
)


def as_name(name: str) -> str:
    """Quoted only where it must be, since a model copies the quoting that it sees."""
    is_bare = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in _RESERVED
    return name if is_bare else quote(name)


def as_table_name(table: Table) -> str:
    return ".".join(as_name(part) for part in (table.namespace, table.name) if part)


def quoted(value: object, kind: Kind = "text") -> str:
    """Stored text as one short SQL string, so that it cannot pass for a turn or an instruction."""
    text = one_line(as_text(value), 80).replace("<|", "< |")  # the opening of a chat marker
    is_text = isinstance(value, list | dict) or (
        isinstance(value, str) and kind not in NUMERIC_KINDS
    )
    return literal(text) if is_text else text


def schema_ddl(catalog: Catalog, samples: bool = True) -> str:
    return "\n".join(table_ddl(catalog, table, samples) for table in catalog.tables)


def table_ddl(catalog: Catalog, table: Table, samples: bool = True) -> str:
    key = [as_name(column.name) for column in table.columns if column.primary_key]
    entries = [
        (
            _definition(column, is_sole_key=column.primary_key and len(key) == 1),
            catalog.samples.get((table.full_name, column.name)) if samples else None,
        )
        for column in table.columns
    ]
    if len(key) > 1:
        entries.append((f"PRIMARY KEY ({', '.join(key)})", None))
    lines = [f"CREATE TABLE {as_table_name(table)} ("]
    for position, (definition, values) in enumerate(entries, 1):
        examples = f" -- e.g. {', '.join(map(quoted, values))}" if values else ""
        lines.append(f" {definition}{',' if position < len(entries) else ''}{examples}")
    return "\n".join([*lines, ");"])


def _definition(column: Column, is_sole_key: bool) -> str:
    words = [as_name(column.name), column.type]
    if is_sole_key:
        words.append("PRIMARY KEY")
    if target := column.references:
        table = ".".join(map(as_name, target.table.split(".")))
        words.append(f"REFERENCES {table}({as_name(target.column)})")
    return " ".join(filter(None, words))
