"""Hold an open source together with all that is known about it."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from datetime import date

from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.definition_keeper import DefinitionKeeper
from nl2sql.agent.intent.phrasing import points_back
from nl2sql.catalog.cache import CatalogCache
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.corrections import corrected, why_unfit
from nl2sql.catalog.knowledge.entries import KeyCorrection, question_key
from nl2sql.catalog.knowledge.note_files import notes_beside
from nl2sql.catalog.knowledge.notes import Notes
from nl2sql.catalog.knowledge.staleness import why_stale
from nl2sql.catalog.knowledge.store import Knowledge, KnowledgeFile
from nl2sql.catalog.periods import periods_in
from nl2sql.errors import UsageError
from nl2sql.parameters.swapping import SavedQuery, swappable, swapped
from nl2sql.semantics.definitions import Definitions
from nl2sql.settings import Settings
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.source import Source, file_state

_OnProgress = Callable[[str], None]
_MOST_NOTICES = 3


class Workspace:
    """A workspace is an open source with its catalog, its notes and the user's saved knowledge."""

    source: Source
    catalog: Catalog  # with the notes' comments and keys, and the user's corrections
    notes: Notes
    knowledge: KnowledgeFile
    _cache: CatalogCache
    _found: Catalog  # as the source gave it, with nothing of the user's, for the cache
    _noted: Catalog  # with the notes, and without the corrections
    _keeper: DefinitionKeeper

    def __init__(self, names: Sequence[str], settings: Settings, notes: Notes) -> None:
        self.names = list(names)
        self.settings = settings
        self.given_notes = notes
        # These two are as `read_knowledge` last found them.
        self.corrections: Sequence[KeyCorrection] = ()
        self.last_definitions = Definitions()
        self._unusable: list[str] = []  # what is wrong with the knowledge file, or a key in it
        self._knowledge_state: object = None
        self._fingerprint: object = None
        self._indexing: asyncio.Task[None] | None = None

    @classmethod
    async def open(
        cls,
        names: Sequence[str],
        settings: Settings,
        notes: Notes | str = "",
        progress: _OnProgress = lambda _: None,
    ) -> "Workspace":
        """Open the named sources as one. Without `notes`, those beside the source are read."""
        workspace = cls(names, settings, Notes(notes) if isinstance(notes, str) else notes)
        await workspace._load(progress)
        return workspace

    async def refresh(self, progress: _OnProgress = lambda _: None) -> bool:
        """Read the source again if it has changed, and return whether it had."""
        has_changed = self.source.fingerprint() != self._fingerprint
        if has_changed:
            await self._load(progress)
        elif self.has_unread_knowledge:
            await self.read_knowledge()
        return has_changed

    async def _load(self, progress: _OnProgress) -> None:
        cancelled = threading.Event()
        try:
            source = await asyncio.to_thread(
                open_source, self.names, self.settings, progress, cancelled
            )
        finally:
            cancelled.set()
        notes = await asyncio.to_thread(self._notes_for, source)
        fingerprint = source.fingerprint()
        cache = CatalogCache(source, self.settings.folders.cache)
        found = await source.use(cache.load)
        notes, catalog = await asyncio.to_thread(notes.fitted, found)
        self.close()
        self.source, self.catalog, self._fingerprint = source, catalog, fingerprint
        self._cache, self._found, self.notes = cache, found, notes
        self._noted, self._keeper = catalog, DefinitionKeeper(source, catalog)
        self.knowledge, self.corrections = KnowledgeFile(self.settings, source.names), ()
        await self.read_knowledge()

    @property
    def has_unread_knowledge(self) -> bool:
        """Tell whether the knowledge file has been written since `read_knowledge` read it."""
        return self._state_of_knowledge() != self._knowledge_state

    def _state_of_knowledge(self) -> object:
        try:
            return file_state(self.knowledge.path)
        except OSError as error:
            return error.errno

    async def read_knowledge(self) -> None:
        """Apply the saved keys to the catalog, and bind the terms before a question needs them."""
        self._knowledge_state = self._state_of_knowledge()
        try:
            saved, self._unusable = self.knowledge.read(), []
        except (UsageError, OSError) as error:  # The source can still be looked at.
            saved, self._unusable = Knowledge(), [f"Nothing that you saved is used. {error}"]
        if list(saved.keys) != list(self.corrections):
            self.corrections, self.catalog = saved.keys, corrected(self._noted, saved.keys)
        self._unusable += [
            f"{self.knowledge.path}: your correction of the key on {each.table}.{each.column} is "
            f"left out, since {why}. Correct or delete it there."
            for each in saved.keys
            if (why := why_unfit(each, self.catalog))
        ]
        self.last_definitions = await asyncio.to_thread(self.definitions, saved)

    def _notes_for(self, source: Source) -> Notes:
        if self.given_notes != Notes() or not self.settings.read_notes:
            return self.given_notes
        beside = notes_beside(source.names)
        source.notices += [f"The model reads the notes in {path}." for path in beside]
        return Notes.joined(beside.values())

    def notices(self, in_full: bool = False) -> list[str]:
        """Return what the user should know about how the source and its notes were read."""
        left_out = self.notes.left_out if in_full else _in_brief(self.notes.left_out)
        return [*self.source.notices, *left_out, *self.last_definitions.problems, *self._unusable]

    def definitions(self, saved: Knowledge) -> Definitions:
        """Return the measures and filters of the notes and of `saved`, whose terms win.

        Only a term that is new since the last call costs a query.
        """
        terms = [*self.notes.terms, *saved.terms]
        return self._keeper.bound(terms, {**self.notes.origins, **saved.origins})

    def indexed(self) -> "asyncio.Task[None]":
        """Start indexing the stored values in the background. Await it to have them all."""
        if self._indexing is None:
            self._indexing = asyncio.create_task(self._cache.index(self._found))
        return self._indexing

    def close(self) -> None:
        """Stop the indexing, which is all that holds a connection between runs."""
        if self._indexing:
            self._indexing.cancel()
        self._indexing = None

    def is_own(self, run: Previous) -> bool:
        """Return whether a run was made on this source."""
        return sorted(run.start.source_names) == sorted(self.source.names)

    def require_own(self, run: Previous) -> Previous:
        """Return the run, or refuse it if it was made on another source."""
        if not self.is_own(run):
            raise UsageError(
                f"Run {run.start.run_id} is about another source, {run.start.source}. "
                "Continue it there, or ask a new question."
            )
        return run

    async def saved_query(self, request: Request) -> SavedQuery | None:
        """Return the SQL that the user confirmed for this question, or for it with other values."""
        question, thread = request.question, request.thread
        key, examples = question_key(question), self.knowledge.read().examples
        if not examples or periods_in(question, date.today()):
            return None
        if thread.is_follow_up or (thread.earlier and points_back(question, self.catalog)):
            return None
        if (saved := next((e for e in examples if e.key == key), None)) is None:
            if request.needs_model or not (near := swappable(question, examples)):
                return None
            return await self.source.use(lambda c: swapped(question, near, self.catalog, c))
        is_usable = saved.stands_alone and not await self.source.use(
            lambda c: why_stale(saved, self.catalog, c)
        )
        return SavedQuery(saved.sql) if is_usable else None


def _in_brief(left_out: Sequence[str]) -> list[str]:
    """Return the first few things that were left out of the notes, and where to see the rest."""
    if len(left_out) <= _MOST_NOTICES:
        return list(left_out)
    first = left_out[: _MOST_NOTICES - 1]
    rest = f"{len(left_out) - len(first):,} more parts of the notes are left out."
    return [*first, f"{rest} `nl2sql schema` lists them, given the same source and --notes."]
