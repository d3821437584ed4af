"""Give more tokens to a model that reasons although it was not asked to.

Reasoning counts towards a reply's cap. The caps are sized for the answer alone, so such a model
would use them up and answer nothing.
"""

from collections.abc import Awaitable, Callable

from nl2sql.models.chat import CHARACTERS_PER_TOKEN, ChatRequest, Reply, Sampling

_REASONING_TOKENS = 4000


class ReasoningAllowance:
    """An allowance belongs to one model, and raises its caps once it is seen to reason unasked."""

    def __init__(self, is_needed: bool = False) -> None:
        self.is_needed = is_needed

    def note_reasoning(self, sampling: Sampling) -> None:
        """Record that the model reasoned in a reply that was written with these settings."""
        self.is_needed |= _is_for_answer_alone(sampling)

    async def chat(
        self, request: ChatRequest, send: Callable[[ChatRequest], Awaitable[Reply]]
    ) -> Reply:
        """Return the reply from `send`. The first one that reasoning cut off is asked for again."""
        first = self._with_room(request)
        reply = await send(first)
        if not reply.cut_short or (second := self._with_room(request)) == first:
            return reply
        again = await send(second)
        return again.model_copy(update={"reply_tokens": reply.reply_tokens + again.reply_tokens})

    def _with_room(self, request: ChatRequest) -> ChatRequest:
        sampling = request.sampling
        if not (self.is_needed and _is_for_answer_alone(sampling)):
            return request
        # Some servers refuse a cap that the context could not hold beside the prompt.
        prompt = request.model_dump_json(include={"messages", "tools"}, exclude_defaults=True)
        room = request.context_tokens - len(prompt) // CHARACTERS_PER_TOKEN
        cap = max(sampling.max_tokens, min(sampling.max_tokens + _REASONING_TOKENS, room))
        raised = sampling.model_copy(update={"max_tokens": cap})
        return request.model_copy(update={"sampling": raised})


def _is_for_answer_alone(sampling: Sampling) -> bool:
    """Return whether a cap is sized for an answer. One token only has the prompt read."""
    return not sampling.think and sampling.max_tokens > 1
