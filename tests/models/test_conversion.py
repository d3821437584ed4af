"""Each converted model is run in llama.cpp, and compared with the original in torch."""

import json
import shutil
from types import SimpleNamespace

import pytest

from nl2sql.errors import ModelError
from nl2sql.models.embedded import architectures, convert
from nl2sql.models.embedded.cache import converted_file
from nl2sql.models.embedded.client import find_local, start_embedded
from nl2sql.models.embedded.gguf_header import read_header
from nl2sql.models.embedded.llama_server import LlamaServer
from nl2sql.settings import load_settings
from tests.support.small_model import small_folder, variant

pytestmark = pytest.mark.xdist_group("real models")

TEXT = "<|im_start|>user\nIT'S Zürich, 東京 🙂:\n\n```sql\nSELECT  a,\n    12345.67 FROM t2 WHERE"
BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
TRIPLES = {
    "type": "Split",
    "pattern": {"Regex": architectures._WORDS_AND_DIGIT_TRIPLES},
    "behavior": "Isolated",
    "invert": False,
}
GRANITE = {
    "attention_multiplier": 0.1,
    "embedding_multiplier": 3.0,
    "residual_multiplier": 0.5,
    "logits_scaling": 2.0,
}
# Each architecture's settings, and the way in which its makers' tokenizer splits text.
KINDS = {
    "llama": ({"tie_word_embeddings": False}, None),
    "granite": (GRANITE, BYTES | {"use_regex": True}),
    "smollm3": ({}, {"type": "Sequence", "pretokenizers": [TRIPLES, BYTES | {"use_regex": False}]}),
}


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))


@pytest.fixture
def tiny(lacking, tmp_path):
    """Make a folder with four layers of random weights, and a real vocabulary."""

    def make(kind="llama"):
        import torch
        from transformers import AutoConfig, AutoModelForCausalLM

        original, folder = small_folder(lacking), tmp_path / kind
        settings, splitter = KINDS[kind]
        torch.manual_seed(0)
        config = AutoConfig.for_model(
            kind,
            vocab_size=49_152,
            hidden_size=64,
            intermediate_size=96,
            num_hidden_layers=4,
            num_attention_heads=4,
            num_key_value_heads=2,
            initializer_range=0.15,
            bos_token_id=1,
            eos_token_id=2,
            pad_token_id=2,
            **settings,
        )
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer = json.loads((original / "tokenizer.json").read_bytes())
        tokenizer["pre_tokenizer"] = splitter or tokenizer["pre_tokenizer"]
        tokenizer["model"]["ignore_merges"] = kind == "smollm3"
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        shutil.copy(original / "tokenizer_config.json", folder)
        return folder

    return make


def converted(folder):
    convert.convert(folder, converted_file(folder), lambda *_: None)
    return converted_file(folder)


async def largest_gap(folder, tmp_path):
    """Return how far apart the two put the log probabilities of llama.cpp's likeliest tokens."""
    import torch
    from tokenizers import Tokenizer
    from transformers import AutoModelForCausalLM

    file = converted(folder)
    server = await LlamaServer.start(file, read_header(file).chat_template, 256, tmp_path, 60)
    try:
        tokens = (await server.call("/tokenize", {"content": TEXT, "add_special": True}))["tokens"]
        asked = {"prompt": tokens, "n_predict": 1, "n_probs": 10, "temperature": 0}
        [first] = (await server.call("/completion", asked))["completion_probabilities"]
    finally:
        await server.stop()
    assert tokens == Tokenizer.from_file(str(folder / "tokenizer.json")).encode(TEXT).ids
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.inference_mode():
        expected = model(torch.tensor([tokens])).logits[0, -1].log_softmax(-1)
    return max(abs(each["logprob"] - float(expected[each["id"]])) for each in first["top_logprobs"])


async def test_a_real_model_keeps_its_tokens_and_its_likelihoods(lacking, tmp_path):
    assert await largest_gap(small_folder(lacking), tmp_path) < 0.4


@pytest.mark.parametrize("kind", KINDS)
async def test_each_architecture_keeps_its_tokens_and_its_likelihoods(kind, tiny, tmp_path):
    assert await largest_gap(tiny(kind), tmp_path) < 0.15


async def test_a_large_model_gets_four_bits(tiny, tmp_path, monkeypatch):
    folder = tiny("granite")
    at_eight_bits = converted(folder).stat().st_size
    converted_file(folder).unlink()
    monkeypatch.setattr(convert, "_FEWEST_WEIGHTS_AT_FOUR_BITS", 1)
    assert await largest_gap(folder, tmp_path) < 0.8
    assert converted_file(folder).stat().st_size < at_eight_bits


async def test_a_folder_is_converted_once_and_again_when_it_changes(tiny):
    folder, told = tiny(), []
    settings = load_settings(embedded_model=str(folder))
    await (await start_embedded(settings, told.append)).close()
    assert "Converting llama to a GGUF file" in told[0].message
    assert any(each.message == "Converting llama" and each.is_complete for each in told)
    first = find_local(str(folder))
    assert first.is_gguf

    (folder / "chat_template.jinja").write_text("{{ messages[0].content }}")
    assert not find_local(str(folder)).is_gguf
    assert read_header(converted(folder)).chat_template == "{{ messages[0].content }}"
    assert not first.path.exists()


def test_a_conversion_that_cannot_finish_leaves_no_model_and_no_litter(tiny, monkeypatch):
    folder = tiny()
    target = converted_file(folder)
    (target.parent / ".nl2sql-of-a-killed-process").mkdir(parents=True)

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        convert.convert(folder, target, interrupt)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(OSError, match=r"less than the \d+ MB it needs"):
        converted(folder)
    assert {file.name for file in target.parent.iterdir()} <= {"lock"}


async def test_damaged_weights_and_a_cache_that_cannot_be_written_are_named(tiny, tmp_path):
    folder = tiny()
    settings = load_settings(embedded_model=str(folder))
    (tmp_path / "assets").touch()
    with pytest.raises(ModelError, match=r"Not a directory.*HF_ASSETS_CACHE"):
        await start_embedded(settings, print)
    with (folder / "model.safetensors").open("r+b") as weights:
        weights.truncate(100_000)
    with pytest.raises(ModelError, match=r"model\.safetensors is incomplete.*fetch the model"):
        await start_embedded(settings, print)


@pytest.mark.parametrize(
    ("changes", "trait"),
    [
        ({"config": {"model_type": "qwen3"}}, "architecture is qwen3"),
        ({"config": {"rope_scaling": {"rope_type": "llama3"}}}, "positions are scaled"),
        ({"config": {"hidden_act": "gelu"}}, "layers are unusual"),
        ({"config": {"no_rope_layers": [0] * 30}}, "layers are unusual"),
        ({"config": {"num_hidden_layers": 29}}, "other tensors"),
        ({"tokenizer": {"pre_tokenizer": {"type": "Metaspace"}}}, "tokenizer is of another kind"),
        ({"tokenizer_config": {"chat_template": None}}, "no single chat template"),
    ],
)
def test_what_is_not_tested_is_not_converted(changes, trait, lacking, tmp_path):
    with pytest.raises(architectures.Untested, match=trait):
        converted(variant(small_folder(lacking), tmp_path / "model", **changes))
