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
BLOCK = "```sql\nSELECT 1\n```"
LLAMA_CPP = {"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 1024, "n_ctx_train": 8192}}
STAND_IN = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def request(*messages, tools=(), **sampling):
    sampling = Sampling(**{"temperature": 0, "max_tokens": 8} | sampling)
    return ChatRequest(messages=messages, tools=tools, sampling=sampling, context_tokens=8192)


@asynccontextmanager
async def model_at(host, name="any", **flags):
    url = f"http://{host.removeprefix('http://')}/v1"
    settings = load_settings(provider="openai", openai_base_url=url, model=name, **flags)
    async with aclosing(await Provider.choose(settings)) as provider:
        yield (await provider.models(print)).main


def scripted(*replies, listed=None, prompt=None):
    """Each is (status, message), or a list of deltas that may end in a finish reason.

    `listed` describes the model, and `prompt` is what llama.cpp would render, if it does.
    """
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
            model = listed or {"id": "any", "max_model_len": 4000}
            self.send(200, "application/json", json.dumps({"data": [model]}))

        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if self.path == "/apply-template":
                rendered = json.dumps({"prompt": prompt})
                return self.send(200 if prompt else 400, "application/json", rendered)
            if isinstance(reply := left.pop(0), tuple):
                error = json.dumps({"error": {"message": reply[1]}})
                return self.send(reply[0], "application/json", error)
            *deltas, ending = reply if isinstance(reply[-1], str) else [*reply, "stop"]
            choices = [*({"delta": d} for d in deltas), {"delta": {}, "finish_reason": ending}]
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


async def replies_to(server, *requests):
    with server as host:
        async with model_at(host) as model:
            return [await model.chat(each, print) for each in requests]


async def test_a_hosted_server_is_sent_no_start_and_is_left_after_the_first_block():
    server, bodies = scripted([{"content": piece} for piece in (BLOCK, "\nThis", " counts.")])
    [reply] = await replies_to(server, request(HELLO, one_block=True, prefill=True))
    assert (reply.text, reply.cut_short, reply.reply_tokens) == (BLOCK, False, 2)
    [body] = bodies
    assert body["messages"][-1]["role"] == "user" and "stop" not in body


async def test_llama_cpp_gives_its_context_under_any_name():
    with scripted(listed=LLAMA_CPP)[0] as host:
        async with model_at(host) as model:
            assert model.info.max_context == 1024


async def test_llama_cpp_continues_a_started_block_unless_json_is_wanted():
    said = [{"content": "SELECT 1"}]
    server, bodies = scripted(said, said, said, listed=LLAMA_CPP, prompt="<|assistant|>```sql\n")
    started, shaped = request(HELLO, prefill=True), request(HELLO, prefill=True, reply_schema={})
    replies = await replies_to(server, started, started, shaped)
    assert [reply.text for reply in replies] == [BLOCK, BLOCK, "SELECT 1"]
    _, *chats = bodies  # The template is asked about once.
    assert [chat.get("stop") for chat in chats] == [["\n```"], ["\n```"], None]
    assert chats[0]["messages"][-1] == {"role": "assistant", "content": "```sql\n"}


@pytest.mark.parametrize("prompt", [None, "```sql\n<|end|><|assistant|>", "<think>\n```sql\n"])
async def test_llama_cpp_is_sent_no_start_that_it_would_not_continue(prompt):
    server, bodies = scripted([{"content": BLOCK}], listed=LLAMA_CPP, prompt=prompt)
    [reply] = await replies_to(server, request(HELLO, prefill=True))
    assert reply.text == BLOCK and "stop" not in bodies[-1]
    assert bodies[-1]["messages"][-1]["role"] == "user"


@pytest.mark.parametrize(
    "spent", [[], [{"content": "SELECT"}], [{"reasoning": "Hm."}], [{"content": "<think>Hm" * 9}]]
)
async def test_a_cap_that_went_on_reasoning_is_raised_from_then_on(spent):
    server, bodies = scripted([*spent, "length"], [{"content": "a"}], ["length"], ["length"])
    caps = request(HELLO, max_tokens=90), request(HELLO, max_tokens=150)
    replies = await replies_to(server, *caps, request(HELLO, max_tokens=1))
    assert [reply.text for reply in replies] == ["a", "", ""]
    assert [body["max_tokens"] for body in bodies] == [90, 4090, 4150, 1]


async def test_a_raised_cap_fits_the_context_and_a_long_answer_raises_none():
    server, bodies = scripted([{"content": "a b c d"}, "length"], ["length"], [{"content": "a"}])
    await replies_to(server, request(HELLO), request(Message(role="user", content="x" * 18_000)))
    plain, first, raised = (body["max_tokens"] for body in bodies)
    assert plain == first == 8 and 2000 < raised <= 8192 - 6000


def signed(signature):
    return {"google": {"thought_signature": signature}}


def round_of(*calls):
    results = [Message(role="tool", content="a") for _ in calls]
    return Message(role="assistant", tool_calls=calls), *results


def signatures_in(body):
    calls = [call for turn in body["messages"] for call in turn.get("tool_calls", ())]
    return [call.get("extra_content") for call in calls]


async def test_gemini_gets_its_signature_back_and_a_stand_in_for_a_call_that_it_did_not_make():
    own, second, other = (ToolCall(name=name, arguments={}) for name in ("a", "b", ""))
    first = {"function": {"name": "a", "arguments": "{}"}, "extra_content": signed("c2ln")}
    calls = [{"tool_calls": [first, {"function": {"name": "b", "arguments": "{}"}}]}]
    server, bodies = scripted(calls, (400, "Thought signature is not valid"), [{"content": "a"}])
    later = request(HELLO, *round_of(own, second), *round_of(other))
    made, _ = await replies_to(server, request(HELLO), later)
    assert made.tool_calls == (own, second)
    assert signatures_in(bodies[1]) == [signed("c2ln"), None, STAND_IN]
    assert signatures_in(bodies[2]) == [STAND_IN, None, STAND_IN]
    assert bodies[1]["messages"][-2]["tool_calls"][0]["function"]["name"] == "unreadable"


async def test_only_a_server_that_asks_for_signatures_is_sent_the_stand_in():
    missing = (400, "Function call is missing a thought_signature in functionCall parts.")
    server, bodies = scripted(missing, missing)
    with pytest.raises(ModelError, match="missing a thought_signature"):
        await replies_to(server, request(HELLO, *round_of(ToolCall(name="a", arguments={}))))
    assert [signatures_in(body) for body in bodies] == [[None], [STAND_IN]]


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
