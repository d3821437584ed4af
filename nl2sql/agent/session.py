"""An opened source with what is known about it. Every way in starts its runs here."""

import asyncio
import threading
import uuid
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from nl2sql.agent.actions import Actions
from nl2sql.agent.flow import answer_question, run_written_sql, vote_on_recorded
from nl2sql.agent.prefix import build_prefix
from nl2sql.agent.question import checked_question
from nl2sql.agent.replay import Replay
from nl2sql.agent.run import Run
from nl2sql.agent.tools import TOOL_SPECS
from nl2sql.catalog.cache import CatalogCache
from nl2sql.catalog.catalog import Catalog
from nl2sql.errors import SourceError
from nl2sql.models.provider import Models
from nl2sql.settings import Effort, Settings
from nl2sql.sources.opening import open_source
from nl2sql.sources.source import Source
from nl2sql.trace.events import (
    Action,
    Event,
    ModelRequested,
    Parent,
    Prefix,
    RunOptions,
    RunStarted,
)
from nl2sql.trace.files import new_run_id, started, trace_path

Report = Callable[[str], None]


class Session:
    source: Source
    catalog: Catalog
    _cache: CatalogCache

    def __init__(self, names: Sequence[str], settings: Settings, notes: str) -> None:
        self.names = list(names)
        self.settings = settings
        self.notes = notes
        self.conversation_id = uuid.uuid4().hex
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
        fingerprint = source.fingerprint()
        cache = CatalogCache(source, self.settings.folders.cache)
        catalog = await source.use(cache.load)
        self.close()
        self.source, self.catalog, self._fingerprint = source, catalog, fingerprint
        self._cache = cache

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

    def new_conversation(self) -> None:
        self.conversation_id = uuid.uuid4().hex

    def ask(self, question: str, models: Models, effort: Effort, today: date | None = None) -> Run:
        options = RunOptions.of(self.settings, effort)
        return self._question_run(question, models, options, today or date.today())

    def vote_on(self, question: str, replies: Sequence[str]) -> Run:
        """A run in which recorded SQL stands in for the model."""
        options = RunOptions.of(self.settings, Effort.THOROUGH)
        start = self._start(
            question=checked_question(question), today=date.today(), options=options
        )
        return Run(
            start, lambda run: vote_on_recorded(self._actions(run), replies), self._path(start)
        )

    def fork(self, events: list[Event], edit: Action | str, models: Models) -> Run:
        """A run that goes as `events` did until the edited action, or asks an edited question."""
        origin = started(events)
        parent = Parent(run_id=origin.run_id, seq=0 if isinstance(edit, str) else edit.seq)
        if isinstance(edit, str):
            return self._question_run(edit, models, origin.options, origin.today, parent=parent)
        before = events[: edit.seq]
        calls = {(e.model, e.replayed) for e in before if isinstance(e, ModelRequested)}
        return self._question_run(
            origin.question,
            models,
            origin.options,
            origin.today,
            Replay(before, edit),
            parent=parent,
            replayed_prefixes=[origin.prefix(*call) for call in sorted(calls)],
        )

    def run_sql(self, sql: str, title: str, parent: Parent | None = None, keep: bool = True) -> Run:
        """Guard and run the user's own SQL. With `keep`, the run has a trace file."""
        start = self._start(question=title, today=date.today(), parent=parent)
        return Run(
            start,
            lambda run: run_written_sql(self._actions(run), sql),
            self._path(start) if keep else None,
        )

    def _question_run(
        self,
        question: str,
        models: Models,
        options: RunOptions,
        today: date,
        replay: Replay | None = None,
        **particulars: Any,
    ) -> Run:
        if not self.catalog.tables:
            raise SourceError(f"{self.source.name} has no tables. Open another source.")
        start = self._start(
            question=checked_question(question),
            today=today,
            options=options,
            prefixes=self._prefixes(models, options, today),
            **particulars,
        )
        return Run(
            start,
            lambda run: answer_question(self._actions(run), models, self.indexed()),
            self._path(start),
            replay,
        )

    def _actions(self, run: Run) -> Actions:
        return Actions(run, self.source, self.catalog)

    def _prefixes(self, models: Models, options: RunOptions, today: date) -> list[Prefix]:
        tools = list(TOOL_SPECS.values()) if options.tool_rounds else []
        return [
            build_prefix(
                model.info,
                self.catalog,
                tools if model is models.react else [],
                self.notes,
                today,
                self.settings.context_tokens,
                options.sample_values,
                # They call no tool, which would be a poor lead for a model that is there for that.
                examples=bool(options.examples) and model is models.main,
            )
            for model in dict.fromkeys([models.main, models.react])
        ]

    def _start(self, **particulars: Any) -> RunStarted:
        return RunStarted(
            run_id=new_run_id(),
            conversation_id=self.conversation_id,
            source=self.source.name,
            source_names=self.source.names,
            dialect=self.source.dialect,
            tables=self.catalog.tables,
            **particulars,
        )

    def _path(self, start: RunStarted) -> Path:
        return trace_path(self.settings.folders.traces, start.run_id)
