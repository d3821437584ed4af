"""Finding and downloading the embedded model, against a loopback stand-in for the hub."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from nl2sql.errors import ModelError
from nl2sql.models.embedded.cache import choose_gguf
from nl2sql.models.embedded.client import DEFAULT_MODELS, FORMER_DEFAULTS, find_local, obtain
from tests.support.loopback import serving

DEFAULT, FALLBACK = DEFAULT_MODELS
COMMIT = "a" * 40
SAFETENSORS = {
    **dict.fromkeys(["config.json", "tokenizer.json", "tokenizer_config.json"], b"{}"),
    "model.safetensors": bytes(3_000_000),
}
GGUF = {
    "config.json": b"{}",
    "m-Q4_K_M.gguf": b"4" * 2_000_000,
    "m-Q8_0-00001-of-00002.gguf": b"first",
    "m-Q8_0-00002-of-00002.gguf": b"second",
}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Serve the files in `hub.repositories`, and refuse every other repository."""
    hub = SimpleNamespace(repositories={}, cuts_files=False)

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            files = next((it for name, it in hub.repositories.items() if name in self.path), {})
            listed = {"id": "x/y", "sha": COMMIT, "siblings": [{"rfilename": f} for f in files]}
            if files and "/tree/" in self.path:
                listed = [
                    {
                        "type": "file",
                        "path": f,
                        "size": len(it),
                        "oid": hashlib.sha1(it).hexdigest(),
                    }
                    for f, it in files.items()
                ]
            file = files.get(unquote(self.path.rpartition("/")[2]))
            body = file or json.dumps(listed).encode()
            self.send_response(200 if files else 403)
            if file and hub.cuts_files and self.command == "GET":
                body = body[:1000]
            self.send_header("Content-Length", str(len(body)))
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with serving(Handler) as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield hub


async def test_the_default_is_announced_and_only_its_four_bit_file_is_fetched_once(hub):
    hub.repositories[DEFAULT], told = GGUF, []
    model = await obtain(None, told.append)
    assert f"Downloading {DEFAULT} (2 MB)" in told[0].message and told[-1].is_complete
    assert [file.name for file in model.path.parent.iterdir()] == ["m-Q4_K_M.gguf"]
    assert (model.name, model.path.read_bytes()) == (DEFAULT, GGUF["m-Q4_K_M.gguf"])

    hub.repositories.clear()
    assert await obtain(None, pytest.fail) == model


async def test_a_quantisation_can_be_named_and_all_its_parts_are_fetched(hub):
    hub.repositories["some/model"] = GGUF
    model = await obtain("some/model:q8_0", print)
    assert model.path.read_bytes() == b"first" and len(list(model.path.parent.iterdir())) == 2
    assert find_local("some/model:q8_0") == model
    with pytest.raises(ModelError, match=r"no Q2_K GGUF file.*m-Q4_K_M\.gguf"):
        await obtain("some/model:Q2_K", print)


async def test_where_the_default_is_refused_the_fallback_is_fetched_once(hub):
    hub.repositories[FALLBACK], told = SAFETENSORS | {"also-Q4_0.gguf": b"4"}, []
    model = await obtain(None, told.append)
    assert (model.name, model.is_gguf) == (FALLBACK, False)
    assert f"refused {DEFAULT}" in told[0].message
    assert f"Downloading {FALLBACK} (3 MB)" in told[1].message
    assert told[-1].done == told[-1].total > 3_000_000

    hub.repositories.clear()
    assert await obtain(None, pytest.fail) == model


async def test_a_download_that_broke_off_is_no_model_and_can_be_made_again(hub):
    hub.repositories[DEFAULT], hub.cuts_files = GGUF, True
    with pytest.raises(ModelError, match=r"could not be downloaded.*ask again"):
        await obtain(None, print)
    assert find_local(None) is None
    hub.cuts_files = False
    assert (await obtain(None, print)).path.read_bytes() == GGUF["m-Q4_K_M.gguf"]


async def test_an_earlier_default_stands_in_offline_but_not_for_a_named_model(
    hub, monkeypatch, dead_host
):
    hub.repositories[FORMER_DEFAULTS[1]], told = SAFETENSORS, []
    former = await obtain(FORMER_DEFAULTS[1], print)
    with pytest.raises(ModelError, match=r"no model some/model.*NL2SQL_EMBEDDED_MODEL"):
        await obtain("some/model", print)
    monkeypatch.setenv("HF_ENDPOINT", dead_host)
    assert await obtain(None, told.append) == former
    assert f"so {former.name} is used" in told[-1].message


@pytest.mark.parametrize("named", ["./absent", "models/m.gguf", "m.gguf", "a/b/c", r"C:\m", "C:/m"])
def test_a_missing_path_is_not_taken_for_a_name_on_the_hub(named):
    with pytest.raises(ModelError, match="does not exist"):
        find_local(named)


def test_a_folder_of_gguf_files_gives_its_four_bit_one(tmp_path):
    for name in "m-Q8_0.gguf", "m-F16.gguf":
        (tmp_path / name).touch()
    with pytest.raises(ModelError, match="Name one of its files"):
        find_local(str(tmp_path))
    (tmp_path / "m-Q4_0.gguf").touch()
    assert find_local(str(tmp_path)).path.name == "m-Q4_0.gguf"


@pytest.mark.parametrize(
    ("files", "wanted", "chosen"),
    [
        ("m-Q4_0.gguf m.q4_k_m.gguf m-Q8_0.gguf", "", "m.q4_k_m.gguf"),
        ("m-Q4_0_4_4.gguf m-Q4_0.gguf", "", "m-Q4_0.gguf"),
        ("m-F16.gguf mmproj-Q4_0.gguf README.md", "", "m-F16.gguf"),
        ("m-BF16.gguf m-F16.gguf", "f16", "m-F16.gguf"),
        ("a.gguf b.gguf", "b.gguf", "b.gguf"),
        ("m-Q4_0-00001-of-00002.gguf", "", ""),
    ],
)
def test_which_of_many_files_is_the_model(files, wanted, chosen):
    assert choose_gguf(files.split(), wanted) == chosen.split()
