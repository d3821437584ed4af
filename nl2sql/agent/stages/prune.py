"""Prune: give a question its own part of a schema that is too large for the prompt."""

import asyncio
import re

import sqlglot
from sqlglot.errors import SqlglotError

from nl2sql.agent.runtime.state import RunState
from nl2sql.catalog.mentions import mentions, pinned
from nl2sql.catalog.names import nearest
from nl2sql.catalog.pruning.ranking import Ranked
from nl2sql.catalog.pruning.selection import choose_schema
from nl2sql.models.chat import CHARACTERS_PER_TOKEN
from nl2sql.models.embedding import Embedder
from nl2sql.sources.schema import Table
from nl2sql.sources.scopes import stored_tables
from nl2sql.trace.events import Grounded

_ROOM_FOR_TURNS = 1500  # tokens, where the context is too small for the whole budget


class Pruner:
    """The pruner chooses the tables that the model sees, adding any that its queries ask for."""

    def __init__(self, state: RunState, embedder: Embedder | None) -> None:
        self._state = state
        self._embedder = embedder
        self._asked_for: list[Table] = []  # by this run's queries

    def misses_a_table_of(self, sql: str) -> bool:
        """Note the tables that a query names, and return whether one was left out of the prompt."""
        if not self._state.start.prefixes[0].is_pruned:
            return False
        kept = {each.table for each in self._state.grounded.kept}
        new = [table for table in self._tables_of(sql) if table not in self._asked_for]
        self._asked_for += new
        return any(table.full_name not in kept for table in new)

    async def pruned(self, grounded: Grounded) -> Grounded:
        """Return the grounding with the part of the schema that the model is to be given."""
        start, catalog = self._state.start, self._state.catalog
        earlier = start.thread.earlier if grounded.follows else []
        wanted = {
            "pinned": pinned(start.question, catalog),
            "named by a query": self._asked_for,
            "in the last answer": [t for turn in earlier[-1:] for t in self._tables_of(turn.sql)],
        }
        first = [Ranked(table, 0, why) for why, tables in wanted.items() for table in tables]
        meanings = (grounded.terms | grounded.proposed).values()
        known = [*meanings, *grounded.notes, *(each.sql for each in grounded.saved)]
        names = re.findall(r"\w+", " ".join(known))
        noted = {table.full_name for name in names if (table := catalog.table(name))}
        question = " ".join([grounded.question or start.question, *meanings])
        room = min(p.context_tokens - p.tokens - _ROOM_FOR_TURNS for p in start.prefixes)
        room -= len("".join(known)) // CHARACTERS_PER_TOKEN
        tokens = max(min(start.options.schema_tokens, room), 200)
        values = await asyncio.to_thread(mentions, question, catalog)
        chosen = await choose_schema(
            catalog, question, values, tokens, self._embedder, first, noted
        )
        return grounded.model_copy(update={"ddl": chosen.ddl, "kept": chosen.kept})

    def _tables_of(self, sql: str) -> list[Table]:
        """Return the tables that a query names, or the nearest ones to a name that is wrong."""
        catalog = self._state.catalog
        try:
            tree = sqlglot.parse_one(sql, read=catalog.dialect)
        except (SqlglotError, RecursionError):
            return []
        names: list[str] = []
        for node in stored_tables(tree, catalog.dialect):
            name = ".".join(filter(None, [node.db, node.name]))
            real = catalog.table(name) or catalog.table(node.name)
            others = (table.full_name for table in catalog.tables)
            names += [real.full_name] if real else nearest(name, others, 2)
        return list(filter(None, map(catalog.table, names)))
