"""Define the tools that an MCP client is offered."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from nl2sql import __version__
from nl2sql.agent.assistant import Assistant
from nl2sql.errors import Nl2sqlError
from nl2sql.settings import Effort
from nl2sql.sources.schema import Schema
from nl2sql.sources.source import Source
from nl2sql.trace.answer import Answer

MOST_ROWS = 1000  # What a tool returns goes into a model's context.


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
        effort: Effort | None = None,
        continue_run: str | None = None,
        assume: bool = False,
    ) -> Answer:
        """Answer a plain question about the data, with its SQL, rows and doubts.

        For a follow-up, or to answer a `clarify` status, give that answer's `run_id` as
        `continue_run`. With `assume`, the likeliest reading of a vague question is taken.
        """
        with _as_tool_errors():
            request = assistant.request(question, continue_run, assume)
            async with one_at_a_time:
                return _brief(await assistant.ask(request, effort))

    @server.tool(annotations=read_only)
    async def run_query(sql: str) -> Answer:
        """Run one SELECT as written. Anything that could change data is refused."""
        with _as_tool_errors():
            return _brief(await assistant.query(sql))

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


def _brief(answer: Answer) -> Answer:
    if len(answer.rows) <= MOST_ROWS:
        return answer
    return answer.model_copy(update={"rows": answer.rows[:MOST_ROWS], "truncated": True})


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    try:
        yield
    except Nl2sqlError as error:
        raise ToolError(str(error)) from None
