"""Let Python programs ask questions, through `connect` and the `Session` that it returns.

A session works on an event loop in a thread of its own, so its plain methods also work inside a
running loop, such as a notebook's.
"""

import asyncio
import logging
import os
import queue
import threading
import weakref
from collections.abc import AsyncIterator, Coroutine, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from nl2sql.agent.assistant import Assistant, OnEvent
from nl2sql.errors import Nl2sqlError, SourceError, UsageError
from nl2sql.settings import Effort, Settings, load_settings
from nl2sql.sources.schema import Schema
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import PublicEvent as Event

__all__ = ["Answer", "Event", "Nl2sqlError", "Session", "SourceError", "UsageError", "connect"]

T = TypeVar("T")
PathLike = str | os.PathLike[str]
EffortName = Literal["fast", "balanced", "thorough"]


def connect(
    source: PathLike | Sequence[PathLike] = (), *, notes: PathLike | None = None, **settings: Any
) -> "Session":
    """Open a source, or several as one, and return a session on it. With none, open the demo.

    Any other keyword is the name of a setting, or `model`.
    """
    if unknown := sorted(settings.keys() - {*Settings.model_fields, "model"}):
        raise UsageError(f"There is no setting `{unknown[0]}`. docs/settings.md lists them.")
    names = [source] if isinstance(source, str | os.PathLike) else source
    return Session([os.fspath(name) for name in names], load_settings(**settings), notes)


class Session:
    """A session answers questions about one open source.

    `connect` makes it. Close it, or use it in a `with` block:

        with nl2sql.connect("shop.duckdb") as session:
            answer = session.ask("How many orders are there?")
    """

    def __init__(self, names: list[str], settings: Settings, notes: PathLike | None) -> None:
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=_run_loop, args=[self._loop], name="nl2sql", daemon=True)
        thread.start()
        opened: list[Assistant] = []
        self._closing = weakref.finalize(self, _close, self._loop, thread, opened)
        tell = logging.getLogger("nl2sql").warning
        try:
            opening = Assistant.unattended(names, settings, Path(notes) if notes else None, tell)
            self._assistant = self._wait(opening)
        except BaseException:
            self.close()
            raise
        opened.append(self._assistant)

    def ask(
        self,
        question: str,
        *,
        effort: EffortName | None = None,
        continue_run: str | None = None,
        assume: bool = False,
        pipeline: bool = False,
    ) -> Answer:
        """Answer a question.

        `continue_run` is the `run_id` of the answer that it follows or clarifies. With `assume`, a
        vague question is taken by its likeliest reading. With `pipeline`, it goes through the fixed
        chain that plans, writes and repairs one query.
        """
        return self._wait(self._ask(question, effort, continue_run, assume, pipeline))

    async def ask_async(
        self,
        question: str,
        *,
        effort: EffortName | None = None,
        continue_run: str | None = None,
        assume: bool = False,
        pipeline: bool = False,
    ) -> Answer:
        """Answer a question as `ask` does. Cancelling the task cancels the run."""
        work = self._ask(question, effort, continue_run, assume, pipeline)
        return await asyncio.wrap_future(self._start(work))

    def stream(
        self,
        question: str,
        *,
        effort: EffortName | None = None,
        continue_run: str | None = None,
        assume: bool = False,
        pipeline: bool = False,
    ) -> Iterator[Event]:
        """Ask a question, and yield its run's events as they happen, ending with `run_finished`.

        Leaving the loop early cancels the run.
        """
        events: queue.Queue[Event | None] = queue.Queue()
        future = self._start(
            self._ask(question, effort, continue_run, assume, pipeline, events.put)
        )
        future.add_done_callback(lambda _: events.put(None))
        try:
            yield from iter(events.get, None)
            _require_run(future.result())
        finally:
            future.cancel()

    async def stream_async(
        self,
        question: str,
        *,
        effort: EffortName | None = None,
        continue_run: str | None = None,
        assume: bool = False,
        pipeline: bool = False,
    ) -> AsyncIterator[Event]:
        """Yield a run's events as `stream` does, for `async for`."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def put(event: Event | None) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(events.put_nowait, event)

        future = self._start(self._ask(question, effort, continue_run, assume, pipeline, put))
        future.add_done_callback(lambda _: put(None))
        try:
            while event := await events.get():
                yield event
            _require_run(future.result())
        finally:
            future.cancel()

    def sql(self, sql: str) -> Answer:
        """Guard and run a query as written, with no model."""
        return self._wait(self._assistant.query(sql))

    def schema(self) -> Schema:
        """Return the source's tables as they are now."""
        return self._wait(self._assistant.schema())

    def close(self) -> None:
        """Cancel any runs, and close the source and the models. Closing twice does no harm."""
        self._closing()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _ask(
        self,
        question: str,
        effort: str | None,
        continue_run: str | None,
        assume: bool,
        pipeline: bool,
        on_event: OnEvent = lambda _: None,
    ) -> Answer:
        if effort not in (None, *Effort):
            raise UsageError(f"There is no effort {effort!r}. Use {', '.join(Effort)}.")
        request = self._assistant.request(question, continue_run, assume)
        chosen = Effort(effort) if effort else None
        return await self._assistant.ask(request, chosen, pipeline, on_event)

    def _start(self, work: Coroutine[Any, Any, T]) -> "Future[T]":
        if not self._closing.alive:
            work.close()
            raise UsageError("This session is closed. Open another with nl2sql.connect().")
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        future = self._start(work)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl+C, the work would otherwise go on.


def _require_run(answer: Answer) -> None:
    """Raise the error of an answer that no run made, since no event carried it."""
    if answer.run_id is None:
        raise Nl2sqlError(answer.reason)


def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
    """Run the loop until it is stopped. The runner then cancels what is left, and closes it."""
    with asyncio.Runner(loop_factory=lambda: loop):
        loop.run_forever()


def _close(
    loop: asyncio.AbstractEventLoop, thread: threading.Thread, opened: list[Assistant]
) -> None:
    async def wind_down() -> None:
        for assistant in opened:
            await assistant.aclose()
        loop.call_soon(loop.stop)

    asyncio.run_coroutine_threadsafe(wind_down(), loop)
    if thread is not threading.current_thread():  # The collector may run on any thread.
        thread.join()
