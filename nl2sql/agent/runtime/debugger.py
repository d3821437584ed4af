"""Pause a run. It pauses only before an action, so it holds no connection while it waits."""

import asyncio
from collections.abc import Callable
from typing import Literal, assert_never

from nl2sql.trace.events import (
    Action,
    CheckFinished,
    CheckRequested,
    Event,
    ExpandRequested,
    ModelRequested,
    ToolRequested,
    VerdictGiven,
)

Breakpoint = Literal["model", "tool", "sql", "failure"]


def _breakpoint_of(action: Action) -> Breakpoint:
    match action:
        case ModelRequested():
            return "model"
        case ToolRequested():
            return "tool"
        case ExpandRequested() | CheckRequested():
            return "sql"
        case _:
            assert_never(action)


class Debugger:
    """A debugger holds a run before an action, in step mode or at a breakpoint."""

    def __init__(self, stepping: bool = False, breakpoints: set[Breakpoint] | None = None) -> None:
        self.stepping = stepping
        self.breakpoints = set() if breakpoints is None else breakpoints
        self._saw_failure = False
        self._release: asyncio.Event | None = None

    @property
    def is_paused(self) -> bool:
        return self._release is not None and not self._release.is_set()

    def pause(self) -> None:
        """Stop before the next action."""
        self.stepping = True

    def step(self) -> None:
        """Take the pending action, and stop before the next."""
        self._proceed(stepping=True)

    def resume(self) -> None:
        """Go on to the end, or to a breakpoint."""
        self._proceed(stepping=False)

    def _proceed(self, stepping: bool) -> None:
        self.stepping = stepping
        if self._release:
            self._release.set()

    def observe(self, event: Event) -> None:
        """Note a failed verdict, for the breakpoint that follows one."""
        if isinstance(event, CheckFinished | VerdictGiven) and not event.replayed:
            verdicts = event.verdicts if isinstance(event, CheckFinished) else [event.verdict]
            self._saw_failure |= any(verdict.is_failure for verdict in verdicts)

    async def before(self, action: Action, on_pause: Callable[[bool], None]) -> None:
        """Wait until the action may be taken. `on_pause` is told when a wait begins and ends."""
        reasons = {_breakpoint_of(action), *(["failure"] if self._saw_failure else [])}
        self._saw_failure = False
        if not self.stepping and not reasons & self.breakpoints:
            return
        self._release = asyncio.Event()
        on_pause(True)
        try:
            await self._release.wait()
        finally:
            self._release = None
            on_pause(False)
