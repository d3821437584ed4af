"""Real Ollama's /v1 with SmolLM2-135M, and a scripted server for the rest."""

import json
from contextlib import aclosing, asynccontextmanager
from http.server import BaseHTTPRequestHandler

import pytest

from nl2sql.agent.stages.review import Review
from nl2sql.agent.tools import TOOL_SPECS
from nl2sql.errors import ModelError, UsageError
from nl2sql.models.chat import ChatRequest, Message, ModelBusy, Sampling, ToolCall
from nl2sql.models.provider import Provider
from nl2sql.settings import load_settings
from tests.support.loopback import serving

pytestmark = pytest.mark.xdist_group("real models")

HELLO = Message(role="user", content="Count from one to fifty.")


def request(*messages, tools=(), **sampling):
    sampling = Sampling(**{"temperature": 0, "max_tokens": 8} | sampling)
    return ChatRequest(messages=messages, tools=tools, sampling=sampling, context_tokens=8192)


@asynccontextmanager
async def model_at(host, name="any", **flags):
    url = f"http://{host.removeprefix('http://')}/v1"
    settings = load_settings(provider="openai", openai_base_url=url, model=name, **flags)
    async with aclosing(await Provider.choose(settings)) as provider:
        yield (await provider.models(print)).main


def scripted(*replies):
    """Each is (status, message), or a list of deltas."""
    bodies, left = [], list(replies)

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def send(self, status, kind, text):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Retry-After", "5")
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self):
            self.send(200, "application/json", '{"data": [{"id": "any", "max_model_len": 4000}]}')

        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if isinstance(reply := left.pop(0), tuple):
                error = json.dumps({"error": {"message": reply[1]}})
                return self.send(reply[0], "application/json", error)
            choices = [*({"delta": d} for d in reply), {"delta": {}, "finish_reason": "stop"}]
            events = "".join(f"data: {json.dumps({'choices': [c]})}\n\n" for c in choices)
            return self.send(200, "text/event-stream", f"{events}data: [DONE]\n\n")

    return serving(Handler), bodies


async def test_a_real_reply_streams_and_is_counted(ollama_host):
    async with model_at(ollama_host, "smollm2-135m") as model:
        pieces = []
        reply = await model.chat(request(HELLO), pieces.append)
        assert "".join(piece.text for piece in pieces) == reply.text != ""
        assert (reply.reply_tokens, reply.cut_short) == (8, True) and reply.prompt_tokens > 8
        shaped = request(HELLO, max_tokens=12, reply_schema=Review.model_json_schema())
        assert '"correct"' in (await model.chat(shaped, print)).text


async def test_a_real_server_takes_our_tool_turns(ollama_host):
    call = ToolCall(name="search_value", arguments={"term": "Lyon"})
    turns = Message(role="assistant", tool_calls=(call,)), Message(role="tool", content="a.b")
    async with model_at(ollama_host, "smollm2-135m-tools", native_tools=True) as model:
        reply = await model.chat(request(HELLO, *turns, tools=tuple(TOOL_SPECS.values())), print)
    assert reply.prompt_tokens > 200


async def test_a_prompt_that_a_real_server_cuts_is_an_error(ollama_host):
    async with model_at(ollama_host, "smollm2-135m") as model:
        long = Message(role="user", content="The schema of a table. " * 2000)
        with pytest.raises(ModelError, match="read only"):
            await model.chat(request(long, Message(role="assistant", content="ok"), HELLO), print)


async def test_a_model_that_a_real_server_lacks_is_named(ollama_host):
    async with model_at(ollama_host, "absent") as model:
        with pytest.raises(ModelError, match=r"absent.*OPENAI_MODEL"):
            await model.chat(request(HELLO), print)


async def test_what_a_server_refuses_is_left_out_from_then_on():
    refusals = (400, "Unknown name 'seed'"), (400, "Use max_completion_tokens, not max_tokens")
    server, bodies = scripted(*refusals, [{"content": "a"}], [{"content": "b"}])
    with server as host:
        async with model_at(host) as model:
            said = [(await model.chat(request(HELLO, seed=1), print)).text for _ in range(2)]
    assert (said, model.info.max_context) == (["a", "b"], 4000)
    assert "seed" not in bodies[3] and bodies[3]["max_completion_tokens"] == 8


async def test_a_call_in_pieces_and_thinking_are_put_together():
    pieces = {"name": "get_columns", "arguments": '{"tab'}, {"arguments": 'le": "x"}'}
    calls = [{"tool_calls": [{"index": 0, "function": piece}]} for piece in pieces]
    with scripted([{"reasoning_content": "hm"}, *calls])[0] as host:
        async with model_at(host) as model:
            reply = await model.chat(request(HELLO), print)
    assert reply.thinking == "hm"
    assert reply.tool_calls == (ToolCall(name="get_columns", arguments={"table": "x"}),)


async def test_a_server_on_this_machine_is_awaited_when_connecting_is_slow(slow_to_connect):
    server, _ = scripted([{"content": "Hi"}])
    with server as host:
        async with model_at(host) as model:
            assert (await model.chat(request(HELLO), print)).text == "Hi"


async def test_busy_is_told_apart_and_the_key_is_never_repeated():
    with scripted((429, "later"), (500, "bad key sk-secret"))[0] as host:
        async with model_at(host, openai_api_key="sk-secret") as model:
            with pytest.raises(ModelBusy) as busy:
                await model.chat(request(HELLO), print)
            with pytest.raises(ModelError, match=r"bad key \*\*\*"):
                await model.chat(request(HELLO), print)
    assert busy.value.retry_after == 5


async def test_a_key_alone_selects_nothing_and_there_is_no_default_address(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    async with aclosing(await Provider.choose(load_settings())) as provider:
        assert provider.ollama
    with pytest.raises(UsageError, match="OPENAI_BASE_URL"):
        await Provider.choose(load_settings(provider="openai", model="any"))


@pytest.mark.parametrize(
    ("host", "model", "remote"),
    [
        ("me:secret@gpu.invalid:11434", "m", "gpu.invalid"),
        ("localhost", "m:cloud", "ollama.com"),
        ("0.0.0.0", "m", None),
        ("[::1]", "m", None),
    ],
)
async def test_a_model_elsewhere_is_said_to_be_so(host, model, remote):
    """Choosing a named host sends nothing to it."""
    settings = load_settings(ollama_host=host, model=model, warm_up=True)
    async with aclosing(await Provider.choose(settings)) as provider:
        assert (provider.remote_host, provider.may_warm_up) == (remote, not remote)
        assert "secret" not in provider.server.address
