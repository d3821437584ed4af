"""Take a question from any front end to its answer. Every question goes this way."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Protocol

from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.front_end import FrontEnd, Unattended
from nl2sql.agent.model_keeper import ModelKeeper
from nl2sql.agent.own_sql import answer_own_sql, may_run
from nl2sql.agent.question import checked_question
from nl2sql.agent.runs import forked_run, question_run, recorded_run, saved_run, sql_run
from nl2sql.agent.runtime.run import Run
from nl2sql.agent.source_keeper import SourceKeeper
from nl2sql.agent.warm_up import displaces, warm_up
from nl2sql.catalog.knowledge.note_files import read_notes
from nl2sql.catalog.values import ValueMatch
from nl2sql.errors import ModelError, Nl2sqlError
from nl2sql.models.provider import Models
from nl2sql.settings import Effort, Settings
from nl2sql.sources.export import export
from nl2sql.sources.query_error import TooExpensive
from nl2sql.sources.schema import Schema
from nl2sql.trace.answer import Answer
from nl2sql.trace.compatibility import as_public
from nl2sql.trace.events import Action, Event, Parent, PublicEvent
from nl2sql.trace.files import TraceError, read_trace, trace_path
from nl2sql.trace.langfuse.courier import Courier
from nl2sql.trace.live import Notice, Update

RUN_ID = r"^[0-9]{8}-[0-9]{6}-[0-9a-f]{9}$"

OnEvent = Callable[[PublicEvent], object]


class SendsRuns(Protocol):
    """A courier takes runs to Langfuse. The app and the commands each have their own kind."""

    def sending(self, run_id: str) -> AbstractContextManager[None]:
        """Queue a run on entry, so that a crash does not lose it, and send it on exit."""

    async def aclose(self) -> None:
        """Stop, without waiting for the runs that are still to be sent."""


class Assistant:
    """The assistant answers questions for the app, the commands, evaluations, Python, HTTP and MCP.

    It opens the source, gets the models ready, decides whether a question needs one, executes the
    run and hands it to Langfuse. Whenever it needs the user, it turns to its front end.

        assistant = Assistant(settings, front_end)
        await assistant.sources.open(["shop.duckdb"])
        answer = await assistant.ask(Request("How many orders are there?"))
        await assistant.aclose()
    """

    def __init__(
        self,
        settings: Settings,
        front_end: FrontEnd,
        courier: SendsRuns | None = None,
        models: Models | None = None,
    ) -> None:
        self.settings = settings
        self.sources = SourceKeeper(settings, front_end)
        self.models = ModelKeeper(settings, front_end, models)
        self._front_end = front_end
        self._courier = courier
        self._running: set[Run] = set()
        self._is_stopping = False
        self._warming: Run | None = None  # Only a front end that stays for more has one.
        self._rewarming: asyncio.Task[None] | None = None

    @classmethod
    async def unattended(
        cls,
        names: Sequence[str],
        settings: Settings,
        notes: Path | None,
        tell: Callable[[str], None],
    ) -> "Assistant":
        """Open an assistant for a program. It calls no model, so it opens even if one is down."""
        courier = Courier(settings, on_problem=tell)
        assistant = cls(settings, Unattended(tell), courier)
        await assistant.sources.open(names, read_notes(notes) if notes else "")
        await assistant.models.chosen_provider()
        courier.start()
        return assistant

    async def ask(
        self,
        request: Request,
        effort: Effort | None = None,
        pipeline: bool = False,
        on_event: OnEvent | None = None,
        today: date | None = None,
        use_saved: bool = True,
    ) -> Answer:
        """Answer a question, asking back through the front end as often as that takes.

        If no model can be had, no run starts, and the answer is a failure with no `run_id`.
        """
        workspace = await self.sources.current()
        # The pipeline is a fixed chain, so it is never cut short by a saved answer.
        use_saved = use_saved and not (pipeline or self.settings.pipeline)

        async def make_run(request: Request) -> Run:
            if request.sql:
                return sql_run(workspace, request.sql, request)
            if use_saved and (saved := await workspace.saved_query(request)):
                return saved_run(workspace, saved, request)
            models = await self.models.ready()
            return question_run(
                workspace, request, models, effort or self.models.effort, today, pipeline
            )

        while True:
            try:
                run = await make_run(request)
            except ModelError as error:
                return Answer.failed(request.question, str(error))
            answer = await self._execute(run, on_event)
            if (clarified := await self._clarified(run)) is None:
                return answer
            request = clarified

    async def fork(
        self, events: list[Event], edit: Action | str, effort: Effort | None = None
    ) -> Answer:
        """Go on from an edited step of a past run, or ask its edited question, as a new run.

        The fork keeps its parent's effort. `effort` is for the question after it, if it asks back.
        """
        run = forked_run(await self.sources.current(), events, edit, await self.models.ready())
        answer = await self._execute(run)
        clarified = await self._clarified(run)
        return await self.ask(clarified, effort) if clarified else answer

    async def run_sql(
        self, sql: str, request: Request | str, parent: Parent | None = None, keep: bool = True
    ) -> Answer:
        """Run the user's own SQL as a run that can be watched. With `keep`, its trace is stored."""
        run = sql_run(await self.sources.current(), sql, request, parent)
        if not keep:
            run.path = None
        return await self._execute(run)

    async def vote_on(self, request: Request, replies: Sequence[str]) -> Answer:
        """Answer a question from SQL that models wrote earlier, in place of asking one."""
        return await self._execute(recorded_run(await self.sources.current(), request, replies))

    async def warm_up(self, draft: Request | None = None) -> None:
        """Have a local model read the schema now, and any `draft` of the question."""
        if (workspace := self.sources.workspace) and (models := await self.models.for_warm_up()):
            warming = await warm_up(workspace, models, draft)
            self._warming = self._warming if draft else warming

    def _warm_up_again(self, run: Run) -> None:
        """Have the usual prefix read again, unasked, if the other one has taken its place."""

        async def again() -> None:
            with suppress(Nl2sqlError):  # The next question meets the same fault, and reports it.
                await self.warm_up()

        is_idle = not (self._running or self._is_stopping)
        is_busy = self._rewarming and not self._rewarming.done()
        if self._warming and is_idle and not is_busy and displaces(run, self._warming):
            self._rewarming = asyncio.create_task(again())

    async def _execute(self, run: Run, on_event: OnEvent | None = None) -> Answer:
        run.confirm = self._front_end.confirm_cost
        run.subscribe(partial(self._pass_on, on_event))
        if self._is_stopping:
            run.cancel()
        courier = self._courier if run.path else None
        with courier.sending(run.start.run_id) if courier else nullcontext():
            self._front_end.run_starting(run)
            self._running.add(run)
            try:
                return await run.execute()
            finally:
                self._running.discard(run)
                self._front_end.run_ended(run)
                self._warm_up_again(run)

    def _pass_on(self, on_event: OnEvent | None, update: Update) -> None:
        if isinstance(update, Notice):
            self._front_end.warn(update.message)
        elif on_event and isinstance(update, Event):
            on_event(as_public(update))

    async def _clarified(self, run: Run) -> Request | None:
        """Return the request that the user's answer makes, if the run asked back and got one."""
        previous = Previous.of(run.events)
        return await self._front_end.clarify(previous) if previous.asked_back else None

    def stop_runs(self) -> None:
        """End the runs that are going as cancelled, and any that starts later too."""
        self._is_stopping = True
        for run in self._running:
            run.cancel()

    async def aclose(self) -> None:
        """Stop the runs, and close the source, the courier and the models."""
        self.stop_runs()
        if self._rewarming:
            self._rewarming.cancel()
        while self._running:  # Each still has to write its last event.
            await asyncio.sleep(0.01)
        if workspace := self.sources.workspace:
            workspace.close()
        if self._courier:
            await self._courier.aclose()
        if provider := self.models.provider:
            await provider.aclose()

    def request(
        self, question: str, continue_run: str | None = None, assume: bool = False
    ) -> Request:
        """Turn a program's words into a request. What cannot be asked is refused at once."""
        if continue_run is None:
            return Request(checked_question(question), assume=assume)
        previous = Previous.of(self.events_of(continue_run))
        request = previous.assuming() if assume and not question else previous.then(question)
        return replace(request, assume=request.assume or assume)

    def events_of(self, run_id: str) -> list[Event]:
        """Return the events of a run on this source. It takes a whole id, never a file's name."""
        path = trace_path(self.settings.folders.traces, run_id)
        workspace = self.sources.workspace
        if workspace and re.fullmatch(RUN_ID, run_id) and path.is_file():
            events = read_trace(path)
            if workspace.is_own(Previous.of(events)):
                return events
        raise TraceError("This source has no run with that id. Give the `run_id` of an answer.")

    async def query(self, sql: str) -> Answer:
        """Return the answer to the user's own SQL, leaving no trace."""
        answer, _ = await answer_own_sql((await self.sources.current()).source, sql)
        return answer

    async def export(self, sql: str, path: Path, on_rows: Callable[[int], None]) -> int:
        """Write a query's whole result to a file, and return the number of rows."""
        source = (await self.sources.current()).source
        write = partial(export, sql=sql, path=path, on_rows=on_rows)
        try:
            return await source.use(write)
        except TooExpensive as error:
            if not await may_run(error, source, self._front_end.confirm_cost):
                raise
        return await source.use(write, allowed=sql)

    async def schema(self) -> Schema:
        """Return the source's tables as they are now."""
        workspace = await self.sources.current()
        source = workspace.source
        return Schema(source=source.name, dialect=source.dialect, tables=workspace.catalog.tables)

    async def search(self, term: str) -> list[ValueMatch]:
        """Return the stored values that are like `term`, with their columns."""
        workspace = await self.sources.current()
        catalog, term = workspace.catalog, checked_question(term)
        return await workspace.source.use(lambda c: catalog.values.search(c, catalog.tables, term))
