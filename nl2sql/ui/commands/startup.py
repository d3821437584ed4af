"""What the app does after its first frame."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nl2sql.errors import Nl2sqlError
from nl2sql.models.chat import ModelNotPulled
from nl2sql.printable import printable
from nl2sql.trace.events import Event
from nl2sql.trace.listing import summarise, trace_files
from nl2sql.ui.commands.sources import open_settled
from nl2sql.ui.messages import Noted

if TYPE_CHECKING:
    from nl2sql.ui.main_screen import MainScreen

_RECALLED_RUNS = 200


async def start_up(
    screen: "MainScreen", trace: list[Event] | None, problems: Sequence[str]
) -> None:
    bench = screen.bench
    for problem in problems:
        screen.post_message(Noted(problem, "warning"))
    if trace:
        await bench.load_libraries()
        bench.show(trace).go_to(0)
        screen.panes.turn_to(screen.panes.trace)
        return
    bench.courier.start()
    bench.tell_langfuse_state()
    screen.opening = screen.run_worker(_open(screen))
    screen.ask_box.asked[:0] = await asyncio.to_thread(_earlier_questions, screen)
    try:
        provider = await bench.chosen_provider()
        bench.load_embedder(download=False)
        if provider.server:  # The embedded model is neither fetched nor loaded until it is asked.
            await provider.models(bench.report)
            async with bench.opening:
                bench.reading_ahead.typed()
    except ModelNotPulled as missing:
        offer = "Your first question will offer to pull it, or to use an installed one."
        screen.post_message(Noted(f"Ollama does not have {missing.name}. {offer}", "warning"))
    except Nl2sqlError as error:
        screen.post_message(Noted(str(error), "bad"))


async def _open(screen: "MainScreen") -> None:
    try:
        await open_settled(screen)
    except Nl2sqlError as error:
        screen.post_message(Noted(f"{error} Ctrl+O opens another source.", "bad"))


def _earlier_questions(screen: "MainScreen") -> list[str]:
    files = trace_files(screen.bench.settings.folders.traces)[:_RECALLED_RUNS]
    asked = (run.question for run in map(summarise, files) if not run.is_evaluation)
    newest_first = dict.fromkeys(map(printable, asked))
    return [question for question in reversed(newest_first) if question]
