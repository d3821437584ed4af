"""Read MySQL's tables, and what the user may do to them."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from nl2sql.sources.schema import Column, Reference, Table, quote
from nl2sql.sources.source import WriteAccess

Query = Callable[[str], Any]

_SYSTEM = "('information_schema', 'mysql', 'performance_schema', 'sys')"
_TABLES = """
    SELECT table_schema, table_name, table_type = 'VIEW', table_rows, table_comment
    FROM information_schema.tables WHERE {} AND table_type <> 'SEQUENCE'
    ORDER BY table_schema, lower(table_name)
"""
_COLUMNS = """
    SELECT table_schema, table_name, column_name, column_type, column_key = 'PRI', column_comment
    FROM information_schema.columns WHERE {} AND privileges LIKE '%select%'
    ORDER BY ordinal_position
"""
_KEYS = """
    SELECT table_schema, table_name, column_name,
           referenced_table_schema, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE {} AND referenced_table_name IS NOT NULL
"""
_WRITING = re.compile(r"\b(ALL PRIVILEGES|INSERT|UPDATE|DELETE|DROP|ALTER|CREATE|FILE|SUPER)\b")


def read_tables(query: Query, database: str) -> list[Table]:
    """Return the tables of `database`, or without one, of every database but the server's own."""
    wanted = "table_schema = database()" if database else f"table_schema NOT IN {_SYSTEM}"
    declared = query(_COLUMNS.format(wanted))
    readable = {row[:3] for row in declared}
    references = {
        row[:3]: Reference(table=row[4] if database else f"{row[3]}.{row[4]}", column=row[5])
        for row in query(_KEYS.format(wanted))
        if row[3:] in readable
    }
    columns: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for schema, table, name, type_name, is_key, comment in declared:
        columns[schema, table].append(
            Column(
                name=name,
                type=re.sub(r"^((?:small|medium|big)?int)\(\d+\)", r"\1", type_name),
                primary_key=is_key,
                references=references.get((schema, table, name)),
                comment=comment or None,
            )
        )
    return [
        Table(
            name=name,
            namespace=None if database else schema,
            columns=tuple(columns[schema, name]),
            is_view=is_view,
            row_count=rows or None,
            comment=None if is_view else comment or None,
            is_remote=True,
            is_estimate=bool(rows),
            dialect="mysql",
        )
        for schema, name, is_view, rows, comment in query(_TABLES.format(wanted))
        if columns[schema, name]
    ]


def write_access(query: Query, database: str) -> WriteAccess | None:
    """Return a warning if the user has been granted a privilege that writes."""
    # A grant's line may end in the password's hash, so only its privileges are looked at.
    granted = " ".join(line.partition(" ON ")[0] for (line,) in query("SHOW GRANTS"))
    if not (powers := dict.fromkeys(_WRITING.findall(granted))):
        return None
    [(user,)] = query("SELECT current_user()")
    return WriteAccess(
        f"The user {user} has {', '.join(powers)}.",
        "CREATE USER nl2sql_reader IDENTIFIED BY 'choose one';\n"
        f"GRANT SELECT, SHOW VIEW ON {quote(database, 'mysql') if database else '*'}.* "
        "TO nl2sql_reader;",
    )
