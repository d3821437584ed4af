"""The embedded model, with real SmolLM2-135M weights and a loopback stand-in for the hub."""

import asyncio
import hashlib
import json
from http.server import BaseHTTPRequestHandler

import pytest

from nl2sql.errors import ModelError
from nl2sql.models.chat import ChatRequest, Message, PromptTooLong, Sampling
from nl2sql.models.embedded import client
from nl2sql.models.embedded.cache import cached_folder
from nl2sql.settings import load_settings
from tests.support.loopback import serving
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("real models")

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PREFIX = Message(role="system", content="You answer in plain English, briefly. " * 10)


def request(question, max_tokens=6, context_tokens=1024):
    return ChatRequest(
        messages=(PREFIX, Message(role="user", content=question)),
        sampling=Sampling(temperature=0, max_tokens=max_tokens),
        context_tokens=context_tokens,
    )


async def test_a_real_model_keeps_its_prefix_and_survives_a_cancel(lacking):
    if (folder := cached_folder(SMALL)) is None:
        lacking(
            f"{SMALL} is not in the Hugging Face cache; docs/development.md says how to get it."
        )
    model = await client.start_embedded(load_settings(embedded_model=str(folder)), print)
    try:
        pieces = []
        cold = await model.chat(request("What is the capital of France?"), pieces.append)
        assert "France" in cold.text and "".join(p.text for p in pieces) == cold.text
        assert model.reused_tokens == 0

        pieces.clear()
        long = asyncio.create_task(model.chat(request("Tell a long story.", 900), pieces.append))
        await until(lambda: pieces)
        long.cancel()

        warm = await model.chat(request("What is the capital of France?"), print)
        assert warm.text == cold.text
        assert model.reused_tokens > 80
        with pytest.raises(PromptTooLong):
            await model.chat(request("Hello", context_tokens=64), print)
    finally:
        await model.close()


class Hub(BaseHTTPRequestHandler):
    """Refuses the first default model, and serves a few megabytes as the second."""

    files = dict.fromkeys(["config.json", "tokenizer.json", "tokenizer_config.json"], b"{}")
    files["model.safetensors"] = bytes(3_000_000)
    commit = "a" * 40

    def log_message(self, *_):
        pass

    def do_GET(self):
        name = self.path.rpartition("/")[2]
        if "/tree/" in self.path and client.DEFAULT_MODELS[1] in self.path:
            listed = [
                {
                    "type": "file",
                    "path": path,
                    "size": len(data),
                    "oid": hashlib.sha1(data).hexdigest(),
                }
                for path, data in self.files.items()
            ]
        else:
            listed = {
                "id": "x/y",
                "sha": self.commit,
                "siblings": [{"rfilename": f} for f in self.files],
            }
        body = self.files.get(name) or json.dumps(listed).encode()
        self.send_response(200 if client.DEFAULT_MODELS[1] in self.path else 403)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", self.commit)
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serving(Hub) as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield


async def test_a_download_is_announced_falls_back_and_happens_once(hub, monkeypatch, dead_host):
    default, fallback = client.DEFAULT_MODELS
    told = []
    model = await client.obtain(None, told.append)
    assert model.name == fallback
    assert f"refused {default}" in told[0].message
    assert f"Downloading {fallback} (3 MB)" in told[1].message
    assert told[-1].done == told[-1].total > 3_000_000

    monkeypatch.setenv("HF_ENDPOINT", dead_host)
    assert await client.obtain(None, print) == model


async def test_a_named_model_that_is_refused_has_no_fallback(hub):
    with pytest.raises(ModelError, match=r"no model some/model.*NL2SQL_EMBEDDED_MODEL"):
        await client.obtain("some/model", print)


async def test_a_folder_that_is_missing_or_holds_no_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="does not exist"):
        await client.start_embedded(load_settings(embedded_model=str(tmp_path / "absent")), print)
    with pytest.raises(ModelError, match=f"{tmp_path.name} cannot be loaded"):
        await client.start_embedded(load_settings(embedded_model=str(tmp_path)), print)
