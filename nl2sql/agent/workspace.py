"""An opened source with what is known about it. Every way in starts its runs here."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.intent.follow_up import points_back
from nl2sql.agent.prompts.prefix import PrefixBuilder
from nl2sql.agent.question import checked_question
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.replay import Replay
from nl2sql.agent.runtime.run import Run
from nl2sql.agent.stages.flow import answer_question, run_written_sql, vote_on_recorded
from nl2sql.agent.stages.ground import Grounder
from nl2sql.catalog.cache import CatalogCache
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import question_key
from nl2sql.catalog.knowledge.notes import Notes, notes_beside, read_notes
from nl2sql.catalog.knowledge.staleness import why_stale
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.catalog.periods import periods_in
from nl2sql.errors import SourceError, UsageError
from nl2sql.models.provider import Models
from nl2sql.settings import Effort, Settings
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.source import Source
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import (
    Action,
    Event,
    ModelRequested,
    Parent,
    RunOptions,
    RunStarted,
    Thread,
)
from nl2sql.trace.files import new_run_id, started, trace_path

Report = Callable[[str], None]


class Session:
    source: Source
    catalog: Catalog
    notes: Notes
    knowledge: KnowledgeFile
    _cache: CatalogCache

    def __init__(self, names: Sequence[str], settings: Settings, notes: str) -> None:
        self.names = list(names)
        self.settings = settings
        self._given_notes = notes
        self._fingerprint: object = None
        self._indexing: asyncio.Task[None] | None = None

    @classmethod
    async def open(
        cls,
        names: Sequence[str],
        settings: Settings,
        notes: str = "",
        progress: Report = lambda _: None,
    ) -> "Session":
        session = cls(names, settings, notes)
        await session._load(progress)
        return session

    async def refresh(self, progress: Report = lambda _: None) -> bool:
        """Read the source again if it has changed on disk, and say whether it had."""
        has_changed = self.source.fingerprint() != self._fingerprint
        if has_changed:
            await self._load(progress)
        return has_changed

    async def _load(self, progress: Report) -> None:
        cancelled = threading.Event()
        try:
            source = await asyncio.to_thread(
                open_source, self.names, self.settings, progress, cancelled
            )
        finally:
            cancelled.set()
        notes = self._notes_for(source)
        fingerprint = source.fingerprint()
        cache = CatalogCache(source, self.settings.folders.cache)
        catalog = await source.use(cache.load)
        self.close()
        self.source, self.catalog, self._fingerprint = source, catalog, fingerprint
        self._cache, self.notes = cache, notes
        self.knowledge = KnowledgeFile(self.settings, source.names)

    def _notes_for(self, source: Source) -> Notes:
        if self._given_notes or not self.settings.read_notes:
            return Notes(self._given_notes)
        files = notes_beside(source.names)
        source.notices += [f"The model reads the notes in {file}." for file in files]
        return Notes("\n\n".join(map(read_notes, files)))

    def indexed(self) -> "asyncio.Task[None]":
        """Start indexing the stored values in the background. Await it to have them all."""
        if self._indexing is None:
            self._indexing = asyncio.create_task(self._cache.index(self.catalog))
        return self._indexing

    def close(self) -> None:
        """Stop the indexing, which is all that holds a connection between runs."""
        if self._indexing:
            self._indexing.cancel()
        self._indexing = None

    def is_own(self, run: Previous) -> bool:
        return sorted(run.start.source_names) == sorted(self.source.names)

    def require_own(self, run: Previous) -> Previous:
        if not self.is_own(run):
            raise UsageError(
                f"Run {run.start.run_id} is about another source, {run.start.source}. "
                "Continue it there, or ask a new question."
            )
        return run

    async def without_model(self, request: Request) -> Run | None:
        """A run of a reading that the user picked, or of the SQL saved for this very question."""
        if request.sql:
            return self.run_sql(request.sql, request)
        question, thread = request.question, request.thread
        key = question_key(question)
        saved = next((e for e in self.knowledge.read().examples if e.key == key), None)
        if not saved or not saved.stands_alone or periods_in(question, date.today()):
            return None
        if thread.is_follow_up or (thread.earlier and points_back(question, self.catalog)):
            return None
        if await self.source.use(lambda connection: why_stale(saved, self.catalog, connection)):
            return None
        start = self._start(request, today=date.today())
        return Run(
            start,
            lambda run: run_written_sql(self._actions(run), saved.sql, is_saved=True),
            self._path(start),
        )

    def ask(
        self,
        request: Request | str,
        models: Models,
        effort: Effort,
        today: date | None = None,
        pipeline: bool = False,
    ) -> Run:
        request = Request(checked_question(request)) if isinstance(request, str) else request
        switches = {"assume": request.assume, "pipeline": pipeline}
        settings = self.settings.model_copy(update={k: on for k, on in switches.items() if on})
        if not settings.history:
            request = replace(request, thread=request.thread.model_copy(update={"earlier": []}))
        options = RunOptions.of(settings, effort)
        return self._question_run(request, models, options, today or date.today())

    def vote_on(self, request: Request, replies: Sequence[str]) -> Run:
        """A run in which recorded SQL stands in for the model."""
        options = RunOptions.of(self.settings, Effort.THOROUGH)
        start = self._start(request, today=date.today(), options=options)
        return Run(
            start, lambda run: vote_on_recorded(self._actions(run), replies), self._path(start)
        )

    def fork(self, events: list[Event], edit: Action | str, models: Models) -> Run:
        """A run that goes as `events` did until the edited action, or asks an edited question."""
        origin = started(events)
        parent = Parent(run_id=origin.run_id, seq=0 if isinstance(edit, str) else edit.seq)
        if isinstance(edit, str):
            thread = Thread(run_id=origin.thread.run_id, earlier=origin.thread.earlier)
            request = Request(checked_question(edit), origin.conversation_id, thread)
            return self._question_run(request, models, origin.options, origin.today, parent=parent)
        before = events[: edit.seq]
        calls = {(e.model, e.replayed) for e in before if isinstance(e, ModelRequested)}
        return self._question_run(
            Request(origin.question, origin.conversation_id, origin.thread),
            models,
            origin.options,
            origin.today,
            Replay(before, edit),
            parent=parent,
            replayed_prefixes=[origin.prefix(*call) for call in sorted(calls)],
        )

    def run_sql(
        self, sql: str, request: Request | str, parent: Parent | None = None, keep: bool = True
    ) -> Run:
        """Guard and run the user's own SQL, under a title. With `keep`, it has a trace file."""
        request = Request(request) if isinstance(request, str) else request
        start = self._start(request, today=date.today(), parent=parent)
        return Run(
            start,
            lambda run: run_written_sql(self._actions(run), sql),
            self._path(start) if keep else None,
        )

    def _question_run(
        self,
        request: Request,
        models: Models,
        options: RunOptions,
        today: date,
        replay: Replay | None = None,
        **particulars: Any,
    ) -> Run:
        if not self.catalog.tables:
            raise SourceError(f"{self.source.name} has no tables. Open another source.")
        knowledge, context = self.knowledge.read(), self.settings.context_tokens
        prefixes = PrefixBuilder(self.catalog, self.notes.text, today, options, context).build(
            models
        )
        start = self._start(request, today=today, options=options, prefixes=prefixes, **particulars)

        async def flow(run: Run) -> Answer:
            actions = Actions(run, self.source, self.catalog, models.fallback)
            grounder = Grounder(actions, self.notes, knowledge, models.embedder)
            return await answer_question(actions, models, grounder, self.indexed())

        return Run(start, flow, self._path(start), replay)

    def _actions(self, run: Run) -> Actions:
        return Actions(run, self.source, self.catalog)

    def _start(self, request: Request, **particulars: Any) -> RunStarted:
        return RunStarted(
            run_id=new_run_id(),
            conversation_id=request.conversation_id,
            question=request.question,
            thread=request.thread,
            source=self.source.name,
            source_names=self.source.names,
            dialect=self.source.dialect,
            tables=self.catalog.tables,
            **particulars,
        )

    def _path(self, start: RunStarted) -> Path:
        return trace_path(self.settings.folders.traces, start.run_id)
