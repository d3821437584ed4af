"""Open, add and switch sources."""

from functools import partial

from textual.app import App

from nl2sql.settings import Settings
from nl2sql.sources.open.source_names import KINDS, check_source
from nl2sql.sources.servers.address import storable
from nl2sql.ui.commands.knowledge import offer_earlier_terms
from nl2sql.ui.dialogs.editor import NameEditor
from nl2sql.ui.dialogs.menu import pick
from nl2sql.ui.jobs import Jobs
from nl2sql.ui.messages import Notifier, SourceSwitched
from nl2sql.ui.remembered import recall
from nl2sql.ui.state import AppState

_RECENT_SOURCES = 8


def _read_name(settings: Settings, typed: str) -> str:
    name = typed.strip().strip("'\"")  # A file dropped on a terminal arrives in quotes.
    check_source(name, settings)
    return storable(name)


async def add_source(app: App[None], state: AppState, jobs: Jobs, notify: Notifier) -> None:
    """Ask for a source, and open it beside the present one or in its place."""
    jobs.require_idle()
    read = partial(_read_name, state.settings)
    name = await app.push_screen_wait(NameEditor("Open", f"Name {KINDS}.", "", read))
    if name is None:
        return
    opened = state.names if state.workspace else []
    if opened:
        labels = ["Add it to what is open, to ask across both", "Open it instead"]
        picked = await pick(app, "Open", name, labels)
        if picked is None:
            return
        opened = opened if picked == 0 else []
    switch_source(state, jobs, notify, [*opened, name])


def switch_source(state: AppState, jobs: Jobs, notify: Notifier, names: list[str]) -> None:
    """Open a source, start a new conversation on it, and remember it for the next start."""

    async def work() -> None:
        workspace = await state.open(names)
        state.runs.start_over()
        notify.post(SourceSwitched())
        notify.flash(f"Opened {workspace.source.name}.")
        others = [
            other for other in recall(state.settings.folders).recent_sources if other != state.names
        ]
        recent = [each for each in (state.names, *others) if each][:_RECENT_SOURCES]
        state.remember(source=state.names, recent_sources=recent)
        await offer_earlier_terms(workspace, notify)

    jobs.stop_opening()
    jobs.start(work)
