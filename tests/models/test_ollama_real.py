"""The protocol, against a real Ollama server and SmolLM2-135M, whose answers mean little."""

import asyncio
import json
from contextlib import aclosing
from datetime import timedelta

import pytest

from nl2sql.agent.stages.review import Review
from nl2sql.agent.tools import TOOL_SPECS
from nl2sql.models.chat import (
    ChatRequest,
    Message,
    ModelNotPulled,
    PromptTooLong,
    Sampling,
    ToolCall,
)
from nl2sql.models.provider import Provider
from nl2sql.settings import load_settings
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("real models")

PLAIN, WITH_TOOLS = "smollm2-135m", "smollm2-135m-tools"
HELLO = Message(role="user", content="Count from one to fifty.")


@pytest.fixture
async def connect(ollama_host):
    async with aclosing(await Provider.choose(load_settings(ollama_host=ollama_host))) as provider:

        async def model(name):
            provider.switch_model(name)
            return (await provider.models(print)).main

        yield model


def request(*messages, tools=(), **sampling):
    sampling = Sampling(**{"temperature": 0, "max_tokens": 8} | sampling)
    return ChatRequest(messages=messages, tools=tools, sampling=sampling, context_tokens=1024)


async def test_the_server_says_what_a_model_can_do(connect):
    plain, with_tools = (await connect(PLAIN)).info, (await connect(WITH_TOOLS)).info
    assert (plain.native_tools, with_tools.native_tools) == (False, True)
    assert (plain.thinking, plain.max_context) == (False, 8192)


async def test_a_reply_streams_and_is_counted(connect):
    pieces = []
    # Thinking is asked for, and must not be passed on: the server would answer 400.
    reply = await (await connect(PLAIN)).chat(request(HELLO, think=True), pieces.append)
    assert len(pieces) > 1 and "".join(piece.text for piece in pieces) == reply.text
    assert (reply.reply_tokens, reply.cut_short) == (8, True)
    assert reply.prompt_tokens > 8


async def test_a_reply_follows_its_schema(connect):
    asked = request(HELLO, reply_schema=Review.model_json_schema(), max_tokens=30)
    reply = await (await connect(PLAIN)).chat(asked, print)
    assert "".join(reply.text.split()).startswith('{"correct":')


async def test_tools_and_their_results_reach_the_prompt(connect):
    model, tools = await connect(WITH_TOOLS), tuple(TOOL_SPECS.values())
    called = Message(role="assistant", tool_calls=(ToolCall(name="get_columns", arguments={}),))
    result = Message(role="tool", tool_name="get_columns", content="a b c " * 20)
    asked = (
        request(HELLO),
        request(HELLO, tools=tools),
        request(HELLO, called, result, tools=tools),
    )
    bare, offered, used = [(await model.chat(each, print)).prompt_tokens for each in asked]
    assert bare + 100 < offered < used - 60


@pytest.mark.parametrize("turns", [1, 40])
async def test_a_long_prompt_is_refused_and_never_cut(connect, turns):
    filler = Message(role="user", content="many words " * (800 // turns))
    messages = [filler, Message(role="assistant", content="Go on.")] * turns
    with pytest.raises(PromptTooLong, match="1,024 tokens"):
        await (await connect(PLAIN)).chat(request(*messages, HELLO), print)


async def test_a_cancelled_reply_leaves_the_server_free(connect):
    model, pieces = await connect(PLAIN), []
    task = asyncio.create_task(model.chat(request(HELLO, max_tokens=900), pieces.append))
    await until(lambda: pieces)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    assert (await model.chat(request(HELLO), print)).text


@pytest.mark.parametrize("name", [PLAIN, WITH_TOOLS])
async def test_a_reply_is_started_under_any_template(connect, name):
    question = Message(role="user", content="Write SQL that counts the rows of stores.")
    model = await connect(name)
    plain = await model.chat(request(question), print)
    asked = request(question, prefill=True, first_word="SELECT", one_block=True)
    started = await model.chat(asked, print)
    assert started.text.startswith("```sql\nSELECT ") and started.text.count("SELECT SELECT") == 0
    assert 0 < started.prompt_tokens - plain.prompt_tokens < 8


@pytest.mark.parametrize(("chosen", "kept"), [(1, 1), (5, 30), (120, 120)])
async def test_only_the_default_time_in_memory_is_lengthened(ollama_host, chosen, kept):
    settings = load_settings(ollama_host=ollama_host, model=PLAIN)
    async with aclosing(await Provider.choose(settings)) as provider:
        server = provider.ollama
        await server.client.generate(PLAIN, keep_alive=0)  # It may be loaded under another name.
        await server.client.generate(PLAIN, keep_alive=f"{chosen}m", options={"num_ctx": 1024})
        await (await provider.models(print)).main.chat(request(HELLO), print)
        await asyncio.sleep(0.2)  # The server sets the time just after it has replied.
        left = await server.time_until_unloading(PLAIN)
        await server.client.generate(PLAIN, keep_alive=0)
    assert round(left / timedelta(minutes=1)) == kept


async def test_a_missing_model_lists_the_installed_ones(connect):
    with pytest.raises(ModelNotPulled, match="ollama pull absent") as missing:
        await connect("absent")
    assert f"{PLAIN}:latest" in missing.value.installed


@pytest.mark.parametrize("model", [PLAIN, WITH_TOOLS])
def test_a_whole_run(cli, ollama_host, monkeypatch, tmp_path, model):
    (tmp_path / "pets.csv").write_text("name,legs\ncat,4\nhen,2\n")
    for name, value in {"SEED": "1", "REPAIRS": "0", "TOOL_ROUNDS": "1"}.items():
        monkeypatch.setenv(f"NL2SQL_{name}", value)
    monkeypatch.setenv("OLLAMA_HOST", ollama_host)
    monkeypatch.setattr("nl2sql.agent.stages.write._REPLY_TOKENS", 60)
    ran = cli(
        "ask",
        "List all pets",
        "-s",
        tmp_path,
        "--model",
        model,
        "--effort",
        "fast",
        "--format",
        "json",
    )
    events = json.loads(cli("trace", "show", json.loads(ran.out)["run_id"], "--format", "json").out)
    replies = [event["reply"] for event in events if event["kind"] == "model_replied"]
    # The prefix is counted too: with it the prompt has about 200 tokens.
    assert replies[0]["prompt_tokens"] > 150 and replies[0]["reply_tokens"] > 0
    assert events[-1]["kind"] == "run_finished"
    assert "Ollama" not in ran.err and "fault of its own" not in ran.err
