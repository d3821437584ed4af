"""Open, add and switch sources."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from nl2sql.settings import Settings
from nl2sql.sources.files.ambiguity import Ambiguity, AmbiguousSource, remember
from nl2sql.sources.open.source_names import KINDS, check_source
from nl2sql.sources.servers.address import storable
from nl2sql.ui.dialogs.editor import NameEditor
from nl2sql.ui.dialogs.menu import Choice
from nl2sql.ui.remembered import recall

if TYPE_CHECKING:
    from nl2sql.agent.workspace import Session
    from nl2sql.ui.main_screen import MainScreen

_RECENT_SOURCES = 8


async def open_settled(screen: "MainScreen", names: Sequence[str] | None = None) -> "Session":
    """Open a source, asking about whatever its files leave open. Each answer is remembered."""
    bench = screen.bench
    async with bench.opening:
        while True:
            try:
                session = await bench.open(names)
            except AmbiguousSource as error:
                if not await _settle(screen, error.ambiguities[0]):
                    raise
                continue
            unasked = [a for a in session.source.ambiguities if a.question not in bench.put_off]
            if not unasked:
                bench.tell_source_notices()
                session.indexed()
                return session
            if not await _settle(screen, unasked[0]):
                bench.put_off.add(unasked[0].question)


async def _settle(screen: "MainScreen", ambiguity: Ambiguity) -> bool:
    labels = [choice.label for choice in ambiguity.choices]
    picked = await screen.app.push_screen_wait(Choice("How to read it", ambiguity.question, labels))
    if picked is not None:
        remember(screen.bench.settings, ambiguity, ambiguity.choices[picked])
    return picked is not None


def _read_name(settings: Settings, typed: str) -> str:
    name = typed.strip().strip("'\"")  # A file dropped on a terminal arrives in quotes.
    check_source(name, settings)
    return storable(name)


async def add_source(screen: "MainScreen") -> None:
    screen.require_idle()
    read = partial(_read_name, screen.bench.settings)
    name = await screen.app.push_screen_wait(NameEditor("Open", f"Name {KINDS}.", "", read))
    if name is None:
        return
    opened = screen.bench.names if screen.bench.session else []
    if opened:
        labels = ["Add it to what is open, to ask across both", "Open it instead"]
        picked = await screen.app.push_screen_wait(Choice("Open", name, labels))
        if picked is None:
            return
        opened = opened if picked == 0 else []
    switch_source(screen, [*opened, name])


def switch_source(screen: "MainScreen", names: list[str]) -> None:
    bench = screen.bench

    async def work() -> None:
        session = await open_settled(screen, names)
        bench.view = bench.previous = None
        screen.call_later(_start_over, screen)
        screen.notice(f"Opened {session.source.name}.")
        others = [
            other for other in recall(bench.settings.folders).recent_sources if other != bench.names
        ]
        recent = [each for each in (bench.names, *others) if each][:_RECENT_SOURCES]
        bench.remember(source=bench.names, recent_sources=recent)

    if screen.opening:
        screen.opening.cancel()
    screen.start_job(work)


def _start_over(screen: "MainScreen") -> None:
    screen.panes.conversation.start_over(is_demo=not screen.bench.names)
    screen.bench.tell_source_notices(again=True)
    screen.bench.reading_ahead.typed()
    screen.redraw()
