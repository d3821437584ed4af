"""Generate text with transformers, reading only what the last prompt did not share."""

import os
from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from nl2sql.models.chat import ChatRequest, Reply

_READ_AT_ONCE = 128  # tokens, between looks at whether to stop
_TOP_K = 40


class Generator:
    """This holds a loaded model, and its cache of the tokens that it last read."""

    def __init__(self, folder: str) -> None:
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        if not self._tokenizer.chat_template:
            raise ValueError("it has no chat template")
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=self._dtype())
        self._model = model.to(self._device)
        ends = model.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._cache = DynamicCache()
        self._cached: list[int] = []
        self.max_context: int = getattr(model.config, "max_position_embeddings", 8192)
        self.can_think = "enable_thinking" in str(self._tokenizer.chat_template)
        self.reused_tokens = 0  # of the last prompt

    def _dtype(self) -> Any:
        # A CPU without bfloat16 instructions reads it over three times slower than float32.
        flags = torch.cpu.get_capabilities()
        has_bfloat16 = any(present for flag, present in flags.items() if "bf16" in flag)
        return torch.bfloat16 if self._device != "cpu" or has_bfloat16 else torch.float32

    def prompt_of(self, request: ChatRequest) -> list[int]:
        text = self._tokenizer.apply_chat_template(
            [{"role": message.role, "content": message.content} for message in request.messages],
            add_generation_prompt=True,
            enable_thinking=request.sampling.think,
            tokenize=False,
        )
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def generate(
        self,
        prompt: list[int],
        request: ChatRequest,
        on_text: Callable[[str], None],
        should_stop: Callable[[], bool],
    ) -> Reply:
        sampling = request.sampling
        if sampling.seed is not None:
            torch.manual_seed(sampling.seed)
        self._keep_shared_start(prompt)
        while len(self._cached) < len(prompt):
            if should_stop():
                return Reply(cut_short=True)
            logits = self._read(prompt[len(self._cached) :][:_READ_AT_ONCE])
        room = min(sampling.max_tokens, request.context_tokens - len(prompt))
        written: list[int] = []
        text = ""
        while len(written) < room and not should_stop():
            token = _sample(logits, sampling.temperature)
            if token in self._ends:
                break
            written.append(token)
            so_far = self._tokenizer.decode(written, skip_special_tokens=True)
            if not so_far.endswith("\ufffd"):  # half of a character
                on_text(so_far[len(text) :])
                text = so_far
            logits = self._read([token])
        return Reply(
            text=text,
            prompt_tokens=len(prompt),
            reply_tokens=len(written),
            cut_short=len(written) >= room or should_stop(),
        )

    def _keep_shared_start(self, prompt: list[int]) -> None:
        # The last token is always read again, for its logits.
        shared = len(os.path.commonprefix([self._cached, prompt[:-1]]))  # noqa: RUF071
        if surplus := len(self._cached) - shared:
            self._cache.crop(-surplus)
        del self._cached[shared:]
        self.reused_tokens = shared

    def _read(self, tokens: list[int]) -> Any:
        with torch.inference_mode():
            output = self._model(
                torch.tensor([tokens], device=self._device),
                cache=self._cache,
                use_cache=True,
                logits_to_keep=1,
            )
        self._cached += tokens
        return output.logits[0, -1].float()


def _sample(logits: Any, temperature: float) -> int:
    if temperature == 0:
        return int(logits.argmax())
    best = logits.topk(_TOP_K)
    return int(best.indices[torch.multinomial((best.values / temperature).softmax(-1), 1)])
