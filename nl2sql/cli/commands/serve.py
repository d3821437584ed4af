"""Define `nl2sql serve` and `nl2sql mcp`, which answer other programs."""

import os
import signal
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from nl2sql.cli.console import say
from nl2sql.cli.options import EffortFlag, ModelFlag, NotesFlag, Sources, with_source_flags
from nl2sql.errors import UsageError
from nl2sql.extras import require_extra
from nl2sql.settings import load_settings


@with_source_flags
def serve(
    sources: Sources = None,
    host: Annotated[
        str, typer.Option(help="Beyond loopback, it needs NL2SQL_API_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    queue: Annotated[int, typer.Option(min=0, help="How many runs may wait.")] = 32,
    parallel: Annotated[int, typer.Option(min=1, help="How many runs go at once.")] = 1,
    questions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The question file for POST /evaluate.")
    ] = None,
    effort: EffortFlag = None,
    model: ModelFlag = None,
    notes: NotesFlag = None,
    **source_flags: Any,
) -> None:
    """Answer questions over HTTP."""
    require_extra("serve", "`nl2sql serve`")
    import asyncio

    from nl2sql.agent.assistant import Assistant
    from nl2sql.cli.signals import interrupt_on_terminate
    from nl2sql.evaluation.questions import read_questions
    from nl2sql.server.listener import bound, listen, token_for
    from nl2sql.server.queue import RunQueue

    settings = load_settings(effort=effort, model=model, **source_flags)
    token_for(host, settings)
    asked = read_questions(questions) if questions else []

    async def work() -> None:
        async with aclosing(
            await Assistant.unattended(sources or [], settings, notes, say)
        ) as assistant:
            # uvicorn takes the signals while it serves, and then raises again the one that it got.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)
            await listen(assistant, listener, RunQueue(queue, parallel), asked, say)

    interrupt_on_terminate()
    with bound(host, port) as listener, suppress(KeyboardInterrupt):
        asyncio.run(work())


@with_source_flags
def mcp(
    sources: Sources = None,
    effort: EffortFlag = None,
    model: ModelFlag = None,
    notes: NotesFlag = None,
    **source_flags: Any,
) -> None:
    """Offer read-only tools to an MCP client, over standard input and output."""
    require_extra("mcp", "`nl2sql mcp`")
    if "-" in (sources or []):
        raise UsageError(
            "Standard input carries the protocol, so it cannot be the source. Name a file."
        )
    import asyncio

    from nl2sql.agent.assistant import Assistant
    from nl2sql.cli.signals import interrupt_on_terminate
    from nl2sql.server.mcp_tools import make_server

    settings = load_settings(effort=effort, model=model, **source_flags)

    async def work() -> None:
        async with aclosing(
            await Assistant.unattended(sources or [], settings, notes, say)
        ) as assistant:
            source = (await assistant.sources.current()).source
            serving = asyncio.create_task(make_server(assistant, source).run_stdio_async())
            with suppress(asyncio.CancelledError):
                await asyncio.shield(serving)
                return
            serving.cancel()
            await asyncio.wait([serving], timeout=1)  # for its runs to close their traces
        os._exit(0)  # The SDK reads standard input in a thread that cannot be stopped.

    interrupt_on_terminate()
    with suppress(KeyboardInterrupt):
        asyncio.run(work())
