import asyncio
import json
import os
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager

from mcp import Client, StdioServerParameters

from nl2sql.agent.assistant import Assistant
from nl2sql.server.mcp_tools import make_server
from nl2sql.settings import load_settings
from tests.support.scripted import HANG
from tests.support.waiting import until


@asynccontextmanager
async def connected():
    async with aclosing(await Assistant.unattended([], load_settings(), None, print)) as assistant:
        source = (await assistant.sources.current()).source
        async with Client(make_server(assistant, source)) as client:
            yield client


async def test_the_sdks_client_uses_every_tool(fake_ollama):
    fake_ollama("SELECT count(*) FROM stores")
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "nl2sql", "mcp"], env=dict(os.environ)
    )
    async with Client(command) as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        tools = (await client.list_tools()).tools
        marks = {tool.name: tool.annotations.read_only_hint for tool in tools}
        assert marks == dict.fromkeys(["ask", "run_query", "get_schema", "search_values"], True)
        reports = []

        async def note(*report):
            reports.append(report)

        question = {"question": "How many stores?", "effort": "fast"}
        answer = await client.call_tool("ask", question, progress_callback=note)
        assert answer.structured_content["rows"] == [[4]] and len(reports) > 1
        assert (await call("run_query", sql="DROP TABLE stores"))["status"] == "refused"
        many = await call("run_query", sql="SELECT * FROM range(5000)")
        assert (len(many["rows"]), many["truncated"]) == (1000, True)
        assert len((await call("get_schema"))["tables"]) == 9
        found = (await call("search_values", term="lyon"))["result"]
        assert {"table": "stores", "column": "city", "value": "Lyon"} in found
        empty = await client.call_tool("ask", {"question": " "})
        assert empty.is_error and "The question is empty" in empty.content[0].text


async def test_progress_goes_on_while_the_model_is_silent_or_a_question_waits_its_turn(
    fake_ollama, monkeypatch
):
    monkeypatch.setattr("nl2sql.server.mcp_tools._HEARTBEAT_SECONDS", 0.01)
    model = fake_ollama(HANG, HANG)
    async with connected() as client:

        def ask(reports):
            async def note(progress, _total, message):
                reports.append((progress, message))

            question = {"question": "How many stores?"}
            return asyncio.create_task(client.call_tool("ask", question, progress_callback=note))

        running, waiting = [], []
        asking = [ask(running)]
        await until(model.chatting.is_set)
        asking.append(ask(waiting))
        so_far = len(running)
        await until(lambda: len(running) > so_far + 3 and len(waiting) > 3)
        for task in asking:
            task.cancel()
        await asyncio.wait(asking)
    assert [progress for progress, _ in running] == list(range(1, len(running) + 1))
    assert running[-1][1] == running[-2][1] != "waiting" == waiting[2][1]


async def test_a_failure_is_an_error_that_keeps_its_answer():
    async with connected() as client:
        results = [
            await client.call_tool("ask", {"question": "How many stores?"}),  # No model is up.
            await client.call_tool("run_query", {"sql": "SELECT nope"}),
            await client.call_tool("run_query", {"sql": "DROP TABLE stores"}),
            await client.call_tool("run_query", {"sql": "SELECT 1"}),
        ]
    outcomes = [(result.structured_content["status"], result.is_error) for result in results]
    assert outcomes == [("failed", True), ("failed", True), ("refused", True), ("answered", False)]
    assert "Cannot reach Ollama" in json.loads(results[0].content[0].text)["error"]


def test_sigterm_ends_it_and_closes_the_trace_while_the_client_is_still_there(cli, fake_ollama):
    model = fake_ollama(HANG)
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    question = {"name": "ask", "arguments": {"question": "How many stores?"}}
    command, pipe = [sys.executable, "-m", "nl2sql", "mcp"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=hello)
        server.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params=question)
        assert model.chatting.wait(60)
        server.terminate()
        assert server.wait(60) == 0
    assert "cancelled" in cli("trace", "list").out
