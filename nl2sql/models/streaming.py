"""Collect a reply as it streams from any provider, and tell when the model should be stopped."""

import re
from collections.abc import Sequence
from time import perf_counter

from nl2sql.models.chat import Delta, OnDelta, Reply, Sampling, ToolCall

BLOCK_START = "```sql\n"
BLOCK_END = "\n```"

_ENDING = 30  # characters
_FEWEST_REPEATS = 3
_FEWEST_CHARACTERS = 200
_FEWEST_TIMED_PIECES = 5
# A block after more prose than this may be a draft, in reasoning that has no tag around it.
_LONGEST_INTRODUCTION = 300  # characters
_QUERY_BLOCK = re.compile(
    r"```(?:\w*[ \t]*\n|sql\b)\s*(?:--[^\n]*\n\s*)*\(?(?:select|with|from)\b.*?```", re.I | re.S
)


class ReplyStream:
    """A provider adds each piece of a reply to this, and hangs up once it `is_finished`."""

    def __init__(self, sampling: Sampling, on_delta: OnDelta, is_started: bool = False) -> None:
        """With `is_started`, the server continues BLOCK_START and stops before BLOCK_END."""
        self.text = ""
        self.thinking = ""
        self._one_block = sampling.one_block
        self._on_delta = on_delta
        self._is_started = is_started
        self._moments: list[float] = []

    def add(self, piece: str, is_thinking: bool = False) -> None:
        if not piece:
            return
        self._moments.append(perf_counter())
        if is_thinking:
            self.thinking += piece
        else:
            piece = BLOCK_START + piece if self._is_started and not self.text else piece
            self.text += piece
        self._on_delta(Delta(piece, is_thinking))

    @property
    def is_finished(self) -> bool:
        """Return whether the model is repeating itself, or writing on past its query."""
        return self._surplus_start is not None or is_looping(self.text or self.thinking)

    @property
    def _surplus_start(self) -> int | None:
        """Return where the first block of SQL ends, once something follows it.

        A model that ends there by itself is left to, since its server then counts the tokens.
        """
        start = self.text.rfind("</think>") + 1
        if not self._one_block or "<think>" in self.text[start:]:
            return None
        block = _QUERY_BLOCK.search(self.text, start)
        if not block or block.start() - start > _LONGEST_INTRODUCTION:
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
        elif self._is_started and text and not cut_short and text.count("```") == 1:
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
        )


def is_looping(text: str) -> bool:
    """Return whether the text ends in one piece, written over and over with nothing between."""
    before = text.rfind(text[-_ENDING:], 0, -1)
    if before < 0 or len(text) < _FEWEST_CHARACTERS:
        return False
    period = len(text) - _ENDING - before
    repeats = max(_FEWEST_REPEATS, _FEWEST_CHARACTERS // period)
    return text.endswith(text[-period:] * repeats)
