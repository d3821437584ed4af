"""Measure how long a user waits for OLLAMA_MODEL, beside one plain call, on the bike store.

The server keeps one prompt, so the two take turns, and each is warmed for its turn.
"""

import asyncio
import os
import statistics
import tempfile
import time
from contextlib import aclosing
from itertools import takewhile
from pathlib import Path

from overhead import compare
from plain_call import plain_request
from public_data import DATA
from terminal import Terminal

from nl2sql.agent.runs import question_run
from nl2sql.agent.warm_up import warm_up
from nl2sql.agent.workspace import Workspace
from nl2sql.evaluation.questions import read_questions, sample_of
from nl2sql.models.chat import ChatRequest, Message, Sampling
from nl2sql.models.provider import Models, Provider
from nl2sql.settings import Effort, load_settings
from nl2sql.trace.events import Event, ModelReplied, ModelRequested, Prefix, ResultChosen
from nl2sql.trace.files import read_trace

SOURCE = str(DATA / "bikestore/csv")
QUESTIONS = [q.text for q in sample_of(read_questions(DATA / "bikestore/questions.jsonl"), 6)]


async def plain(
    workspace: Workspace, models: Models, question: str, max_tokens: int = 300
) -> float:
    began = time.perf_counter()
    await models.main.chat(plain_request(workspace.catalog, question, max_tokens), lambda _: None)
    return time.perf_counter() - began


def first_rows(events: list[Event]) -> float:
    """Return the seconds until a run's first rows, or until its end if it had none."""
    return next((e for e in events if isinstance(e, ResultChosen)), events[-1]).at - events[0].at


async def tokens_of(prefix: Prefix, models: Models) -> int:
    """Return the prefix's length as the server counts it."""
    request = ChatRequest(
        messages=(prefix.system, *prefix.worked, Message(role="user", content="?")),
        tools=prefix.tools,
        sampling=Sampling(temperature=0, max_tokens=1),
        context_tokens=prefix.context_tokens,
    )
    return (await models.main.chat(request, lambda _: None)).prompt_tokens


def most_tokens_past_prefix(events: list[Event], cached: dict[bool, int]) -> int:
    """Return the most that one request added to its prefix, before a run's first rows."""
    most = prefix = 0
    for event in takewhile(lambda event: not isinstance(event, ResultChosen), events):
        if isinstance(event, ModelRequested):
            prefix = cached[event.flat]
        elif isinstance(event, ModelReplied):
            most = max(most, event.reply.prompt_tokens - prefix)
    return most


async def warm(workspace: Workspace, models: Models) -> None:
    plains, firsts, finals, fresh, contexts = [], [], [], [], set()
    await plain(workspace, models, "?", max_tokens=1)
    plains += [await plain(workspace, models, question) for question in QUESTIONS]
    runs = [question_run(workspace, question, models, Effort.BALANCED) for question in QUESTIONS]
    real, flat = runs[0].start.prefixes[0], runs[0].start.flat_prefixes[0]
    cached = {each.is_flat: await tokens_of(each, models) for each in (real, flat)}
    for run in runs:
        await warm_up(workspace, models)  # The app does this while it is idle.
        await run.execute()
        firsts.append(first_rows(run.events))
        finals.append(run.events[-1].at - run.events[0].at)
        fresh.append(most_tokens_past_prefix(run.events, cached))
        contexts.add(run.start.prefixes[0].context_tokens)
    compare("Question to first rows, median", firsts, plains, "s")
    compare(
        "Question to final answer, mean",
        [statistics.fmean(finals)],
        [statistics.fmean(plains)],
        "s",
    )
    print(
        f"Prompt tokens past the prefix: median {statistics.median(fresh):.0f}; num_ctx {contexts}"
    )


def after_thirty_seconds(question: str) -> float:
    with (
        tempfile.TemporaryDirectory() as home,
        Terminal("nl2sql", SOURCE, NL2SQL_HOME=home) as app,
    ):
        app.wait_for("Ask >")
        app.idle(30)
        app.type(question, "\r")
        while True:
            app.idle(1)
            for events in map(read_trace, Path(home).glob("traces/*.jsonl")):
                if any(event.kind in ("result_chosen", "run_finished") for event in events):
                    return first_rows(events)


async def main() -> None:
    settings = load_settings(seed=0)
    workspace = await Workspace.open([SOURCE], settings)
    await workspace.indexed()
    async with aclosing(await Provider.choose(settings)) as provider:
        assert provider.ollama
        models = await provider.ready(print, print, download=True)
        await provider.ollama.client.generate(provider.model_name, keep_alive=0)
        cold = await plain(workspace, models, QUESTIONS[0])
        await provider.ollama.client.generate(provider.model_name, keep_alive=0)
        ours = after_thirty_seconds(QUESTIONS[0])
        compare("First rows after 30 s on the screen, from cold", [ours], [cold], "s")
        await warm(workspace, models)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["NL2SQL_HOME"]:
        asyncio.run(main())
