"""Hold what the app has open: its settings, its source, its runs and its assistant."""

import asyncio
import functools
import gc
import importlib
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.app import App

from nl2sql.agent.efforts import default_effort
from nl2sql.errors import Nl2sqlError
from nl2sql.settings import Effort, Settings
from nl2sql.sources.open.source_names import check_source
from nl2sql.trace.langfuse.courier import Courier
from nl2sql.ui.front_end import ScreenFrontEnd
from nl2sql.ui.messages import Notifier
from nl2sql.ui.remembered import remember
from nl2sql.ui.run_tracker import RunTracker

if TYPE_CHECKING:
    from nl2sql.agent.assistant import Assistant
    from nl2sql.agent.workspace import Workspace
    from nl2sql.models.provider import Provider


@functools.cache
def _import_libraries() -> None:
    for module in ("nl2sql.catalog.usage", "nl2sql.agent.assistant"):
        importlib.import_module(module)
    gc.freeze()  # Scanning their objects would stall a key for 100 ms, every dozen keys.
    # Short collections, and few full ones: a large result would set off several, of 100 ms each.
    gc.set_threshold(700, 10, 100)
    sys.setswitchinterval(0.001)  # The screen waits this long behind a thread, after each write.
    for module in ("nl2sql.presentation.sql_layout", "nl2sql.ui.panes.chart_drawing"):
        importlib.import_module(module)


async def load_libraries() -> None:
    """Import DuckDB, sqlglot and the model client, after the first frame and off its thread."""
    await asyncio.to_thread(_import_libraries)


class AppState:
    """Commands read these fields, and change them only through the methods. It draws nothing.

    The assistant is made on first use, since importing it would hold up the first frame.
    """

    def __init__(
        self,
        settings: Settings,
        names: Sequence[str],
        notes: Path | None,
        app: App[None],
        notify: Notifier,
    ) -> None:
        self.settings = settings
        self.courier: Courier = Courier(
            settings, self._show_langfuse_state, lambda problem: notify.say(problem, "warning")
        )
        self.runs = RunTracker(settings, self.courier, notify)
        self._front_end = ScreenFrontEnd(app, notify, self.runs, self._remember_stand_in)
        self.report: str | None = None  # the file that answers are pinned to
        self._assistant: Assistant | None = None
        self._first_names = list(names)
        self._notes = notes
        self._notify = notify
        self._opening = asyncio.Lock()

    @property
    def workspace(self) -> "Workspace | None":
        return self._assistant.sources.workspace if self._assistant else None

    @property
    def names(self) -> list[str]:
        """Return the names of the source that is open, or that will be when it is needed."""
        return self.workspace.source.names if self.workspace else self._first_names

    @property
    def provider(self) -> "Provider | None":
        return self._assistant.models.provider if self._assistant else None

    @property
    def effort(self) -> Effort:
        return default_effort(self.settings)

    async def assistant(self) -> "Assistant":
        """Return the assistant, whether or not it has a source open."""
        await load_libraries()
        from nl2sql.agent.assistant import Assistant

        if self._assistant is None:
            self._assistant = Assistant(self.settings, self._front_end, self.courier)
        return self._assistant

    async def assistant_on(self, names: Sequence[str] | None = None) -> "Assistant":
        """Return the assistant, having opened `names` or else the current source."""
        await self.open(names)
        return await self.assistant()

    async def open(self, names: Sequence[str] | None = None) -> "Workspace":
        """Return the workspace of `names`, or else the current one brought up to date."""
        async with self._opening:
            try:
                return await self._open(self.names if names is None else list(names))
            finally:
                self._notify.progress(None)
                self._notify.changed()

    async def _open(self, names: list[str]) -> "Workspace":
        sources = (await self.assistant()).sources
        from nl2sql.catalog.knowledge.note_files import read_notes

        if sources.workspace and names == self.names:
            return await sources.current()
        for name in names:  # Those of a past run may be gone, or have been standard input.
            check_source(name, self.settings)
        # Notes describe the source that they were given with, and what is added to it.
        is_same = names[: len(self.names)] == self.names and (self.names or not names)
        path = self._notes if is_same else None
        workspace = await sources.open(names, read_notes(path) if path else "")
        self._notes = path
        return workspace

    async def read_knowledge(self) -> None:
        """Take up the terms and keys that were just saved."""
        await (await self.assistant()).sources.read_knowledge()
        self._notify.changed()

    def remember(self, **choices: Any) -> None:
        """Use these choices from now on, and at the next start."""
        in_settings = {
            name: value for name, value in choices.items() if name in Settings.model_fields
        }
        self.settings = self.settings.model_copy(update=in_settings)
        self._notify.changed()
        remember(self.settings.folders, **choices)

    def use_report(self, path: Path) -> None:
        """Pin to this report from now on, and after the next start."""
        self.report = str(path)
        with suppress(Nl2sqlError):  # Then its name is asked for again next time.
            self.remember(report=self.report)

    @property
    def confirm_cost(self) -> Callable[[str], Awaitable[bool]]:
        """Return the callback that asks the user whether an expensive query may run."""
        return self._front_end.confirm_cost

    def _remember_stand_in(self, missing: str, stand_in: str) -> None:
        try:
            if missing == self.settings.ollama_model:
                self.remember(ollama_model=stand_in)
        except Nl2sqlError as error:  # The question goes on all the same.
            self._notify.flash(str(error))

    def _show_langfuse_state(self) -> None:
        self.runs.read_mark_and_link()
        self._notify.changed()

    async def close(self) -> None:
        """Close the assistant, which closes the courier, or else the courier alone."""
        await (self._assistant or self.courier).aclose()
