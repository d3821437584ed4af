import os
import sys

from mcp import Client, StdioServerParameters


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
