"""Ground: what can be told to the model about a question without asking any model."""

import asyncio
import time
from collections.abc import Sequence
from itertools import groupby, islice

from nl2sql.agent.prompts import messages
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.stages.prune import Pruner
from nl2sql.agent.stages.triage import Understood, triage
from nl2sql.catalog.ddl import as_name, as_table_name
from nl2sql.catalog.examples.bank import nearest_examples
from nl2sql.catalog.knowledge.entries import Entry, SavedExample, Term, similar, terms_in
from nl2sql.catalog.knowledge.notes import Notes
from nl2sql.catalog.knowledge.staleness import why_stale, why_term_is_stale
from nl2sql.catalog.knowledge.store import Knowledge
from nl2sql.catalog.mentions import named_columns
from nl2sql.catalog.periods import periods_in
from nl2sql.catalog.values import Mention
from nl2sql.models.embedding import Embedder
from nl2sql.trace.answer import Turn
from nl2sql.trace.events import Grounded
from nl2sql.trace.live import Notice

_WAIT_FOR_INDEX = 2  # seconds, after which what is indexed so far must do
_PLACES_PER_PHRASE = 3
_MOST_HINTS = 8
_MOST_SAVED = 2
_CHARACTERS_OF_NOTES = 2400


class Grounder:
    def __init__(
        self, actions: Actions, notes: Notes, knowledge: Knowledge, embedder: Embedder | None
    ) -> None:
        self._actions = actions
        self._notes = notes
        self._knowledge = knowledge
        self._embedder = embedder
        self._pruner = Pruner(actions, embedder)

    async def ground(self, indexing: "asyncio.Task[None]") -> None:
        began = time.perf_counter()
        if recorded := self._actions.run.replay.groundings:
            return self._actions.adopt(recorded.popleft())
        await asyncio.wait([indexing], timeout=_WAIT_FOR_INDEX)
        found = await self._look_up()
        return self._actions.adopt(
            found.model_copy(update={"seconds": time.perf_counter() - began})
        )

    async def widen(self, sql: str) -> None:
        """Choose a pruned schema again, if a query names a table that was left out of it."""
        actions, began = self._actions, time.perf_counter()
        if not self._pruner.misses_a_table_of(sql):
            return None
        if recorded := actions.run.replay.groundings:
            return actions.adopt(recorded.popleft())
        wider = await self._pruner.pruned(actions.grounded)
        return actions.adopt(wider.model_copy(update={"seconds": time.perf_counter() - began}))

    async def _look_up(self) -> Grounded:
        actions, start = self._actions, self._actions.run.start
        understood = await triage(actions, self._terms(), self._notes.words, self._embedder)
        question = understood.question
        has_notes = "notes" in start.prefixes[0].parts
        grounded = Grounded(
            hints=[],
            question=question if question != start.question else "",
            follows=understood.follows,
            terms=understood.terms,
            periods=periods_in(" ".join([question, *understood.terms.values()]), start.today),
            saved=await self._saved(question),
            notes=[] if has_notes else self._notes.sections_for(question, _CHARACTERS_OF_NOTES),
            assumptions=understood.assumptions,
            doubts=understood.doubts,
        )
        if start.prefixes[0].is_pruned:
            grounded = await self._pruner.pruned(grounded)
        if actions.options.grounding:
            grounded = self._with_names(grounded, understood)
        # The query that it builds on is a better pattern than any of ours.
        if actions.options.examples and not understood.follows:
            grounded = await self._with_patterns(grounded, understood)
        return grounded

    def _terms(self) -> list[Term]:
        """Those in the question. The user's saved ones win over the notes'."""
        terms = {term.key: term for term in (*self._notes.terms, *self._knowledge.terms)}
        used = [term for _, term in terms_in(self._actions.question, terms.values())]
        catalog = self._actions.catalog
        return [term for term in used if self._is_usable(term, why_term_is_stale(term, catalog))]

    async def _saved(self, question: str) -> list[Turn]:
        actions = self._actions
        near = similar(
            question, self._knowledge.examples, min(_MOST_SAVED, actions.options.examples)
        )
        if not near:
            return []
        reasons = await actions.source.use(
            lambda c: [why_stale(e, actions.catalog, c) for e in near]
        )
        usable: list[SavedExample] = [
            e for e, why in zip(near, reasons, strict=True) if self._is_usable(e, why)
        ]
        return [Turn(question=each.question, sql=each.sql) for each in usable]

    def _is_usable(self, entry: Entry, why_not: str | None) -> bool:
        if why_not:
            what = f"The {entry.noun} '{entry.texts[0]}'"
            message = f"{what} no longer fits the schema, and is left out: {why_not}"
            self._actions.run.tell(Notice(message))
        return not why_not

    def _with_names(self, grounded: Grounded, understood: Understood) -> Grounded:
        catalog, kept = self._actions.catalog, {each.table for each in grounded.kept}
        values = [each for each in understood.values if not kept or each.table in kept]
        columns = [
            f"{as_table_name(table)}.{as_name(column.name, table.dialect)}"
            for table, column in named_columns(understood.question, catalog)
            if not kept or table.full_name in kept
        ]
        names = {"hints": _hints(values, catalog.dialect), "columns": columns[:_MOST_HINTS]}
        return grounded.model_copy(update=names)

    async def _with_patterns(self, grounded: Grounded, understood: Understood) -> Grounded:
        catalog, room = self._actions.catalog, self._actions.options.examples - len(grounded.saved)
        phrases = [mention.phrase for mention in understood.values]
        near = await nearest_examples(
            understood.question, catalog.names, phrases, self._embedder, room
        )
        examples = [messages.example_text(example, catalog.dialect) for example in near.examples]
        return grounded.model_copy(update={"examples": examples, "by_meaning": near.by_meaning})


def _hints(named: Sequence[Mention], dialect: str) -> list[str]:
    by_phrase = groupby(named, key=lambda mention: mention.phrase)
    kept = (mention for _, places in by_phrase for mention in islice(places, _PLACES_PER_PHRASE))
    return list(dict.fromkeys(messages.hint_text(each, dialect) for each in kept))[:_MOST_HINTS]
