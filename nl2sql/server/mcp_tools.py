"""Define the tools that an MCP client is offered."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import count
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from nl2sql import __version__
from nl2sql.agent.assistant import Assistant, OnEvent
from nl2sql.errors import Nl2sqlError
from nl2sql.settings import Effort
from nl2sql.sources.schema import Schema
from nl2sql.sources.source import Source
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import Event
from nl2sql.trace.steps import steps_of

MOST_ROWS = 1000  # What a tool returns goes into a model's context.
_HEARTBEAT_SECONDS = 10  # Clients give up on a call after 60 s of silence.
_FAILURES = "failed", "refused", "cancelled"

AnswerResult = Annotated[CallToolResult, Answer]


def make_server(assistant: Assistant, source: Source) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "nl2sql",
        version=__version__,
        instructions=f"Read-only access to {source.name}, whose SQL dialect is {source.dialect}.",
        log_level="WARNING",
    )
    read_only = ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=False)
    one_at_a_time = asyncio.Lock()

    @server.tool(annotations=read_only)
    async def ask(
        question: str,
        context: Context[Any, Any],
        effort: Effort | None = None,
        continue_run: str | None = None,
        assume: bool = False,
    ) -> AnswerResult:
        """Answer a plain question about the data, with its SQL, rows, confidence and doubts.

        For a follow-up, or to answer a `clarify` status, give that answer's `run_id` as
        `continue_run`. With `assume`, the likeliest reading of a vague question is taken.
        """
        with _as_tool_errors():
            request = assistant.request(question, continue_run, assume)
            async with _reporting_progress(context) as on_event, one_at_a_time:
                return _result(await assistant.ask(request, effort, on_event=on_event))

    @server.tool(annotations=read_only)
    async def run_query(sql: str) -> AnswerResult:
        """Run one SELECT as written. Anything that could change data is refused."""
        with _as_tool_errors():
            return _result(await assistant.query(sql))

    @server.tool(annotations=read_only)
    async def get_schema() -> Schema:
        """List the tables, with their columns, types, keys and row counts."""
        with _as_tool_errors():
            return await assistant.schema()

    @server.tool(annotations=read_only)
    async def search_values(term: str) -> list[dict[str, str]]:
        """Find which column stores a name or word, and its exact spelling."""
        with _as_tool_errors():
            found = await assistant.search(term)
        return [{"table": m.table, "column": m.column, "value": m.value} for m in found]

    return server


def _result(answer: Answer) -> CallToolResult:
    """Return an answer as a tool's result. A failure is marked as one, and keeps its fields."""
    if len(answer.rows) > MOST_ROWS:
        answer = answer.model_copy(update={"rows": answer.rows[:MOST_ROWS], "truncated": True})
    return CallToolResult(
        content=[TextContent(type="text", text=answer.model_dump_json(indent=2))],
        structured_content=answer.model_dump(mode="json"),
        is_error=answer.status in _FAILURES,
    )


@asynccontextmanager
async def _reporting_progress(context: Context[Any, Any]) -> AsyncIterator[OnEvent]:
    """Tell the client a run's latest step, as it changes and again while the model is silent."""
    events: list[Event] = []
    has_news = asyncio.Event()

    def on_event(event: Event) -> None:
        events.append(event)
        has_news.set()

    async def report() -> None:
        for number in count(1):  # The protocol wants a figure that rises each time.
            has_news.clear()
            steps = steps_of(events)
            await context.report_progress(number, message=steps[-1].label if steps else "waiting")
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    await has_news.wait()

    reporting = asyncio.create_task(report())
    try:
        yield on_event
    finally:
        reporting.cancel()


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    try:
        yield
    except Nl2sqlError as error:
        raise ToolError(str(error)) from None
