"""Keep one source open and up to date for an assistant."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from nl2sql.agent.front_end import FrontEnd
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.knowledge.notes import Notes
from nl2sql.models.chat import Progress
from nl2sql.settings import Settings
from nl2sql.sources.files.ambiguity import Ambiguity, AmbiguousSource, remember
from nl2sql.sources.source import Source


class SourceKeeper:
    """The keeper opens workspaces, and asks the front end how to read an ambiguous file."""

    def __init__(self, settings: Settings, front_end: FrontEnd) -> None:
        self.workspace: Workspace | None = None  # the one that was opened last
        self._settings = settings
        self._front_end = front_end
        self._opening = asyncio.Lock()
        self._announced: Source | None = None  # the source whose notices were shown last
        self._told: set[str] = set()  # the notices of the present workspace that were shown
        self._unanswered: set[str] = set()  # questions about files that got no answer

    async def open(self, names: Sequence[str], notes: Notes | str = "") -> Workspace:
        """Open a source in place of the present one, which stays open if this one cannot be."""

        async def load() -> Workspace:
            opened = await Workspace.open(names, self._settings, notes, self._show_opening)
            if self.workspace:
                self.workspace.close()
            self.workspace, self._told = opened, set()
            return opened

        return await self._load_and_settle(load)

    async def current(self) -> Workspace:
        """Return the open workspace, having read its source again if that has changed."""

        async def refresh() -> Workspace:
            assert self.workspace, "A source must be opened first."
            await self.workspace.refresh(self._show_opening)
            return self.workspace

        return await self._load_and_settle(refresh)

    async def read_knowledge(self) -> None:
        """Take up a change to the saved terms or keys, without looking at the source's files."""
        async with self._opening:
            if self.workspace and self.workspace.has_unread_knowledge:
                await self.workspace.read_knowledge()
                self._announce(self.workspace)

    async def _load_and_settle(self, load: Callable[[], Awaitable[Workspace]]) -> Workspace:
        """Load a workspace, and load it again after each answer about how to read its files."""
        async with self._opening:
            while True:
                try:
                    workspace = await load()
                except AmbiguousSource as error:
                    if await self._settle(error.ambiguities[0]):
                        continue
                    raise
                unasked = [
                    a for a in workspace.source.ambiguities if a.question not in self._unanswered
                ]
                if not await self._settle_one_of(unasked):
                    break
            self._announce(workspace)
            workspace.indexed()
            return workspace

    def _announce(self, workspace: Workspace) -> None:
        """Give each notice once. The source's own come again whenever it is read again."""
        if workspace.source is not self._announced:
            self._announced = workspace.source
            self._told -= set(workspace.source.notices)
        for notice in workspace.notices():
            if notice not in self._told:
                self._told.add(notice)
                self._front_end.warn(notice)

    async def _settle_one_of(self, ambiguities: Sequence[Ambiguity]) -> bool:
        for ambiguity in ambiguities:
            if await self._settle(ambiguity):
                return True
            self._unanswered.add(ambiguity.question)
        return False

    async def _settle(self, ambiguity: Ambiguity) -> bool:
        if choice := await self._front_end.settle(ambiguity):
            remember(self._settings, ambiguity, choice)
        return choice is not None

    def _show_opening(self, message: str) -> None:
        self._front_end.show_progress(Progress(message, total=0))
