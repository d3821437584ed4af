"""What the app has open: a source, a model provider and a run. It draws nothing."""

import asyncio
import functools
import gc
import importlib
import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.message import Message

from nl2sql.agent.runtime.debugger import Breakpoint, Gate
from nl2sql.models.chat import Progress
from nl2sql.settings import Effort, Settings
from nl2sql.sources.open.source_names import check_source
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import Event, RunStarted
from nl2sql.trace.langfuse.courier import Courier
from nl2sql.trace.live import Notice, PauseChanged, Update
from nl2sql.trace.marks import read_mark
from nl2sql.ui.messages import Noted, Noticed, Progressed, RunPaused, RunShown, StateChanged
from nl2sql.ui.remembered import remember
from nl2sql.ui.run_view import RunView
from nl2sql.ui.warm_up import ReadingAhead

if TYPE_CHECKING:
    from nl2sql.agent.conversation import Previous, Request
    from nl2sql.agent.runtime.run import Run
    from nl2sql.agent.workspace import Session
    from nl2sql.models.provider import Provider


@functools.cache
def _import_libraries() -> None:
    for module in (
        "nl2sql.catalog.usage",
        "nl2sql.agent.workspace",
        "nl2sql.catalog.knowledge.notes",
    ):
        importlib.import_module(module)
    gc.freeze()  # Scanning their objects would stall a key for 100 ms, every dozen keys.
    # Short collections, and few full ones: a large result would set off several, of 100 ms each.
    gc.set_threshold(700, 10, 100)
    sys.setswitchinterval(0.001)  # The screen waits this long behind a thread, after each write.


class Workbench:
    def __init__(
        self,
        settings: Settings,
        names: Sequence[str],
        notes: Path | None,
        post: Callable[[Message], object],
        confirm: Callable[[str], Awaitable[bool]],
    ) -> None:
        self.settings = settings
        self.names = list(names)  # of the source that is open, or that will be when it is needed
        self.session: Session | None = None
        self.provider: Provider | None = None
        self.run: Run | None = None  # while one is going
        self.view: RunView | None = None
        self.previous: Previous | None = None  # the run that the next question follows
        self.step_mode = False
        self.breakpoints: set[Breakpoint] = set()
        self.courier: Courier = Courier(settings, self.tell_langfuse_state)
        self.reading_ahead = ReadingAhead(self)
        self._notes = notes
        self._post = post
        self._confirm = confirm  # asks whether an expensive query may run
        self.opening = asyncio.Lock()  # held until a source is open, and its questions settled
        self.put_off: set[str] = set()  # questions about files that the user would not answer
        self._told_source: object = None
        self._told_problem: str | None = None
        self._choosing = asyncio.Lock()

    @property
    def effort(self) -> Effort:
        default = self.provider.default_effort if self.provider else Effort.BALANCED
        return self.settings.effort or default

    def changed(self) -> None:
        self._post(StateChanged())

    def report(self, progress: Progress) -> None:
        """Safe to call from any thread."""
        self._post(Noted(progress.message) if progress.total is None else Progressed(progress))

    async def load_libraries(self) -> None:
        """DuckDB, sqlglot and the model client load after the first frame, and off its thread."""
        await asyncio.to_thread(_import_libraries)

    async def open(self, names: Sequence[str] | None) -> "Session":
        """The session of `names`, or of the current source, up to date with its files.

        The one that is open stays open if another cannot be.
        """
        await self.load_libraries()
        from nl2sql.agent.workspace import Session
        from nl2sql.catalog.knowledge.notes import read_notes

        def progress(message: str) -> None:
            self.report(Progress(message, total=0))

        names = self.names if names is None else list(names)
        try:
            if self.session and names == self.names:
                await self.session.refresh(progress)
                return self.session
            for name in names:  # Those of a past run may be gone, or have been standard input.
                check_source(name, self.settings)
            # Notes describe the source that they were given with, and what is added to it.
            is_same = names[: len(self.names)] == self.names and (self.names or not names)
            path = self._notes if is_same else None
            notes = read_notes(path) if path else ""
            opened = await Session.open(names, self.settings, notes, progress)
            if self.session:
                self.session.close()
            self.session = opened
            self.names, self._notes = self.session.source.names, path
            return self.session
        finally:
            self._post(Progressed(None))
            self.changed()

    def tell_source_notices(self, again: bool = False) -> None:
        if self.session and (again or self.session.source is not self._told_source):
            self._told_source = self.session.source
            for notice in self.session.source.notices:
                self._post(Noted(notice, "warning"))

    def tell_langfuse_state(self) -> None:
        if (problem := self.courier.problem) and problem != self._told_problem:
            self._told_problem = problem
            self._post(Noted(problem, "warning"))
        if self.view:
            self.view.link = self.courier.link(self.view.start.run_id)
        self.changed()

    def remember(self, **choices: Any) -> None:
        """Use these from now on, and at the next start."""
        in_settings = {
            name: value for name, value in choices.items() if name in Settings.model_fields
        }
        self.settings = self.settings.model_copy(update=in_settings)
        self.changed()
        remember(self.settings.folders, **choices)

    async def chosen_provider(self) -> "Provider":
        async with self._choosing:
            if self.provider is None:
                await self.load_libraries()
                from nl2sql.models.provider import Provider

                self.provider = await Provider.choose(self.settings)
                if self.provider.notice:
                    self._post(Noted(self.provider.notice))
                self.changed()
            return self.provider

    async def execute(self, run: "Run") -> Answer:
        if run.start.prefixes:  # The user's own SQL is one action, which they have just seen.
            run.gate = Gate(self.step_mode, self.breakpoints)
        if is_kept := run.path is not None:
            self.courier.start()
            self.courier.enqueue(run.start.run_id)
        run.confirm = self._confirm
        run.subscribe(self._follow)
        self.run = run
        try:
            return await run.execute()
        finally:
            self.run = None
            if is_kept:
                self.follow_up(run.events)
            self.courier.wake()
            self.changed()

    def request_for(self, question: str, session: "Session") -> "Request":
        from nl2sql.agent.conversation import Request

        last = self.previous
        return last.then(question) if last and session.is_own(last) else Request(question)

    def follow_up(self, events: Sequence[Event]) -> None:
        from nl2sql.agent.conversation import Previous

        self.previous = Previous.of(events)

    def show(self, events: Sequence[Event], is_live: bool = False) -> RunView:
        if self.view:
            self.view.release_rows()
        view = self.view = RunView(events, is_live)
        view.mark = read_mark(self.settings, view.start.run_id)
        view.link = self.courier.link(view.start.run_id)
        self._post(RunShown(view))
        return view

    def _follow(self, update: Update) -> None:
        if isinstance(update, Notice):
            self._post(Noted(update.message, "warning"))
            self._post(Noticed(update.message))
        elif isinstance(update, PauseChanged):
            if update.paused:
                self._post(RunPaused())
        elif isinstance(update, RunStarted):
            self.show([update], is_live=True)
        elif self.view:
            self.view.apply(update)
        self.changed()

    def load_embedder(self, download: bool) -> None:
        """In the background. Until it is there, examples are matched by words."""
        if self.provider and self.provider.embedder:
            self.provider.embedder.start(lambda message: self._post(Noted(message)), download)

    async def close(self) -> None:
        self.reading_ahead.stop()
        if self.session:
            self.session.close()
        await self.courier.aclose()
        if self.provider:
            await self.provider.aclose()
