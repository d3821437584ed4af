"""Collect a reply as it streams from any provider, and tell when the model should be stopped."""

import re
from collections.abc import Iterable, Sequence
from time import perf_counter

from nl2sql.models.chat import Delta, OnDelta, Reply, Sampling, ToolCall

BLOCK_START = "```sql\n"
BLOCK_END = "\n```"

_ENDING = 30  # characters
_FEWEST_REPEATS = 3
_FEWEST_CHARACTERS = 200
_FEWEST_TIMED_PIECES = 5
# A block after more prose than this may be a draft, in reasoning that has no tag around it.
LONGEST_INTRODUCTION = 300  # characters
# These are the ways in which reasoning models begin. Mistaking an answer for one only costs time.
_REASONING_START = re.compile(
    r"\s*(?:ok(?:ay)?|alright|hm+|well|so|first|wait|let me|let['’]s|the user|thinking"
    r"|i (?:need|have|am asked)|we (?:need|have|are))\b",
    re.I,
)
CLOSED_BLOCK = re.compile(r"```(.*?)```", re.S)
_QUERY = re.compile(r"(?:\w*[ \t\r]*\n|sql\b)\s*(?:--[^\n]*\n\s*)*\(?(?:select|with|from)\b", re.I)


class ReplyStream:
    """A provider adds each piece of a reply to this, and hangs up once it `is_finished`."""

    def __init__(
        self,
        sampling: Sampling,
        on_delta: OnDelta,
        is_started: bool = False,
        reasons_first: bool = False,
    ) -> None:
        """With `is_started`, the server continues the reply's start and stops before BLOCK_END.

        With `reasons_first`, the model is known to reason unasked, so any prose may be reasoning.
        """
        self.text = ""
        self.thinking = ""
        self._one_block = sampling.one_block
        self._on_delta = on_delta
        self._start = start_of(sampling) if is_started else ""
        self._reasons_first = reasons_first
        self._moments: list[float] = []
        self._logprobs: list[float] = []

    def add(self, piece: str, is_thinking: bool = False) -> None:
        if not piece:
            return
        self._moments.append(perf_counter())
        if is_thinking:
            self.thinking += piece
        else:
            if self._start and not self.text:  # A server may send the start back, or not.
                piece = self._start + piece.removeprefix(self._start)
            self.text += piece
        self._on_delta(Delta(piece, is_thinking))

    def add_logprobs(self, logprobs: Iterable[float]) -> None:
        """Add the log probabilities of the tokens that were just written."""
        self._logprobs += logprobs

    @property
    def is_finished(self) -> bool:
        """Return whether the model is repeating itself, or writing on past its query."""
        return self._surplus_start is not None or is_looping(self.text or self.thinking)

    @property
    def has_reasoned(self) -> bool:
        """Return whether the reply holds reasoning that is set apart, or marked by a tag."""
        before, closing, _ = self.text.partition("</think>")
        before = before.strip()
        is_tagged = before.startswith("<think>") or (closing and not before.startswith("```"))
        return bool(self.thinking.strip() or (is_tagged and before.removeprefix("<think>")))

    @property
    def may_be_reasoning(self) -> bool:
        """Return whether the text so far may be reasoning, in which a query is only a draft.

        Some templates open `<think>` in the prompt, so that only its end is ever seen.
        """
        if _is_inside_thinking(self.text):
            return True
        if self.thinking or "</think>" in self.text or self.text.lstrip().startswith("```"):
            return False
        return self._reasons_first or bool(_REASONING_START.match(self.text))

    @property
    def _surplus_start(self) -> int | None:
        """Return where the first block of SQL ends, once something follows it.

        A model that ends there by itself is left to, since its server then counts the tokens.
        """
        if not self._one_block or self.may_be_reasoning:
            return None
        start = len(self.text) - len(self.text.rpartition("</think>")[2])
        blocks = CLOSED_BLOCK.finditer(self.text, start)
        block = next((each for each in blocks if _QUERY.match(each[1])), None)
        if not block or block.start() - start > LONGEST_INTRODUCTION:
            return None
        return block.end() if self.text[block.end() :].strip("` \r\n") else None

    def reply(
        self,
        *,
        cut_short: bool,
        tool_calls: Sequence[ToolCall] = (),
        prompt_tokens: int = 0,
        reply_tokens: int = 0,
    ) -> Reply:
        """Return the reply. `cut_short` says that the model did not end it by itself.

        A server that was hung up on gives no counts, so then each piece counts as a token.
        """
        text, pieces = self.text, len(self._moments)
        if (end := self._surplus_start) is not None:
            text, cut_short = text[:end], False
        elif self._start and text and not cut_short and text.count("```") == 1:
            text = text.rstrip() + BLOCK_END
        seconds = self._moments[-1] - self._moments[0] if pieces >= _FEWEST_TIMED_PIECES else 0
        return Reply(
            text=text,
            thinking=self.thinking,
            tool_calls=tuple(tool_calls),
            prompt_tokens=prompt_tokens,
            reply_tokens=reply_tokens or pieces,
            cut_short=cut_short,
            tokens_per_second=round((pieces - 1) / seconds, 1) if seconds else 0,
            logprob=round(sum(self._logprobs), 3) if self._logprobs else None,
        )


def wants_prefill(sampling: Sampling) -> bool:
    """Return whether to open the block for the model. That would rule out thinking, and JSON."""
    return sampling.prefill and not sampling.think and sampling.reply_schema is None


def start_of(sampling: Sampling) -> str:
    """Return the text with which a reply is started for the model."""
    return BLOCK_START + sampling.first_word


def continues_block(prompt: str) -> bool:
    """Return whether a prompt, as its server rendered it, has the model go on from BLOCK_START."""
    return prompt.rstrip().endswith(BLOCK_START.rstrip()) and not _is_inside_thinking(prompt)


def _is_inside_thinking(text: str) -> bool:
    return text.rfind("<think>") > text.rfind("</think>")


def is_looping(text: str) -> bool:
    """Return whether the text ends in one piece, written over and over with nothing between."""
    before = text.rfind(text[-_ENDING:], 0, -1)
    if before < 0 or len(text) < _FEWEST_CHARACTERS:
        return False
    period = len(text) - _ENDING - before
    repeats = max(_FEWEST_REPEATS, _FEWEST_CHARACTERS // period)
    return text.endswith(text[-period:] * repeats)
