"""A scripted Ollama, for models and versions of the server that the tests cannot run."""

from contextlib import aclosing
from datetime import UTC, datetime, timedelta

import pytest

from nl2sql.agent.tools import TOOL_SPECS
from nl2sql.errors import ModelError
from nl2sql.models.chat import ChatRequest, Message, PromptTooLong, Reply, Sampling, ToolCall
from nl2sql.models.provider import Provider
from nl2sql.settings import load_settings

BLOCK = "```sql\nSELECT 1\n```"
THINKS = ["completion", "tools", "thinking"]
TOOLS = tuple(TOOL_SPECS.values())
UNREADABLE = (ToolCall(name="", arguments={}),)


def request(tools=(), **sampling):
    return ChatRequest(
        messages=(Message(role="user", content="How many?"),),
        tools=tools,
        sampling=Sampling(**{"temperature": 0, "max_tokens": 90} | sampling),
        context_tokens=8192,
    )


async def replies_to(*requests):
    async with aclosing(await Provider.choose(load_settings())) as provider:
        model = (await provider.models(print)).main
        return [await model.chat(each, print) for each in requests]


def part(content="", **fields):
    return {"message": {"role": "assistant", "content": content}, **fields}


def options(server, name):
    return [chat["options"].get(name) for chat in server.chats]


async def test_a_reply_is_started_after_the_prompt_that_the_server_writes(fake_ollama):
    parameters = 'top_k    20\nstop     "<|end|>"\nstop     "\\nUser:"'
    facts = {"qwen3:8b": {"parameters": parameters, "template": "{{ .Prompt }}"}}
    server = fake_ollama("SELECT 1", " 1", "SELECT 1", "SELECT 1", facts=facts, capabilities=THINKS)
    started = request(prefill=True), request(prefill=True, first_word="SELECT")
    others = request(prefill=True, think=True), request(prefill=True, reply_schema={})
    replies = await replies_to(*started, *others)
    assert [reply.text for reply in replies] == [BLOCK, BLOCK, "SELECT 1", "SELECT 1"]
    stops = ["\n```", "<|end|>", "\nUser:"]
    assert options(server, "stop") == [stops, stops, None, None]
    prompt = "How many?<|end|><|assistant|>```sql\n"
    assert [chat.get("prompt") for chat in server.chats] == [prompt, f"{prompt}SELECT", None, None]
    assert (server.chats[0]["raw"], server.chats[0]["truncate"]) == (True, False)
    asked = server.renderings[0]["options"]
    assert (asked["num_ctx"], asked["num_predict"]) == (8192, 1)


@pytest.mark.parametrize("end", ["<|assistant|><think>", part("a", done=True), {"error": "no"}])
async def test_any_doubt_about_the_template_leaves_the_reply_unstarted(fake_ollama, end):
    server = fake_ollama(BLOCK, BLOCK, facts={"qwen3:8b": {"template": "{{ .Prompt }}"}})
    server.prompt_end = end
    replies = await replies_to(*[request(prefill=True)] * 2)
    assert [reply.text for reply in replies] == [BLOCK, BLOCK]
    assert (options(server, "stop"), len(server.renderings)) == ([None, None], 1)
    assert server.chats[0]["messages"][-1]["role"] == "user"


async def test_a_remote_model_is_sent_nothing_but_the_request(fake_ollama):
    facts = {"remote_host": "https://gpu.invalid", "template": "{{ .Prompt }}"}
    server = fake_ollama(BLOCK, facts={"qwen3:8b": facts})
    await replies_to(request(prefill=True))
    assert (server.renderings, len(server.chats)) == ([], 1)


async def test_gpt_oss_is_given_a_level_and_room_to_think(fake_ollama):
    facts = {"qwen3:8b": {"details": {"family": "gptoss"}, "template": "{{ .Prompt }}"}}
    server = fake_ollama("a", "b", facts=facts, capabilities=THINKS)
    await replies_to(request(prefill=True), request(think=True))
    assert [chat["think"] for chat in server.chats] == ["low", "medium"]
    assert (options(server, "num_predict"), server.renderings) == ([4090, 90], [])
    assert options(server, "presence_penalty") == [0, 0]


@pytest.mark.parametrize(("capabilities", "caps"), [(THINKS, [90, 4090]), (["completion"], [90])])
async def test_a_thinking_model_that_is_cut_in_untagged_thought_gets_more_room(
    fake_ollama, capabilities, caps
):
    cut = [part(f"Okay, a try:\n{BLOCK}\nNo"), part(done=True, done_reason="length")]
    server = fake_ollama(cut, f"Okay.</think>{BLOCK}", capabilities=capabilities)
    [reply] = await replies_to(request(one_block=True))
    assert (options(server, "num_predict"), reply.cut_short) == (caps, len(caps) == 1)


async def test_thinking_that_was_asked_for_raises_no_cap(fake_ollama):
    server = fake_ollama({"thinking": "Hm.", "content": "a"}, "b", capabilities=THINKS)
    await replies_to(request(think=True), request())
    assert options(server, "num_predict") == [90, 90]


@pytest.mark.parametrize(
    ("minutes", "sent"), [(5, [None, "30m", "30m"]), (1, [None, None]), (600, [None, None])]
)
async def test_keep_alive_is_sent_only_in_place_of_the_servers_default(fake_ollama, minutes, sent):
    due = datetime.now(UTC) + timedelta(minutes=minutes)
    server = fake_ollama("a", "b", "c", facts={"qwen3:8b": {"expires_at": due.isoformat()}})
    await replies_to(request(), request())
    assert [chat.get("keep_alive") for chat in server.chats] == sent
    assert set(options(server, "num_ctx")) == {8192}  # Another size would load the model again.


async def test_the_newer_wording_for_a_long_prompt_is_understood(fake_ollama):
    fake_ollama((400, "request (9000 tokens) exceeds the available context size (8192 tokens)"))
    with pytest.raises(PromptTooLong):
        await replies_to(request())


@pytest.mark.parametrize(
    "reply",
    [
        (500, "error parsing tool call: raw='{', err=unexpected end of JSON input"),
        (500, "EOF"),
        [{"error": "XML syntax error on line 8: element <function> closed by </parameter>"}],
        [part(), {"error": "failed to parse JSON: invalid character 'a'"}],
    ],
)
async def test_a_call_that_the_server_cannot_parse_is_an_unreadable_call(fake_ollama, reply):
    fake_ollama(reply)
    assert await replies_to(request(TOOLS)) == [Reply(tool_calls=UNREADABLE)]


@pytest.mark.parametrize(
    "reply", [(500, "model runner has stopped: unexpected EOF"), (400, "invalid tool call")]
)
async def test_any_other_error_is_reported(fake_ollama, reply):
    fake_ollama(reply)
    with pytest.raises(ModelError, match=reply[1]):
        await replies_to(request(TOOLS))


async def test_tokens_that_vanish_while_tools_are_offered_were_an_unreadable_call(fake_ollama):
    fake_ollama({"content": ""}, {"content": ""}, "")
    replies = await replies_to(request(TOOLS), request(), request(TOOLS))
    assert [reply.tool_calls for reply in replies] == [UNREADABLE, (), ()]


def test_a_run_tells_the_model_of_an_unreadable_call_and_goes_on(cli, fake_ollama):
    server = fake_ollama((500, "error parsing tool call"), "SELECT count(*) FROM stores")
    ran = cli("ask", "How many stores?", "--effort", "fast", "--format", "sql")
    assert ran.out == "SELECT count(*) FROM stores\n"
    assert "The call cannot be read" in server.chats[1]["messages"][-1]["content"]
