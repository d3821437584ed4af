"""Measure a first question on the demo with NL2SQL_EMBEDDED_MODEL, in the real app.

It is compared with the same question through Ollama once each model is ready, and after a restart
with one plain call from cold. Give OLLAMA_MODEL the same GGUF file.
"""

import asyncio
import os
import shutil
import tempfile
import time
from contextlib import aclosing

from overhead import compare
from plain_call import plain_request
from terminal import Terminal

from nl2sql.agent.assistant import Assistant
from nl2sql.agent.front_end import FrontEnd
from nl2sql.settings import load_settings
from nl2sql.trace.events import Event, ModelReplied, ResultChosen
from nl2sql.trace.files import read_trace
from nl2sql.ui.panes.conversation import DEMO_QUESTIONS

QUESTION = DEMO_QUESTIONS[0]
_SECONDS_TO_SETTLE = 20  # The app loads both models and its prefix in this time.


async def read_ahead(provider: str) -> None:
    """Have the model read the demo's prefix, as it does when the app is first opened."""
    async with aclosing(Assistant(load_settings(provider=provider), FrontEnd())) as assistant:
        await assistant.sources.open([])
        await assistant.models.ready()
        await assistant.warm_up()


async def plain_from_cold() -> float:
    """Return the seconds that it takes to load the embedded model and make one plain call."""
    settings = load_settings(provider="embedded", embedding_model="none")
    async with aclosing(Assistant(settings, FrontEnd())) as assistant:
        catalog = (await assistant.sources.open([])).catalog
        began = time.perf_counter()
        model = (await assistant.models.ready()).main
        await model.chat(plain_request(catalog, QUESTION), lambda _: None)
        return time.perf_counter() - began


def in_the_app(provider: str, wait: float) -> tuple[float, float, float]:
    """Return the seconds from Enter to the first rows and to the answer, and the most MiB held."""
    traces = load_settings().folders.traces
    with Terminal("nl2sql", NL2SQL_PROVIDER=provider) as app:
        app.wait_for("Ask >")
        app.idle(wait)
        app.type("1")
        began, memory = time.time(), 0.0
        app.type("\r")
        run: list[Event] = []
        while not run or run[-1].kind != "run_finished":
            app.idle(0.5)
            run = [event for path in traces.glob("*.jsonl") for event in read_trace(path)]
            memory = max(memory, app.mebibytes_with_children())
    shutil.rmtree(traces)
    rows = next((event for event in run if isinstance(event, ResultChosen)), run[-1])
    tokens = [
        (e.reply.prompt_tokens, e.reply.reply_tokens) for e in run if isinstance(e, ModelReplied)
    ]
    print(f"{provider}: the tokens of each prompt and its reply were {tokens}", flush=True)
    return rows.at - began, run[-1].at - began, memory


def main() -> None:
    asyncio.run(read_ahead("embedded"))
    restarted, _, _ = in_the_app("embedded", wait=0)
    cold = asyncio.run(plain_from_cold())
    compare("First rows after a restart, beside a plain call from cold", [restarted], [cold], "s")
    rows, answer, memory = in_the_app("embedded", _SECONDS_TO_SETTLE)
    compare("The same, asked once the model has loaded", [rows], [cold], "s")
    asyncio.run(read_ahead("ollama"))
    _, through_ollama, _ = in_the_app("ollama", _SECONDS_TO_SETTLE)
    compare("The answer once the model is ready, beside Ollama", [answer], [through_ollama], "s")
    print(f"The app and its child processes held at most {memory * 2**20 / 1e9:.2f} GB")


if __name__ == "__main__":
    os.environ.setdefault("NL2SQL_EFFORT", "fast")  # Both providers must do the same work.
    with tempfile.TemporaryDirectory() as os.environ["NL2SQL_HOME"]:
        main()
