"""Describe a transformers model in GGUF's terms, if it is of a kind that we have tested.

Anything else is declined, since a conversion that is slightly wrong still loads and writes.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf

_ARCHITECTURES = ("llama", "granite", "smollm3")  # Both formats use these names.
_WORDS_AND_DIGIT_TRIPLES = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows each way of splitting text by a name. The key is the steps of the splitting,
# and whether a word that is in the vocabulary skips the merges.
_SPLITTERS = {
    (("words",), False): "gpt-2",
    (("digits", "words"), False): "smollm",
    ((_WORDS_AND_DIGIT_TRIPLES, "bytes"), True): "llama-bpe",
}
_LAYER_TENSORS = {
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


class Untested(Exception):
    """The model has a trait whose conversion is not tested. The message names it."""


class Description:
    """This reads a model's settings and tokenizer, and writes them as a GGUF file's metadata."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._config = config = self._json("config.json")
        if (kind := config.get("model_type")) not in _ARCHITECTURES:
            raise Untested(f"its architecture is {kind or 'not given'}")
        self.architecture = str(kind)
        self._layers: int = config["num_hidden_layers"]
        self._heads: int = config["num_attention_heads"]
        self.head_size: int = config.get("head_dim") or config["hidden_size"] // self._heads
        self._rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
        self._tokenizer = self._json("tokenizer.json")
        self._tokenizer_config = self._json("tokenizer_config.json")
        self._splitter = _splitter(self._tokenizer)
        self._template = self._chat_template()
        self._check_layers()

    def _json(self, name: str) -> dict[str, Any]:
        path = self._folder / name
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def _chat_template(self) -> str:
        path = self._folder / "chat_template.jinja"
        template = self._tokenizer_config.get("chat_template")
        if path.exists():
            return path.read_text(encoding="utf-8")
        if not isinstance(template, str):
            raise Untested("it has no single chat template")
        return template

    def _check_layers(self) -> None:
        config = self._config
        if self._rope.get("rope_type", self._rope.get("type", "default")) != "default":
            raise Untested("its positions are scaled")
        if config.get("hidden_act", "silu") != "silu" or config.get("use_sliding_window"):
            raise Untested("its layers are unusual")
        # llama.cpp leaves the positions out of every fourth layer of SmolLM3, whatever it is told.
        usual = [int(number % 4 != 0) for number in range(1, self._layers + 1)]
        if (config.get("no_rope_layers") or usual) != usual:
            raise Untested("its layers are unusual")

    @property
    def tensor_names(self) -> dict[str, str]:
        """Return the GGUF name of each tensor that the model needs, by its name in transformers."""
        names = {"model.embed_tokens": "token_embd", "model.norm": "output_norm"}
        if not self._config.get("tie_word_embeddings", self.architecture == "smollm3"):
            names["lm_head"] = "output"
        for layer in range(self._layers):
            for theirs, ours in _LAYER_TENSORS.items():
                names[f"model.layers.{layer}.{theirs}"] = f"blk.{layer}.{ours}"
        return {f"{theirs}.weight": f"{ours}.weight" for theirs, ours in names.items()}

    def write_to(self, writer: gguf.GGUFWriter) -> None:
        config = self._config
        writer.add_block_count(self._layers)
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(self._heads)
        writer.add_head_count_kv(config.get("num_key_value_heads") or self._heads)
        writer.add_key_length(self.head_size)
        writer.add_value_length(self.head_size)
        writer.add_rope_dimension_count(self.head_size)
        writer.add_rope_freq_base(self._rope.get("rope_theta") or config.get("rope_theta", 1e4))
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        if self.architecture == "granite":
            writer.add_attention_scale(config["attention_multiplier"])
            writer.add_embedding_scale(config["embedding_multiplier"])
            writer.add_residual_scale(config["residual_multiplier"])
            writer.add_logit_scale(config["logits_scaling"])
        self._write_tokenizer(writer)

    def _write_tokenizer(self, writer: gguf.GGUFWriter) -> None:
        model = self._tokenizer["model"]
        tokens = [f"[unused {number}]" for number in range(self._config["vocab_size"])]
        kinds = [gguf.TokenType.UNUSED] * len(tokens)
        for text, number in model["vocab"].items():
            tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
        for added in self._tokenizer["added_tokens"]:
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            tokens[added["id"]], kinds[added["id"]] = added["content"], kind
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self._splitter)
        writer.add_token_list(tokens)
        writer.add_token_types(kinds)
        writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in model["merges"]])
        writer.add_chat_template(self._template)
        writer.add_add_bos_token(False)  # A chat template writes that token itself if it wants it.
        end = tokens.index(self._special("eos_token"))
        writer.add_eos_token_id(end)
        writer.add_bos_token_id(tokens.index(self._special("bos_token") or tokens[end]))
        ends = self._json("generation_config.json").get("eos_token_id", end)
        others = [each for each in (ends if isinstance(ends, list) else [ends]) if each != end]
        for add, other in zip(
            [writer.add_eot_token_id, writer.add_eom_token_id], others, strict=False
        ):
            add(other)

    def _special(self, role: str) -> str:
        token = self._tokenizer_config.get(role) or ""
        return str(token["content"] if isinstance(token, dict) else token)


def _splitter(tokenizer: Mapping[str, Any]) -> str:
    """Return llama.cpp's name for the way in which a tokenizer splits text before it merges."""
    first, model = tokenizer.get("pre_tokenizer") or {}, tokenizer.get("model", {})
    steps = tuple(_step_name(step) for step in first.get("pretokenizers", [first]))
    name = _SPLITTERS.get((steps, bool(model.get("ignore_merges"))))
    if not name or model.get("type") != "BPE" or tokenizer.get("normalizer"):
        raise Untested("its tokenizer is of another kind")
    return name


def _step_name(step: Mapping[str, Any]) -> str:
    match step:
        case {"type": "ByteLevel", "add_prefix_space": False}:
            return "words" if step.get("use_regex", True) else "bytes"
        case {"type": "Digits", "individual_digits": True}:
            return "digits"
        case {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": str(pattern)}}:
            return pattern
    return "unknown"
