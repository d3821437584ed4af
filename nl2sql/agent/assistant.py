"""A session with its models and its Langfuse courier: all that Python, HTTP and MCP call."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.own_sql import answer_own_sql
from nl2sql.agent.question import checked_question
from nl2sql.agent.runtime.run import Run
from nl2sql.agent.warm_up import read_ahead
from nl2sql.agent.workspace import Session
from nl2sql.catalog.knowledge.notes import read_notes
from nl2sql.catalog.values import ValueMatch
from nl2sql.errors import ModelError
from nl2sql.models.chat import Progress
from nl2sql.models.provider import Models, Provider
from nl2sql.settings import Effort, Settings
from nl2sql.sources.schema import Schema
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import Event
from nl2sql.trace.files import TraceError, read_trace, trace_path
from nl2sql.trace.langfuse.courier import Courier
from nl2sql.trace.live import Notice, Update

RUN_ID = r"^[0-9]{8}-[0-9]{6}-[0-9a-f]{9}$"

Tell = Callable[[str], None]
OnEvent = Callable[[Event], object]


class Assistant:
    def __init__(self, session: Session, provider: Provider, tell: Tell) -> None:
        self.session = session
        self.provider = provider
        self.settings = session.settings
        self._tell = tell
        self._told_problem: str | None = None
        self._courier: Courier = Courier(self.settings, self._tell_langfuse_problem)
        self._running: set[Run] = set()
        self._refreshing = asyncio.Lock()
        self._is_stopping = False

    @classmethod
    async def open(
        cls, names: Sequence[str], settings: Settings, notes: Path | None, tell: Tell
    ) -> "Assistant":
        """No model is called, so one that is down keeps nobody from the schema."""
        session = await Session.open(names, settings, read_notes(notes) if notes else "", tell)
        assistant = cls(session, await Provider.choose(settings), tell)
        for notice in filter(None, [*session.source.notices, assistant.provider.notice]):
            tell(notice)
        session.indexed()
        assistant._courier.start()
        assistant._tell_langfuse_problem()
        return assistant

    def request(
        self, question: str, continue_run: str | None = None, assume: bool = False
    ) -> Request:
        """Raises a UsageError at once, before any work, for what cannot be asked."""
        if continue_run is None:
            return Request(checked_question(question), assume=assume)
        previous = Previous.of(self.events_of(continue_run))
        request = previous.assuming() if assume and not question else previous.then(question)
        return replace(request, assume=request.assume or assume)

    def events_of(self, run_id: str) -> list[Event]:
        """Only by its whole id, and only a run on this source: a caller never names a file."""
        path = trace_path(self.settings.folders.traces, run_id)
        if re.fullmatch(RUN_ID, run_id) and path.is_file():
            events = read_trace(path)
            if self.session.is_own(Previous.of(events)):
                return events
        raise TraceError("This source has no run with that id. Give the `run_id` of an answer.")

    async def answer(
        self,
        request: Request,
        effort: Effort | None = None,
        pipeline: bool = False,
        on_event: OnEvent = lambda _: None,
    ) -> Answer:
        session = await self._current()
        effort = effort or self.settings.effort or self.provider.default_effort
        try:
            saved = None if pipeline else await session.without_model(request)
            run = saved or session.ask(request, await self.models(), effort, pipeline=pipeline)
        except ModelError as error:
            return Answer.failed(request.question, str(error))
        run.subscribe(partial(self._follow, on_event))
        if self._is_stopping:
            run.cancel()
        self._courier.enqueue(run.start.run_id)
        self._running.add(run)
        try:
            return await run.execute()
        finally:
            self._running.discard(run)
            self._courier.wake()

    async def models(self) -> Models:
        return await self.provider.ready(self._tell_progress, self._tell)

    async def warm_up(self) -> None:
        try:
            if self.provider.reads_ahead:
                await read_ahead(self.session, await self.models())
        except ModelError as error:
            self._tell(str(error))

    async def query(self, sql: str) -> Answer:
        return (await answer_own_sql((await self._current()).source, sql))[0]

    async def schema(self) -> Schema:
        session = await self._current()
        source = session.source
        return Schema(source=source.name, dialect=source.dialect, tables=session.catalog.tables)

    async def search(self, term: str) -> list[ValueMatch]:
        session = await self._current()
        catalog, term = session.catalog, checked_question(term)
        return await session.source.use(lambda c: catalog.values.search(c, catalog.tables, term))

    def stop_runs(self) -> None:
        """Those that are going end as cancelled, and so does any that starts later."""
        self._is_stopping = True
        for run in self._running:
            run.cancel()

    async def aclose(self) -> None:
        self.stop_runs()
        while self._running:  # Each writes its last event.
            await asyncio.sleep(0.01)
        self.session.close()
        await self._courier.aclose()
        await self.provider.aclose()

    async def _current(self) -> Session:
        async with self._refreshing:
            if await self.session.refresh(self._tell):
                for notice in self.session.source.notices:
                    self._tell(notice)
        return self.session

    def _follow(self, on_event: OnEvent, update: Update) -> None:
        if isinstance(update, Notice):
            self._tell(update.message)
        elif isinstance(update, Event):
            on_event(update)

    def _tell_progress(self, progress: Progress) -> None:
        if not progress.total:  # There is no terminal here to draw a bar on.
            self._tell(progress.message)

    def _tell_langfuse_problem(self) -> None:
        if (problem := self._courier.problem) and problem != self._told_problem:
            self._told_problem = problem
            self._tell(problem)
