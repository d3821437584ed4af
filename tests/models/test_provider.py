import asyncio
from contextlib import aclosing
from http.server import BaseHTTPRequestHandler

import pytest

from nl2sql.errors import ModelError
from nl2sql.models.chat import ChatRequest, Message, Sampling
from nl2sql.models.provider import Provider
from nl2sql.settings import load_settings
from tests.support.loopback import serving
from tests.support.scripted import HANG


async def say_hello(**sampling):
    request = ChatRequest(
        messages=(Message(role="user", content="Hello"),),
        sampling=Sampling(temperature=0, max_tokens=9, **sampling),
        context_tokens=2048,
    )
    async with aclosing(await Provider.choose(load_settings())) as provider:
        return await (await provider.models(print)).main.chat(request, print)


async def test_with_nothing_set_and_no_ollama_the_embedded_model_runs(monkeypatch):
    monkeypatch.delenv("OLLAMA_HOST")
    provider = await Provider.choose(load_settings())
    assert provider.ollama is None
    assert "the embedded model is used" in provider.notice


async def test_with_nothing_set_an_ollama_that_answers_is_used(fake_ollama, monkeypatch):
    monkeypatch.setattr("nl2sql.models.ollama_server.DEFAULT_HOST", fake_ollama("Hi").address)
    monkeypatch.delenv("OLLAMA_HOST")
    assert (await say_hello()).text == "Hi"


@pytest.mark.parametrize("named", ["OLLAMA_HOST", "NL2SQL_PROVIDER"])
async def test_a_named_server_that_is_down_is_an_error(monkeypatch, dead_host, named):
    if named == "NL2SQL_PROVIDER":
        monkeypatch.delenv("OLLAMA_HOST")
        monkeypatch.setenv(named, "ollama")
    with pytest.raises(ModelError, match=f"Cannot reach Ollama at {dead_host}.*ollama serve"):
        await say_hello()


async def test_thinking_is_set_either_way_and_kept_apart(fake_ollama):
    reply = {"thinking": "Hm.", "content": "Hi"}
    server = fake_ollama(reply, "Hi", capabilities=["completion", "thinking"])
    assert (await say_hello(think=True)).thinking == "Hm."
    await say_hello()
    assert [chat["think"] for chat in server.chats] == [True, False]
    assert server.chats[0]["options"]["num_ctx"] == 2048
    assert server.chats[0]["options"]["repeat_penalty"] == 1


async def test_the_key_goes_as_a_bearer_token_and_reaches_no_message(fake_ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "s3cret")
    server = fake_ollama((500, "bad header Bearer s3cret"))
    with pytest.raises(ModelError, match="bad header") as error:
        await say_hello()
    assert {headers["Authorization"] for headers in server.headers} == {"Bearer s3cret"}
    assert "s3cret" not in str(error.value)


async def test_prompts_go_through_no_proxy(fake_ollama, monkeypatch, dead_host):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, dead_host)
    fake_ollama("Hi")
    assert (await say_hello()).text == "Hi"


async def test_cancelling_hangs_up_on_the_server(fake_ollama):
    server = fake_ollama(HANG)
    task = asyncio.create_task(say_hello())
    assert await asyncio.to_thread(server.chatting.wait, 30)
    task.cancel()
    assert await asyncio.to_thread(server.hung_up.wait, 30)


async def test_a_silent_server_times_out(fake_ollama, monkeypatch):
    monkeypatch.setenv("NL2SQL_MODEL_TIMEOUT", "0.2")
    fake_ollama(HANG)
    with pytest.raises(ModelError, match="stopped answering"):
        await say_hello()


async def test_only_a_server_elsewhere_is_given_up_when_connecting_is_slow(
    fake_ollama, slow_to_connect, monkeypatch
):
    fake_ollama("Hi")
    assert (await say_hello()).text == "Hi"
    monkeypatch.setattr("nl2sql.models.address.is_this_machine", lambda _: False)
    with pytest.raises(ModelError, match="Cannot reach"):
        await say_hello()


async def test_a_server_that_is_not_ollama_is_named(monkeypatch):
    class Page(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<html>")

    with serving(Page) as address:
        monkeypatch.setenv("OLLAMA_HOST", address)
        with pytest.raises(ModelError, match=f"{address} does not answer as Ollama does"):
            await say_hello()
