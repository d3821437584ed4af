"""Execute one run: number and store its events, publish them, and end it whatever happens."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar, cast

from nl2sql.agent.own_sql import ConfirmCost
from nl2sql.agent.runtime.debugger import Debugger
from nl2sql.agent.runtime.replay import Replay
from nl2sql.errors import Nl2sqlError
from nl2sql.models.chat import Delta, Reply
from nl2sql.sources.rows.result import Kind
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import (
    KEPT_ROWS,
    Action,
    ActionFinished,
    Event,
    ResultChosen,
    RunFinished,
    RunStarted,
)
from nl2sql.trace.files import append_event
from nl2sql.trace.live import Notice, PauseChanged, Update

A = TypeVar("A", bound=Action)
R = TypeVar("R", bound=ActionFinished)


class Concluded(Exception):
    """A stage raises this to end the run early, with an answer that has no rows."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer


class Run:
    """A run takes one question, or one query of the user's, from its start to its answer.

    Its `flow` is the stages, which take every action through `perform`. The run numbers the events,
    appends them to the trace file, and hands them to its subscribers. A run that starts always ends
    with a `RunFinished`, even when it fails or is cancelled. `agent/runs.py` makes runs:

        run = question_run(workspace, "How many stores are there?", models, Effort.FAST)
        run.subscribe(print)
        answer = await run.execute()
    """

    def __init__(
        self,
        start: RunStarted,
        flow: Callable[["Run"], Coroutine[Any, Any, Answer]],
        path: Path | None,
        replay: Replay | None = None,
    ) -> None:
        self.start = start
        self.path = path  # of the trace file; None if it has none, or it cannot be written
        self.replay = replay or Replay()
        self.debugger = Debugger()
        self.confirm: ConfirmCost | None = None  # None where there is nobody to ask
        self.events: list[Event] = []
        self.failure: Exception | None = None  # the error that ended it, if one did
        self._flow = flow
        self._subscribers: list[Callable[[Update], None]] = []
        self._task: asyncio.Task[Answer] | None = None
        self._cancelled = False
        self._streamed: list[Delta] = []  # the pieces of the reply that is being written

    @property
    def kinds(self) -> list[Kind]:
        """Return the kinds of the answer's columns, which the answer itself does not hold."""
        chosen = [event for event in self.events if isinstance(event, ResultChosen)]
        return chosen[-1].rows.kinds if chosen else []

    def subscribe(self, subscriber: Callable[[Update], None]) -> None:
        """Have `subscriber` called with every event and live update from now on."""
        self._subscribers.append(subscriber)

    def cancel(self) -> None:
        """End the run as cancelled, now or as soon as it starts."""
        self._cancelled = True
        if self._task:
            self._task.cancel()

    async def execute(self) -> Answer:
        """Carry out the flow, and return its answer. A fault becomes a failed answer."""
        began = time.perf_counter()
        self.emit(self.start)
        self._task = asyncio.create_task(self._flow(self))
        if self._cancelled:
            self._task.cancel()
        question = self.start.question
        answer = Answer(status="cancelled", question=question)
        try:
            answer = await self._task
        except Concluded as conclusion:
            answer = conclusion.answer
        except asyncio.CancelledError:
            if not self._cancelled:
                raise  # Our caller was cancelled, and must hear of it.
        except Exception as error:
            self.failure = error
            answer = Answer(status="failed", question=question, error=_message_of(error))
        finally:
            summary = answer.summary or answer.reason
            answer = answer.model_copy(update={"run_id": self.start.run_id, "summary": summary})
            kept = answer.model_copy(update={"rows": answer.rows[:KEPT_ROWS]})
            seconds = time.perf_counter() - began
            self.emit(RunFinished(answer=kept, seconds=seconds, unfinished=self._unfinished()))
        return answer

    def _unfinished(self) -> Reply | None:
        text, thinking = (
            "".join(piece.text for piece in self._streamed if piece.is_thinking == is_thinking)
            for is_thinking in (False, True)
        )
        return Reply(text=text, thinking=thinking) if text or thinking else None

    async def perform(self, proposed: A, do: Callable[[A], Awaitable[R]]) -> tuple[A, R]:
        """Announce an action, wait for the debugger, take it, and record how it came out."""
        action, recorded = cast(tuple[A, R | None], self.replay.take(proposed))
        self.emit(action, replayed=recorded is not None)
        if recorded is not None:
            self.emit(recorded, replayed=True)
            return action, recorded
        await self.debugger.before(action, lambda paused: self.tell(PauseChanged(paused)))
        began = time.perf_counter()
        finished = await do(action)
        self.emit(finished.model_copy(update={"seconds": time.perf_counter() - began}))
        return action, finished

    def emit(self, event: Event, replayed: bool | None = None) -> None:
        """Number and time an event, store it, and tell the subscribers."""
        if replayed is None:
            replayed = self.replay.is_active and bool(self.events)
        stamp = {"seq": len(self.events), "at": time.time(), "replayed": replayed}
        event = event.model_copy(update=stamp)
        self.events.append(event)
        self._streamed.clear()
        self._store(event)
        self.debugger.observe(event)
        self.tell(event)

    def tell(self, update: Update) -> None:
        """Give an update to the subscribers without storing it."""
        if isinstance(update, Delta):
            self._streamed.append(update)
        for subscriber in self._subscribers:
            subscriber(update)

    def _store(self, event: Event) -> None:
        if self.path is None:
            return
        try:
            append_event(self.path, event)
        except OSError as error:
            folder, self.path = self.path.parent, None
            self.tell(
                Notice(
                    f"This run's trace cannot be saved ({error.strerror}). "
                    f"Make room in {folder}, or set NL2SQL_HOME."
                )
            )


def _message_of(error: Exception) -> str:
    if isinstance(error, Nl2sqlError):
        return str(error)
    return f"nl2sql hit a fault of its own ({error!r}). Please report it, with this run's trace."
