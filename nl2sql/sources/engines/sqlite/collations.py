"""Stand in for the collations that an application defines in its own code, such as LOCALIZED."""

import re
import sqlite3

from nl2sql.sources.schema import quote

COMPARED = (
    "Here such text is equal only if it is spelled the same, and sorts from A to Z in any case"
)

_BUILT_IN = frozenset({"binary", "nocase", "rtrim"})
# Strings, quoted names and comments are matched too, so that the word is not found inside them.
_COLLATE = re.compile(
    r"""\bCOLLATE\b\s*(?:["'`\[]([^"'`\]]+)["'`\]]|(\w+))|'[^']*'|"[^"]*"|--.*|/\*(?s:.*?)\*/""",
    re.I,
)


def supply_collations(db: sqlite3.Connection) -> list[str]:
    """Give a connection a stand-in for each unknown collation, and return their names."""
    stored = db.execute("SELECT sql FROM sqlite_master WHERE sql LIKE '%collate%'").fetchall()
    named = (quoted or bare for (sql,) in stored for quoted, bare in _COLLATE.findall(sql))
    unknown = {name.lower(): name for name in named if name and name.lower() not in _BUILT_IN}
    for name in unknown.values():
        db.create_collation(name, _compare)
    return list(unknown.values())


def foreign_indexes(db: sqlite3.Connection) -> dict[str, bool]:
    """Return the indexes in an unknown order, each with whether it can be dropped.

    A search of one by the stand-in would miss rows in silence, and SQLite cannot be kept from it.
    """
    found = db.execute(
        "SELECT indexes.name, indexes.origin = 'c', parts.coll FROM sqlite_master AS tables, "
        "pragma_index_list(tables.name) AS indexes, pragma_index_xinfo(indexes.name) AS parts "
        "WHERE tables.type = 'table' AND tables.rootpage"
    )
    return {name: bool(own) for name, own, order in found if order.lower() not in _BUILT_IN}


def sort_indexes(copy: sqlite3.Connection) -> None:
    """In our own copy of a file, drop those indexes, or sort them by the stand-in."""
    collations = supply_collations(copy)
    for name, can_drop in foreign_indexes(copy).items():
        if can_drop:
            copy.execute(f"DROP INDEX {quote(name)}")
    for name in collations:
        copy.execute(f"REINDEX {quote(name)}")


def _compare(first: str, second: str) -> int:
    left, right = (first.casefold(), first), (second.casefold(), second)
    return (left > right) - (left < right)
