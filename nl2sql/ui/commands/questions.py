"""Ask a question, stop it, and mark its answer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from nl2sql.agent.question import checked_question
from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.models.chat import ModelNotPulled
from nl2sql.sources.schema import Table
from nl2sql.ui.commands.sources import open_settled
from nl2sql.ui.dialogs.clarification import Clarifying
from nl2sql.ui.dialogs.menu import Choice
from nl2sql.ui.messages import Noted, Progressed

if TYPE_CHECKING:
    from nl2sql.agent.conversation import Request
    from nl2sql.agent.runtime.run import Run
    from nl2sql.agent.workspace import Session
    from nl2sql.models.provider import Models
    from nl2sql.ui.main_screen import MainScreen

_PREVIEWED_ROWS = 200


def ask(screen: "MainScreen", typed: str) -> None:
    question = checked_question(typed)
    examples = {str(n): example for n, example in enumerate(screen.panes.conversation.examples, 1)}
    question = examples.get(question, question)
    screen.require_idle()
    screen.ask_box.accept(question, typed)

    async def make_run(session: "Session") -> "Run":
        return await _run_for(screen, session, screen.bench.request_for(question, session))

    start_run(screen, make_run, question=question)


async def _run_for(screen: "MainScreen", session: "Session", request: "Request") -> "Run":
    saved = await session.without_model(request)
    return saved or session.ask(request, await ready_models(screen), screen.bench.effort)


def start_run(
    screen: "MainScreen",
    make_run: Callable[["Session"], Awaitable["Run"]],
    names: Sequence[str] | None = None,
    question: str = "",
) -> None:
    """Get the source ready, then run. `names` is a source other than the open one."""
    bench = screen.bench

    async def work() -> None:
        try:
            session = await open_settled(screen, names)
            run = await make_run(session)
        except (Nl2sqlError, asyncio.CancelledError):
            screen.ask_box.restore(question)  # Nothing ran, so the question is still to be asked.
            raise
        screen.post_message(Progressed(None))
        bench.load_embedder(download=bool(run.start.prefixes))
        answer = await bench.execute(run)
        while answer.status == "clarify" and (request := await clarified(screen)):
            answer = await bench.execute(await _run_for(screen, session, request))
        if (answer.status != "answered" or not answer.sql) and not bench.step_mode:
            screen.panes.turn_to(screen.panes.conversation, focus=False)

    screen.start_job(work)
    screen.panes.turn_to(screen.panes.conversation, focus=False)


async def clarified(screen: "MainScreen") -> "Request | None":
    """None where the user drops the question."""
    last = screen.bench.previous
    assert last and last.asked_back
    dialog = Clarifying(last.asked_back, last.then, last.assuming())
    if (request := await screen.app.push_screen_wait(dialog)) is None:
        screen.bench.previous = replace(last, answer=None)
    return request


async def ready_models(screen: "MainScreen") -> "Models":
    bench = screen.bench
    provider = await bench.chosen_provider()
    while True:
        try:
            return await provider.models(bench.report)
        except ModelNotPulled as missing:
            labels = [f"Pull {missing.name} (a download)", *(f"Use {n}" for n in missing.installed)]
            dialog = Choice("Model", f"Ollama does not have {missing.name}.", labels)
            picked = await screen.app.push_screen_wait(dialog)
            if picked is None or provider.ollama is None:
                raise
            if picked == 0:
                await provider.ollama.pull(missing.name, bench.report)
            else:
                provider.switch_model(missing.installed[picked - 1], instead_of=missing.name)
                screen.attempt(lambda _: bench.remember(ollama_model=provider.model_name))


def preview(screen: "MainScreen", table: Table) -> None:
    sql = f"SELECT * FROM {table.sql_name} LIMIT {_PREVIEWED_ROWS}"
    view = screen.bench.view

    async def work() -> None:
        session = await open_settled(screen, view.start.source_names if view else None)
        await screen.bench.execute(session.run_sql(sql, f"Preview {table.full_name}", keep=False))

    screen.start_job(work)


def stop(screen: "MainScreen") -> None:
    running = [worker for worker in (screen.job, screen.opening) if worker and worker.is_running]
    if not running:
        raise UsageError("Nothing is running. Ctrl+Q quits.")
    if screen.bench.run is None:
        screen.post_message(Noted("cancelled", "warning"))
    elif view := screen.bench.view:
        view.go_to(len(view.steps))
    for worker in running:
        worker.cancel()


def start_over(screen: "MainScreen") -> None:
    screen.require_idle()
    bench = screen.bench
    bench.view = bench.previous = None
    screen.panes.conversation.start_over(is_demo=not bench.names)
    screen.panes.turn_to(screen.panes.conversation, focus=False)
    screen.set_focus(screen.ask_box)
