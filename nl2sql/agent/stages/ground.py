"""Ground: gather what can be told to the model about a question, without asking any model."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby, islice

from nl2sql.agent.intent.glossary import Glossary
from nl2sql.agent.intent.vocabulary import speaks_of_now
from nl2sql.agent.prompts import messages
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.replay import Replay
from nl2sql.agent.runtime.state import RunState
from nl2sql.agent.stages.declines import named_in
from nl2sql.agent.stages.prune import Pruner
from nl2sql.agent.stages.triage import Understood, triage
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.ddl import as_name, as_table_name
from nl2sql.catalog.examples.bank import nearest_examples
from nl2sql.catalog.knowledge.entries import Entry, SavedExample, similar
from nl2sql.catalog.knowledge.staleness import why_stale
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
    """The grounder matches a question to terms, values, columns, dates and examples."""

    def __init__(
        self,
        state: RunState,
        actions: Actions,
        replay: Replay,
        workspace: Workspace,
        knowledge: Knowledge,
        embedder: Embedder | None,
    ) -> None:
        self._state = state
        self._actions = actions
        self._recorded = replay.groundings
        self._source, self._notes = workspace.source, workspace.notes
        self._knowledge = knowledge
        self._start_indexing = workspace.indexed
        self._embedder = embedder
        self._pruner = Pruner(state, embedder)

    async def ground(self) -> None:
        """Ground the question, or take the grounding that a fork's parent recorded."""
        await self._adopt(self._look_up)

    async def widen(self, sql: str) -> None:
        """Choose a pruned schema again, if a query names a table that was left out of it."""
        if self._pruner.misses_a_table_of(sql):
            await self._adopt(lambda: self._pruner.pruned(self._state.grounded))

    async def _adopt(self, find: Callable[[], Awaitable[Grounded]]) -> None:
        """Make the next recorded grounding the run's own, or else the one that `find` gives."""
        if self._recorded:
            grounded = self._recorded.popleft()
        else:
            began = time.perf_counter()
            grounded = await find()
            grounded = grounded.model_copy(update={"seconds": time.perf_counter() - began})
        self._state.grounded = grounded
        self._actions.emit(grounded)

    async def _look_up(self) -> Grounded:
        await asyncio.wait([self._start_indexing()], timeout=_WAIT_FOR_INDEX)
        state, actions, start = self._state, self._actions, self._state.start
        terms = [*self._notes.terms, *self._knowledge.terms]  # The user's saved ones win.
        glossary = Glossary(terms, state.catalog, self._is_usable)
        understood = await triage(state, actions, glossary, self._notes.words, self._embedder)
        question = understood.question
        saved = await self._saved_examples(question)
        # A saved example that uses the word shows how the user wants it computed.
        proposed = {
            word: sql
            for word, sql in understood.proposed.items()
            if not any(named_in(each.question, [word]) for each in saved)
        }
        has_notes = "notes" in start.prefixes[0].parts
        grounded = Grounded(
            hints=[],
            question=question if question != start.question else "",
            follows=understood.follows,
            terms=glossary.with_parts(understood.terms),
            proposed=proposed,
            periods=periods_in(" ".join([question, *understood.terms.values()]), start.today),
            saved=saved,
            notes=[] if has_notes else self._notes.sections_for(question, _CHARACTERS_OF_NOTES),
            assumptions=understood.assumptions,
            doubts=understood.doubts,
            unknown_words=understood.unknown_words,
            undefined_measures=understood.undefined_measures,
            money_word=understood.money_word,
            today=start.today if speaks_of_now(question, understood.terms.values()) else None,
        )
        if start.prefixes[0].is_pruned:
            grounded = await self._pruner.pruned(grounded)
        if state.options.grounding:
            grounded = self._with_names(grounded, understood)
        # For a follow-up, the query that it builds on is a better pattern than any of ours.
        if state.options.examples and not understood.follows:
            grounded = await self._with_patterns(grounded, understood)
        return grounded

    async def _saved_examples(self, question: str) -> list[Turn]:
        state = self._state
        near = similar(question, self._knowledge.examples, min(_MOST_SAVED, state.options.examples))
        if not near:
            return []
        reasons = await self._source.use(lambda c: [why_stale(e, state.catalog, c) for e in near])
        usable: list[SavedExample] = [
            e for e, why in zip(near, reasons, strict=True) if self._is_usable(e, why)
        ]
        return [
            Turn(question=each.question, sql=each.sql, flat_sql=each.flat_sql) for each in usable
        ]

    def _is_usable(self, entry: Entry, why_not: str | None) -> bool:
        """Return whether a saved entry still fits the schema, and tell the user if not."""
        if why_not:
            what = f"The {entry.noun} '{entry.texts[0]}'"
            message = f"{what} no longer fits the schema, and is left out: {why_not}"
            self._actions.tell(Notice(message))
        return not why_not

    def _with_names(self, grounded: Grounded, understood: Understood) -> Grounded:
        """Add the stored values and the columns that the question names."""
        catalog, kept = self._state.catalog, {each.table for each in grounded.kept}
        values = [each for each in understood.values if not kept or each.table in kept]
        columns = [
            f"{as_table_name(table)}.{as_name(column.name, table.dialect)}"
            for table, column in named_columns(understood.question, catalog)
            if not kept or table.full_name in kept
        ]
        names = {"hints": _hints(values, catalog.dialect), "columns": columns[:_MOST_HINTS]}
        return grounded.model_copy(update=names)

    async def _with_patterns(self, grounded: Grounded, understood: Understood) -> Grounded:
        """Add the query patterns that are nearest to the question."""
        catalog, room = self._state.catalog, self._state.options.examples - len(grounded.saved)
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
