"""Compare the tokens a second of NL2SQL_EMBEDDED_MODEL and OLLAMA_MODEL, read and written."""

import asyncio
import time
import uuid
from contextlib import aclosing

from nl2sql.agent.prompts.messages import user
from nl2sql.models.chat import ChatRequest, Sampling
from nl2sql.models.provider import Provider
from nl2sql.settings import load_settings

TABLES = " ".join(f"CREATE TABLE t{n} (id INTEGER, name TEXT, made DATE);" for n in range(25))


async def rates(name: str) -> tuple[float, float]:
    async with aclosing(await Provider.choose(load_settings(provider=name))) as provider:
        model = (await provider.models(lambda _: None)).main
        moments: list[float] = []
        for prompt, tokens in (("Hello", 1), (f"{uuid.uuid4()} {TABLES} Describe each table.", 40)):
            sampling = Sampling(temperature=0, max_tokens=tokens)
            request = ChatRequest(messages=(user(prompt),), sampling=sampling, context_tokens=8192)
            moments[:] = [time.perf_counter()]
            reply = await model.chat(request, lambda _: moments.append(time.perf_counter()))
    began, first, *_, last = moments
    return reply.prompt_tokens / (first - began), (reply.reply_tokens - 1) / (last - first)


if __name__ == "__main__":
    for each in ("ollama", "embedded"):
        print("{}: reads {:.1f} tokens/s, writes {:.1f}".format(each, *asyncio.run(rates(each))))
