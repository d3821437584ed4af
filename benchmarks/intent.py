"""Measure how questions are sorted before a chat model reads them.

    python scripts/with_servers.py postgres -- python benchmarks/intent.py [--no-embeddings] [-v]

A chat model may decline more of them. With `-v`, it lists the clear questions that were stopped, on
the databases that are not held out.
"""

import asyncio
import json
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import aclosing
from pathlib import Path

from public_data import DATA, loaded

from nl2sql.agent.runs import question_run
from nl2sql.agent.workspace import Workspace
from nl2sql.errors import ModelError
from nl2sql.evaluation.questions import Question, read_questions, sample_of
from nl2sql.models.chat import ChatRequest, ModelInfo, OnDelta, Reply
from nl2sql.models.provider import Models, Provider
from nl2sql.settings import Effort, Settings, load_settings
from nl2sql.trace.events import Grounded


class NoModel:
    """This stand-in fails any question that gets as far as the chat model."""

    info = ModelInfo(name="none", provider="none", max_context=32_768)

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        raise ModelError("The question got as far as the model.")

    async def close(self) -> None:
        pass


async def outcome(workspace: Workspace, models: Models, question: str) -> tuple[str, str]:
    run = question_run(workspace, question, models, Effort.FAST)
    run.path = None
    answer = await run.execute()
    if answer.status != "failed":
        words = {"clarify": "asked back", "answered": "from the catalog"}
        return words.get(answer.status, "declined"), answer.reason
    doubts = [doubt for e in run.events if isinstance(e, Grounded) for doubt in e.doubts]
    return (f"doubted as {doubts[0].rule}", doubts[0].message) if doubts else ("passed on", "")


async def report(
    title: str,
    questions: Iterable[Question],
    sources: Callable[[str], list[str]],
    settings: Settings,
    models: Models,
) -> None:
    by_database = defaultdict(list)
    for question in questions:
        by_database[str(question.db)].append(question.text)
    counts: Counter[str] = Counter()
    worked_on = sorted(by_database)[::2]
    for name, texts in by_database.items():
        workspace = await Workspace.open(sources(name), settings)
        await workspace.indexed()
        for text in texts:
            kind, reason = await outcome(workspace, models, text)
            counts[kind] += 1
            is_stopped = kind in ("asked back", "declined") and title.startswith("clear")
            if "-v" in sys.argv and is_stopped and name in worked_on:
                print(f"  {title}: {kind}: {text} => {reason!r}")
    shares = (f"{kind} {n} ({n / counts.total():.1%})" for kind, n in sorted(counts.items()))
    print(f"{title}, {counts.total()}: {', '.join(shares)}", flush=True)


def labelled(*categories: str) -> list[Question]:
    lines = map(json.loads, (DATA / "defog/unanswerable.jsonl").read_bytes().splitlines())
    return [Question(**line) for line in lines if line["category"] in categories]


async def main(home: str) -> None:
    settings = load_settings(home=home, provider="embedded")
    lines = Path(__file__).with_name("vague.txt").read_text().splitlines()[1:]
    urls = {dump.stem: loaded(dump.stem) for dump in (DATA / "defog/databases").glob("*.sql")}

    def spider(name: str) -> list[str]:
        return [str(DATA / "spider/database" / name / f"{name}.sqlite")]

    def bird(name: str) -> list[str]:
        return [str(DATA / "bird/database" / name / f"{name}.sqlite")]

    def defog(name: str) -> list[str]:
        return [urls[name]]

    sets: dict[str, tuple[list[Question], Callable[[str], list[str]]]] = {
        "vague": ([Question(id=line, question=line) for line in lines], lambda _: []),
        "off topic": (labelled("cat_a", "cat_b"), defog),
        "missing data": (labelled("cat_c"), defog),
        "clear, Spider train": (
            sample_of(read_questions(DATA / "spider/train.jsonl"), 1000),
            spider,
        ),
        "clear, Spider dev": (read_questions(DATA / "spider/dev.jsonl"), spider),
        "clear, Spider reworded": (read_questions(DATA / "spider/synonyms.jsonl"), spider),
        "clear, BIRD": (
            [*read_questions(DATA / "bird/dev.jsonl"), *read_questions(DATA / "bird/train.jsonl")],
            bird,
        ),
        "clear, defog": (read_questions(DATA / "defog/questions.jsonl"), defog),
        "clear, bike store": (
            read_questions(DATA / "bikestore/questions.jsonl"),
            lambda _: [str(DATA / "bikestore/csv")],
        ),
    }
    async with aclosing(await Provider.choose(settings)) as provider:
        embedder = None if "--no-embeddings" in sys.argv else provider.embedder
        if embedder:
            await embedder.start(print, download=True)
        models = Models(model := NoModel(), model, embedder)
        for title, (questions, sources) in sets.items():
            await report(title, questions, sources, settings, models)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(folder))
