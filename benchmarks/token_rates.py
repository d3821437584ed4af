"""Compare the tokens a second of NL2SQL_EMBEDDED_MODEL and OLLAMA_MODEL, read and written.

Give both the same GGUF file. They take turns, so that a busy moment slows both alike.
"""

import asyncio
import time
import uuid
from contextlib import aclosing

from overhead import compare

from nl2sql.agent.prompts.messages import user
from nl2sql.models.chat import ChatModel, ChatRequest, Sampling
from nl2sql.models.provider import Provider
from nl2sql.settings import load_settings

TABLES = " ".join(f"CREATE TABLE t{n} (id INTEGER, name TEXT, made DATE);" for n in range(16))
ROUNDS = 3


async def rates(model: ChatModel) -> tuple[float, float]:
    """Return the tokens read and written in a second, for a prompt that is in no cache."""
    moments: list[float] = []
    for prompt, tokens in (("Hello", 1), (f"{uuid.uuid4()} {TABLES} Describe each table.", 50)):
        sampling = Sampling(temperature=0, max_tokens=tokens)
        request = ChatRequest(messages=(user(prompt),), sampling=sampling, context_tokens=8192)
        moments[:] = [time.perf_counter()]
        reply = await model.chat(request, lambda _: moments.append(time.perf_counter()))
    began, first, *_, last = moments
    return reply.prompt_tokens / (first - began), (reply.reply_tokens - 1) / (last - first)


async def main() -> None:
    async with (
        aclosing(await Provider.choose(load_settings(provider="embedded"))) as embedded,
        aclosing(await Provider.choose(load_settings(provider="ollama"))) as ollama,
    ):
        models = [(await each.models(lambda _: None)).main for each in (embedded, ollama)]
        measured = [await rates(model) for model in models * ROUNDS]
    for index, verb in enumerate(["reads", "writes"]):
        figures = [each[index] for each in measured]
        compare(f"Embedded {verb}, beside Ollama", figures[::2], figures[1::2], "tokens/s")


if __name__ == "__main__":
    asyncio.run(main())
