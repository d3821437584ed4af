"""Read an SQLite file's tables, without those that SQLite keeps for itself."""

import re
import sqlite3

from nl2sql.sources.schema import Column, Reference, Table, quote

_LISTED = r"""
    SELECT name, type = 'view' FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY lower(name)
"""
# A full-text table may index one of the user's, whatever that is named.
_INDEXED_TABLE = re.compile(r"""\bcontent\s*=\s*["'`\[]?(\w+)""", re.I)


def virtual_tables(db: sqlite3.Connection) -> dict[str, str]:
    """Return the SQL that made each virtual table, such as a full-text index or an R*Tree."""
    made = "SELECT name, sql FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%'"
    return dict(db.execute(made))


def read_tables(db: sqlite3.Connection) -> tuple[list[Table], dict[str, str]]:
    """Return the tables that can be queried, and SQLite's reason for each that cannot."""
    tables, unusable = [], {}
    internal = _internal_tables(db)
    for name, is_view in db.execute(_LISTED).fetchall():
        if name in internal:
            continue
        try:
            if is_view:
                db.execute(f"EXPLAIN SELECT * FROM {quote(name)}").close()
            tables.append(Table(name=name, columns=_columns(db, name), is_view=is_view))
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_ERROR":
                raise
            unusable[f"the {'view' if is_view else 'table'} '{name}'"] = str(error)
    return tables, unusable


def _internal_tables(db: sqlite3.Connection) -> set[str]:
    """Return the tables in which virtual tables store their data."""
    if not (virtual := virtual_tables(db)):
        return set()
    own = {name.lower() for sql in virtual.values() for name in _INDEXED_TABLE.findall(sql)}
    listed = db.execute("PRAGMA table_list").fetchall()
    return {name for _, name, kind, *_ in listed if kind == "shadow" and name.lower() not in own}


def _columns(db: sqlite3.Connection, table: str) -> tuple[Column, ...]:
    declared = db.execute(f"PRAGMA table_xinfo({quote(table)})").fetchall()
    references = {}
    keys = db.execute(f"PRAGMA foreign_key_list({quote(table)})").fetchall()
    for _, position, parent, own, theirs, *_ in keys:
        if target := theirs or _key_column(db, parent, position):
            references[own.casefold()] = Reference(table=parent, column=target)
    return tuple(
        Column(
            name=name,
            type=type_name,
            primary_key=key > 0,
            references=references.get(name.casefold()),
        )
        for _, name, type_name, _, _, key, hidden in declared
        if hidden != 1
    )


def _key_column(db: sqlite3.Connection, table: str, position: int) -> str | None:
    """Return a column of the primary key, which is what a bare `REFERENCES parent` means."""
    declared = db.execute(f"PRAGMA table_info({quote(table)})").fetchall()
    return next((name for _, name, *_, key in declared if key == position + 1), None)
