"""Do what would have held up the first frame: open the source, and connect to the model."""

import asyncio
from collections.abc import Sequence

from nl2sql.errors import Nl2sqlError
from nl2sql.models.chat import ModelNotPulled
from nl2sql.printable import printable
from nl2sql.settings import Settings
from nl2sql.trace.events import Event
from nl2sql.trace.listing import summarise, trace_files
from nl2sql.ui.commands.knowledge import offer_earlier_terms
from nl2sql.ui.jobs import Jobs
from nl2sql.ui.messages import Notifier
from nl2sql.ui.panes.ask_box import AskBox
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.run_tracker import RunTracker
from nl2sql.ui.state import AppState, load_libraries
from nl2sql.ui.warm_up import WarmUp

_RECALLED_RUNS = 200


async def show_trace(events: Sequence[Event], runs: RunTracker, panes: Panes) -> None:
    """Start on a past run's first step, touching no database and no model."""
    await load_libraries()
    runs.show(events).go_to(0)
    panes.turn_to(panes.trace)


async def start_up(
    state: AppState, jobs: Jobs, warm_up: WarmUp, ask_box: AskBox, notify: Notifier
) -> None:
    """Get ready for the first question, while the user is already free to type it."""
    state.courier.start()
    jobs.start_opening(_open(state, warm_up, notify))
    ask_box.asked[:0] = await asyncio.to_thread(_earlier_questions, state.settings)
    try:
        models = (await state.assistant()).models
        await models.chosen_provider()
        notify.changed()  # The status line names the model while it is connected to.
        await models.connect()
        warm_up.begin()
    except ModelNotPulled as missing:
        offer = "Your first question will offer to pull it, or to use an installed one."
        notify.say(f"Ollama does not have {missing.name}. {offer}", "warning")
    except Nl2sqlError as error:
        notify.say(str(error), "bad")


async def _open(state: AppState, warm_up: WarmUp, notify: Notifier) -> None:
    try:
        workspace = await state.open()
        warm_up.begin()
        await offer_earlier_terms(workspace, notify)
    except Nl2sqlError as error:
        notify.say(f"{error} Ctrl+O opens another source.", "bad")


def _earlier_questions(settings: Settings) -> list[str]:
    files = trace_files(settings.folders.traces)[:_RECALLED_RUNS]
    asked = (run.question for run in map(summarise, files) if not run.is_evaluation)
    newest_first = dict.fromkeys(map(printable, asked))
    return [question for question in reversed(newest_first) if question]
