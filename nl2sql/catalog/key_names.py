"""Which columns look, by their names, as if one pointed at the other."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nl2sql.catalog.words import name_words
from nl2sql.sources.schema import Column, Table

_KEY_WORDS = frozenset({"id", "key", "code", "no", "number", "nr", "sku", "uuid"})
_SUPERIORS = frozenset({"manager", "parent", "supervisor", "boss"})
_IN_EVERY_TABLE = frozenset({"id", "code", "key", "name", "no", "nr", "number", "title"})
_KEY_TYPE = re.compile(r"\w*int(eger)?(\W.*)?|uuid", re.I)


class Place(NamedTuple):
    table: Table
    column: Column

    @property
    def name(self) -> tuple[str, str]:
        return self.table.full_name, self.column.name


def proposed_keys(tables: list[Table]) -> list[tuple[Place, Place]]:
    """Pairs of child and parent, the likeliest first."""
    declaring = {t.origin for t in tables if any(c.references for c in t.columns)}
    filled = [table for table in tables if table.row_count and not table.is_view]
    by_word: dict[str, list[Place]] = {}
    for parent in (place for table in filled for place in _identifying(table)):
        for word in {
            *name_words(parent.column.name),
            *name_words(parent.table.name),
        } - _IN_EVERY_TABLE:
            by_word.setdefault(word, []).append(parent)
    ranked = []
    for child in (Place(t, c) for t in filled for c in t.columns if _can_be_key(c)):
        words, origin = name_words(child.column.name), child.table.origin
        near = [parent for word in words for parent in by_word.get(word, ())]
        near += _identifying(child.table) if _is_superior(words) else ()
        for parent in {parent.name: parent for parent in near}.values():
            # A database that declares foreign keys is taken at its word about its own tables.
            is_settled = origin in declaring and origin == parent.table.origin
            if not (child.column.references or is_settled) and (rank := _rank(child, parent)):
                ranked.append((rank, child, parent))
    return [(child, parent) for _, child, parent in sorted(ranked, key=lambda each: each[0])]


def _identifying(table: Table) -> Iterator[Place]:
    declared = [column for column in table.columns if column.primary_key]
    for column in filter(_can_be_key, table.columns):
        is_named_so = name_words(column.name)[-1] in _KEY_WORDS | {"name"}
        if is_named_so or column is table.columns[0] or declared == [column]:
            yield Place(table, column)


def _rank(child: Place, parent: Place) -> int | None:
    if child.name == parent.name or child.column.is_text != parent.column.is_text:
        return None
    own, theirs = name_words(child.column.name), name_words(parent.column.name)
    entity = name_words(parent.table.name)
    # In stores, `id` and `store_id` stand for the row, and `brand_id` does not.
    is_identity = set(theirs) - _KEY_WORDS - {"name"} <= set(entity)
    if child.table is parent.table:
        return 2 if _is_superior(own) and is_identity and theirs[-1] in _KEY_WORDS else None
    subject = [word for word in own if word not in _KEY_WORDS and word != "name"]
    # A bare `store` may hold ids, but `stores` and `orders_per_store` hold counts.
    is_bare = child.column.name.casefold() == own[0]
    could_point = own[-1] in _KEY_WORDS or child.column.is_text
    childs_entity = name_words(child.table.name)
    is_childs_identity = subject == list(childs_entity)
    names_parent = (
        bool(subject) and subject[-1] in entity and set(theirs) - _KEY_WORDS <= {*own, "name"}
    )
    if is_identity and names_parent and (could_point or is_bare) and not is_childs_identity:
        if subject[-1] == entity[-1]:
            return 1 if len(entity) <= len(subject) else 2
        if subject[-1] not in childs_entity:
            return 3
    if own == theirs and could_point and not _IN_EVERY_TABLE.issuperset(own):
        is_parents_key = is_identity or parent.column is parent.table.columns[0]
        return 4 if is_parents_key and not is_childs_identity else None
    return None


def _is_superior(words: tuple[str, ...]) -> bool:
    return words == ("report", "to") or (bool(_SUPERIORS & set(words)) and words[-1] in _KEY_WORDS)


def _can_be_key(column: Column) -> bool:
    return bool(name_words(column.name)) and (
        column.is_text or bool(_KEY_TYPE.fullmatch(column.type))
    )
