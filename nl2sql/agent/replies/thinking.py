"""Separate `<think>` text that a model left inside its reply."""

import re

from nl2sql.models.chat import Reply

# Some templates open the tag in the prompt, and thinking that hits its cap never closes it.
_CLOSED = re.compile(r"\A\s*<think>.*</think>(?!%?')|\A.*</think>(?=\s|\Z)", re.S)
_UNCLOSED = re.compile(r"^[ \t]*<think>.*", re.S | re.M)


def without_thinking(reply: Reply) -> Reply:
    """Move such text to `thinking`, so that drafts in it are never taken for the answer."""
    text, thoughts = reply.text, [reply.thinking]
    for pattern in (_CLOSED, _UNCLOSED):
        if match := pattern.search(text):
            thoughts.append(re.sub("</?think>", "", match[0]).strip())
            text = text[: match.start()] + text[match.end() :]
    thinking = "\n".join(filter(None, thoughts))
    return reply.model_copy(update={"text": text.strip(), "thinking": thinking})
