"""Write the schema, its names and its stored values as the SQL that the model reads."""

import re
from functools import cache

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.stored_forms import how_to_read
from nl2sql.printable import counted, one_line
from nl2sql.sources.dialects import dialect_named, find_dialect
from nl2sql.sources.rows.result import NUMERIC_KINDS, Kind, as_text
from nl2sql.sources.schema import Column, Table, literal, quote

# These words may be names, and at least one engine, or sqlglot, takes them only in quotes.
_RESERVED = frozenset(
    """all alter and any array as asc at between both by case cast check collate column
    connect_by_root constraint create cross cube current_date current_time current_timestamp
    current_user default delete desc describe distinct do drop else end except exists false fetch
    for foreign from full glob grant group having ilike in index inner insert intersect interval
    into is join lateral leading left like limit lock natural not notnull null offset on only or
    order outer partitioned_by pivot primary qualify references regexp returning revoke right rlike
    rollback rollup select set show some table tablesample then to transaction true uncache union
    unique update using values when where window with xor""".split()  # noqa: SIM905
)
LONGEST_COMMENT = 160
LONGEST_LISTING = 320  # A comment that lists codes gets more room, since they cannot be guessed.
_LISTS_CODES = re.compile(r"'(=|, ')|\w ?[:=].*[;,] \w+ ?[:=]")


def as_name(name: str, dialect: str = "") -> str:
    """Write a name in SQL, quoted only if it must be, since a model copies the quoting it sees."""
    engine = find_dialect(dialect) if dialect else None
    is_bare = (
        re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)
        and name.lower() not in _reserved(engine.reserved_words if engine else "")
        and not (engine and engine.changes_bare_name(name))
    )
    return name if is_bare else quote(name, dialect)


@cache
def _reserved(engines_own: str) -> frozenset[str]:
    return _RESERVED.union(engines_own.split())


def as_path(name: str, dialect: str = "") -> str:
    """Write a dotted name, such as a table's full name, in SQL."""
    return ".".join(as_name(part, dialect) for part in name.split("."))


def as_table_name(table: Table) -> str:
    """Write a table's full name in SQL, quoted only where it must be."""
    return ".".join(as_name(part, table.dialect) for part in (table.namespace, table.name) if part)


def quoted(value: object, kind: Kind = "text") -> str:
    """Write a stored value as a short literal, so that it cannot pass for part of the prompt."""
    text = safe_for_prompt(as_text(value), 80)
    is_text = isinstance(value, list | dict) or (
        isinstance(value, str) and kind not in NUMERIC_KINDS
    )
    return literal(text) if is_text else text


def schema_ddl(catalog: Catalog, samples: bool = True) -> str:
    """Write a CREATE TABLE for every table, with sample values in comments if `samples` is set."""
    return "\n".join(table_ddl(catalog, table, samples) for table in catalog.tables)


def table_ddl(catalog: Catalog, table: Table, samples: bool = True, left_out: int = 0) -> str:
    """Write one CREATE TABLE. `left_out` is how many columns were pruned from `table`."""
    dialect = catalog.dialect
    key = [as_name(column.name, dialect) for column in table.columns if column.primary_key]
    entries = [
        (
            _definition(column, dialect, is_sole_key=column.primary_key and len(key) == 1),
            _sql_comment(
                column.comment,
                catalog.samples.get((table.full_name, column.name)) if samples else None,
                how_to_read(column, as_name(column.name, dialect), dialect),
            ),
        )
        for column in table.columns
    ]
    if len(key) > 1:
        entries.append((f"PRIMARY KEY ({', '.join(key)})", ""))
    lines = [f"CREATE TABLE {as_table_name(table)} ({_sql_comment(table.comment, None)}"]
    for position, (definition, remark) in enumerate(entries, 1):
        lines.append(f" {definition}{',' if position < len(entries) else ''}{remark}")
    if left_out:
        lines.append(f" -- and {counted(left_out, 'more column')}")
    return "\n".join([*lines, ");"])


def _sql_comment(comment: str | None, values: list[str] | None, form: str = "") -> str:
    said = " ".join((comment or "").split())
    is_listing = _LISTS_CODES.search(said[:LONGEST_LISTING])
    said = safe_for_prompt(said, LONGEST_LISTING if is_listing else LONGEST_COMMENT)
    examples = f"e.g. {', '.join(map(quoted, values))}" if values else ""
    remarks = "; ".join(filter(None, [said, safe_for_prompt(form, LONGEST_LISTING), examples]))
    return f" -- {remarks}" if remarks else ""


def safe_for_prompt(text: str, width: int) -> str:
    """Return stored text as one short line that cannot pass for a part of the prompt."""
    return one_line(text, width).replace("<|", "< |")  # the opening of a chat marker


def _definition(column: Column, dialect: str, is_sole_key: bool) -> str:
    # A server's enum spells out its labels, which are stored text.
    kind = safe_for_prompt(column.type, 300) if dialect_named(dialect).server else column.type
    words = [as_name(column.name, dialect), kind]
    if is_sole_key:
        words.append("PRIMARY KEY")
    if target := column.references:
        table = as_path(target.table, dialect)
        words.append(f"REFERENCES {table}({as_name(target.column, dialect)})")
    return " ".join(filter(None, words))
