"""The embedded model, with real SmolLM2-135M weights in the real llama.cpp."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from pathlib import Path

import gguf
import httpx
import pytest

from nl2sql.agent.assistant import Assistant
from nl2sql.agent.front_end import Unattended
from nl2sql.child_python import child_environment
from nl2sql.errors import ModelError
from nl2sql.models.chat import ChatRequest, Message, PromptTooLong, Sampling, ToolCall, ToolSpec
from nl2sql.models.embedded import llama_chat, llama_prompt
from nl2sql.models.embedded.cache import converted_file
from nl2sql.models.embedded.client import start_embedded
from nl2sql.models.embedded.convert import convert
from nl2sql.models.embedded.gguf_header import read_header
from nl2sql.models.embedded.llama_server import LlamaServer
from nl2sql.settings import load_settings
from tests.support.small_model import small_folder, variant
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("real models")

RULES = "You answer in plain English, briefly. " * 10
FRANCE = "What is the capital of France?"
TOOLS_AND_THINKING = """
{{- '<|im_start|>system\nToday is ' + strftime_now('%d %B %Y') + '.\n' }}
{%- for tool in tools or [] %}{{ tool | tojson + '\n' }}{% endfor %}
{{- '<|im_end|>\n' }}
{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\n' }}
    {%- if message.reasoning_content %}
        {{- '<think>\n' + message.reasoning_content + '\n</think>\n' }}
    {%- endif %}
    {{- message.content or '' }}
    {%- for call in message.tool_calls or [] %}
        {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
        {{- call.function.arguments | tojson + '}\n</tool_call>' }}
    {%- endfor %}
    {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\n' + ('<think>\n' if enable_thinking else '') }}
{%- endif %}
"""


@pytest.fixture(scope="session")
def small_file(lacking):
    folder = small_folder(lacking)
    convert(folder, converted_file(folder), lambda *_: None)
    return converted_file(folder)


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Two would spin, waiting for a core that is held.


@pytest.fixture
def told():
    return []


@pytest.fixture
def started(small_file, told):
    @asynccontextmanager
    async def start(named=small_file, **settings):
        settings = load_settings(embedded_model=str(named), **settings)
        model = await start_embedded(settings, told.append)
        try:
            yield model
        finally:
            await model.close()

    return start


def request(question, rules=RULES, context_tokens=1024, tools=(), **sampling):
    return ChatRequest(
        messages=(Message(role="system", content=rules), Message(role="user", content=question)),
        tools=tools,
        sampling=Sampling(**{"temperature": 0, "max_tokens": 6} | sampling),
        context_tokens=context_tokens,
        prefix_messages=1,
    )


def saved_files():
    return sorted(load_settings().folders.prefixes.glob("*"))


def has_read(told):
    return any(each.message == "Reading the schema" for each in told)


async def test_it_streams_survives_a_cancel_and_never_cuts_a_prompt(started, told):
    async with started() as model:
        pieces = []
        cold = await model.chat(request(FRANCE), pieces.append)
        assert "France" in cold.text and "".join(p.text for p in pieces) == cold.text
        assert (cold.reply_tokens, cold.cut_short) == (6, True)
        assert "Loading" in told[0].message and "s left" in told[0].amount
        assert has_read(told) and told[-1].is_complete

        pieces.clear()
        story = request("Tell a long story.", max_tokens=900)
        long = asyncio.create_task(model.chat(story, pieces.append))
        await until(lambda: pieces)
        long.cancel()

        assert (await model.chat(request(FRANCE), print)).text == cold.text
        assert 80 < model.reused_tokens < cold.prompt_tokens
        with pytest.raises(PromptTooLong):
            await model.chat(request(FRANCE, context_tokens=cold.prompt_tokens), print)
        tight = await model.chat(request(FRANCE, context_tokens=cold.prompt_tokens + 3), print)
        assert (tight.reply_tokens, tight.cut_short) == (2, True)


async def test_a_reply_can_be_started_stopped_shaped_and_seeded(started):
    async with started() as model:

        async def text(question, **sampling):
            asked = request(question, "You write SQL.", **{"max_tokens": 60} | sampling)
            reply = await model.chat(asked, print)
            return reply.text, reply.cut_short

        for prefill in True, False:
            block, cut_short = await text("Count rows in t3", one_block=True, prefill=prefill)
            assert block.startswith("```sql\nSELECT") == prefill
            assert block.endswith("\n```") and block.count("```") == 2 and not cut_short

        assert await text("Count rows in t3", prefill=True, max_tokens=1) == (
            "```sql\nSELECT",
            True,
        )

        shape = {"type": "object", "properties": {"t": {"enum": ["t1"]}}, "required": ["t"]}
        for think in False, True:
            shaped, _ = await text("Name a table", reply_schema=shape, prefill=True, think=think)
            assert json.loads(shaped) == {"t": "t1"}

        sampled = [await text("Hi", temperature=2, max_tokens=6, seed=n) for n in (1, 1, 1, 2)]
        assert sampled[1] == sampled[2] != sampled[3]


async def test_a_template_decides_on_tools_and_thinking_but_not_the_date(started, monkeypatch):
    async with started() as plain:
        assert (plain.info.native_tools, plain.info.thinking) == (False, False)
    monkeypatch.setattr(
        llama_chat,
        "read_header",
        lambda file: replace(read_header(file), chat_template=TOOLS_AND_THINKING),
    )
    async with started() as model:
        assert (model.info.native_tools, model.info.thinking) == (True, True)
        thought = await model.chat(request("Hi", "Think.", think=True), print)
        direct = await model.chat(request("Hi", "Think."), print)
        assert thought.thinking and not thought.text and direct.text and not direct.thinking

        begun = await llama_prompt.prompt_for(model._server, request("Hi", prefill=True))
        text = await model._server.call("/detokenize", {"tokens": begun.body["prompt"]})
        assert text["content"].endswith("<|im_start|>assistant\n```sql\n")

        # This model was never taught tools, so llama.cpp's grammar is made to call one for it.
        body, forced = llama_prompt._chat_body, {"tool_choice": "required"}
        monkeypatch.setattr(llama_prompt, "_chat_body", lambda *given: body(*given) | forced)
        tool = ToolSpec(name="find", description="Find a city.", parameters={"city": "its name"})
        call = ToolCall(name="find", arguments={"city": "Lyon"})
        asked = request("Find Lyon.", "Call tools.", tools=(tool,), max_tokens=60)
        again = [
            Message(role="assistant", tool_calls=(call,)),
            Message(role="tool", content="Found.", tool_name="find"),
            Message(role="user", content="Find Lyon."),
        ]
        asked = asked.model_copy(update={"messages": (*asked.messages, *again, *again)})
        assert (await model.chat(asked, print)).tool_calls[0] == call
        prompt = await llama_prompt._rendered(model._server, body(asked, asked.messages))
        assert "Today is see below." in prompt and "Find a city." in prompt


async def test_a_prefix_outlasts_a_restart_a_crash_and_a_larger_context(started, told, monkeypatch):
    monkeypatch.setattr(llama_chat, "_FIRST_CONTEXT", 256)
    async with started() as model:
        cold = await model.chat(request(FRANCE), print)
    [file] = saved_files()
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    told.clear()
    async with started() as model:
        assert (await model.chat(request(FRANCE), print)).text == cold.text
        assert model.reused_tokens > 80

        with pytest.raises(ModelError, match=r"process ended \(exit code -9\)"):
            child = model._server._child._process
            await model.chat(request("Tell a story.", max_tokens=99), lambda _: child.kill())
        assert "Paris" in (await model.chat(request(FRANCE, max_tokens=300), print)).text
        assert model._server.context == 512 and model.reused_tokens > 80
    assert not has_read(told) and saved_files() == [file]


async def test_saved_prefixes_are_mended_trimmed_and_dropped_if_useless(started, told, monkeypatch):
    first, second, third = (request("Hi", f"{word}. {RULES}") for word in ("One", "Two", "Six"))
    async with started(prefix_cache_mb=5) as model:  # Each takes about 2 MB.
        await model.chat(first, print)
        [oldest] = saved_files()
        whole = oldest.read_bytes()
        await model.chat(second, print)
        oldest.write_bytes(whole[: len(whole) // 2])
        await model.chat(first, print)
        assert oldest.stat().st_size == len(whole)

        [unused] = set(saved_files()) - {oldest}
        await model.chat(third, print)
        assert len(saved_files()) == 2 and oldest.exists() and not unused.exists()

        call = LlamaServer.call

        async def restoring_nothing(server, path, body=None):
            return {} if path.endswith("restore") else await call(server, path, body)

        monkeypatch.setattr(LlamaServer, "call", restoring_nothing)
        assert (await model.chat(first, print)).text
        assert "does not reuse it" in told[-1].message and not oldest.exists()


@pytest.mark.parametrize(
    ("limit", "reason"), [(0, None), (1, "NL2SQL_PREFIX_CACHE_MB"), (9, "File exists")]
)
async def test_a_prefix_that_cannot_be_kept_does_not_stop_the_reply(started, told, limit, reason):
    if reason == "File exists":
        load_settings().folders.prefixes.touch()
    async with started(prefix_cache_mb=limit) as model:
        assert (await model.chat(request(FRANCE), print)).text
    said = [each.message for each in told if each.total is None]
    assert saved_files() == [] and [reason in each for each in said] == [True] * bool(reason)


async def test_its_listener_is_private_and_no_proxy_applies(started, monkeypatch, dead_host):
    for name in "http_proxy", "HTTP_PROXY", "ALL_PROXY":
        monkeypatch.setenv(name, dead_host)
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    async with started() as model, httpx.AsyncClient(trust_env=False) as stranger:
        assert (await model.chat(request("Hi", "Greet."), print)).text
        own, pid = model._server._client, model._server._child._process.pid
        assert own.base_url.host == "127.0.0.1"
        for path in "/completion", "/slots/0?action=save":
            assert (await stranger.post(own.base_url.join(path), json={})).status_code == 401
        key = own.headers["Authorization"].split()[1]
        shown = subprocess.check_output(["ps", "eww", "-p", str(pid)], text=True)
        assert len(key) > 40 and "llama_worker" in shown and key not in shown


async def test_the_child_dies_with_an_app_that_is_killed(small_file):
    script = """
import asyncio
from nl2sql.models.embedded.client import start_embedded
from nl2sql.settings import load_settings

async def main():
    model = await start_embedded(load_settings(), lambda _: None)
    print(model._server._child._process.pid, flush=True)
    await asyncio.sleep(60)

asyncio.run(main())
"""
    variables = child_environment() | {"NL2SQL_EMBEDDED_MODEL": str(small_file)}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as app:
        asking = ["ps", "-o", "stat=", "-p", app.stdout.readline().strip()]

        def is_running():
            return subprocess.run(asking, capture_output=True).stdout.strip()[:1] not in b"Z"

        assert is_running()
        os.kill(app.pid, signal.SIGKILL)
    await until(lambda: not is_running())


async def test_a_warm_up_saves_the_prefix_but_fetches_and_converts_nothing(
    small_file, lacking, tmp_path
):
    Path("pets.csv").write_text("name\nRex\n")
    unconverted = variant(small_folder(lacking), tmp_path / "model")
    for named, expected in ("some/model", 0), (unconverted, 0), (small_file, 1):
        said = []
        settings = load_settings(
            provider="embedded", embedded_model=str(named), warm_up=True, tool_rounds=0, examples=0
        )
        async with aclosing(Assistant(settings, Unattended(said.append))) as assistant:
            await assistant.sources.open(["pets.csv"])
            await assistant.models.chosen_provider()
            await assistant.warm_up()
        assert len(saved_files()) == sum("Loading" in each for each in said) == expected


async def test_a_file_that_is_no_chat_model_is_named_with_the_cause(started, small_file, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "base.gguf", "llama")
    writer.add_context_length(2048)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    with small_file.open("rb") as file:
        start = file.read(5_000_000)
    for name, data in ("empty", b""), ("page", b"<html>"), ("head", start[:9999]), ("cut", start):
        (tmp_path / f"{name}.gguf").write_bytes(data)
    causes = {
        "absent": "does not exist",
        "base": "no chat template",
        "empty": "not a GGUF file",
        "page": "not a GGUF file",
        "head": "damaged or incomplete",
        "cut": "corrupted or incomplete",
    }
    for name, cause in causes.items():
        with pytest.raises(ModelError, match=rf"{name}\.gguf .*{cause}.*NL2SQL_EMBEDDED_MODEL"):
            async with started(tmp_path / f"{name}.gguf"):
                pass


@pytest.mark.parametrize(
    ("library", "advice"),
    [
        ("raise ImportError('libgomp.so.1: cannot open')", "cannot open.*libgomp1"),
        ("import signal; signal.raise_signal(signal.SIGILL)", "this processor lacks"),
    ],
)
async def test_a_machine_that_cannot_run_llama_cpp_is_told_why(
    started, library, advice, tmp_path, monkeypatch
):
    (tmp_path / "xllamacpp.py").write_text(library)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModelError, match=advice):
        async with started():
            pass


async def test_a_model_that_cannot_be_converted_runs_in_torch(started, told, lacking, tmp_path):
    mistral = {"model_type": "mistral", "architectures": ["MistralForCausalLM"]}
    async with started(variant(small_folder(lacking), tmp_path / "other", config=mistral)) as model:
        assert "runs in torch, because its architecture is mistral" in told[-1].message
        cold = await model.chat(request(FRANCE), print)
        assert "France" in cold.text and model.reused_tokens == 0

        pieces = []
        story = request("Tell a long story.", max_tokens=900)
        long = asyncio.create_task(model.chat(story, pieces.append))
        await until(lambda: pieces)
        long.cancel()

        assert (await model.chat(request(FRANCE), print)).text == cold.text
        assert model.reused_tokens > 80
        with pytest.raises(PromptTooLong):
            await model.chat(request("Hello", context_tokens=64), print)

        asked = request("Count rows in t3", "You write SQL.", max_tokens=99, one_block=True)
        block = await model.chat(asked, print)
        assert block.text.endswith("\n```") and not block.cut_short and block.reply_tokens < 99


def test_doctor_describes_the_model_and_its_prefixes(cli, small_file, monkeypatch, tmp_path):
    monkeypatch.setenv("NL2SQL_PROVIDER", "embedded")
    monkeypatch.setenv("NL2SQL_EMBEDDED_MODEL", str(small_file))
    report = cli("doctor").out
    assert "context up to 8,192 tokens" in report and "0 saved, taking 0 of 2,048 MB" in report

    (tmp_path / "page.gguf").write_text("<html>")
    monkeypatch.setenv("NL2SQL_EMBEDDED_MODEL", str(tmp_path / "page.gguf"))
    ran = cli("doctor")
    assert ran.code and "not a GGUF file" in ran.out
