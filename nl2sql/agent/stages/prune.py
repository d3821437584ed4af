"""Give a question its own part of a schema that is too large for the prompt."""

import asyncio
import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.agent.runtime.actions import Actions
from nl2sql.catalog.mentions import mentions, pinned
from nl2sql.catalog.names import nearest
from nl2sql.catalog.pruning.ranking import Ranked
from nl2sql.catalog.pruning.selection import choose_schema
from nl2sql.models.chat import CHARACTERS_PER_TOKEN
from nl2sql.models.embedding import Embedder
from nl2sql.sources.schema import Table
from nl2sql.trace.events import Grounded

_ROOM_FOR_TURNS = 1500  # tokens, where the context is too small for the whole budget


class Pruner:
    def __init__(self, actions: Actions, embedder: Embedder | None) -> None:
        self._actions = actions
        self._embedder = embedder
        self._asked_for: list[Table] = []  # by this run's queries

    def misses_a_table_of(self, sql: str) -> bool:
        if not self._actions.run.start.prefixes[0].is_pruned:
            return False
        kept = {each.table for each in self._actions.grounded.kept}
        new = [table for table in self._tables_of(sql) if table not in self._asked_for]
        self._asked_for += new
        return any(table.full_name not in kept for table in new)

    async def pruned(self, grounded: Grounded) -> Grounded:
        start, catalog = self._actions.run.start, self._actions.catalog
        earlier = start.thread.earlier if grounded.follows else []
        wanted = {
            "pinned": pinned(start.question, catalog),
            "named by a query": self._asked_for,
            "in the last answer": [t for turn in earlier[-1:] for t in self._tables_of(turn.sql)],
        }
        first = [Ranked(table, 0, why) for why, tables in wanted.items() for table in tables]
        known = [*grounded.terms.values(), *grounded.notes, *(each.sql for each in grounded.saved)]
        names = re.findall(r"\w+", " ".join(known))
        noted = {table.full_name for name in names if (table := catalog.table(name))}
        question = " ".join([grounded.question or start.question, *grounded.terms.values()])
        room = min(p.context_tokens - p.tokens - _ROOM_FOR_TURNS for p in start.prefixes)
        room -= len("".join(known)) // CHARACTERS_PER_TOKEN
        tokens = max(min(start.options.schema_tokens, room), 200)
        values = await asyncio.to_thread(mentions, question, catalog)
        chosen = await choose_schema(
            catalog, question, values, tokens, self._embedder, first, noted
        )
        return grounded.model_copy(update={"ddl": chosen.ddl, "kept": chosen.kept})

    def _tables_of(self, sql: str) -> list[Table]:
        """For a name that is no table's, those that are nearest to it."""
        catalog = self._actions.catalog
        try:
            tree = sqlglot.parse_one(sql, read=catalog.dialect)
        except (SqlglotError, RecursionError):
            return []
        own = {cte.alias for cte in tree.find_all(exp.CTE)}
        names: list[str] = []
        for node in tree.find_all(exp.Table):
            name = ".".join(filter(None, [node.db, node.name]))
            if node.name and name not in own:
                real = catalog.table(name) or catalog.table(node.name)
                others = (table.full_name for table in catalog.tables)
                names += [real.full_name] if real else nearest(name, others, 2)
        return list(filter(None, map(catalog.table, names)))
