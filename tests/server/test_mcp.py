import json
import os
import subprocess
import sys

from mcp import Client, StdioServerParameters

from tests.support.scripted import HANG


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
        assert (await call("ask", question="How many stores?", effort="fast"))["rows"] == [[4]]
        assert (await call("run_query", sql="DROP TABLE stores"))["status"] == "refused"
        many = await call("run_query", sql="SELECT * FROM range(5000)")
        assert (len(many["rows"]), many["truncated"]) == (1000, True)
        assert len((await call("get_schema"))["tables"]) == 9
        found = (await call("search_values", term="lyon"))["result"]
        assert {"table": "stores", "column": "city", "value": "Lyon"} in found
        empty = await client.call_tool("ask", {"question": " "})
        assert empty.is_error and "The question is empty" in empty.content[0].text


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
