"""Choose tables for Spider's dev questions from all of its databases merged into one schema.

    python benchmarks/pruning.py

A table is named DATABASE.TABLE, and the question does not say which database it is about.
No chat model is needed.
"""

import asyncio
import statistics
import tempfile
import time
from contextlib import aclosing

import sqlglot
from public_data import DATA
from sqlglot import exp

from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.mentions import mentions
from nl2sql.catalog.pruning.selection import choose_schema
from nl2sql.evaluation.questions import Question, read_questions
from nl2sql.models.embedding import Embedder
from nl2sql.settings import Settings, load_settings
from nl2sql.sources.schema import Column

TOKENS = 3000


def moved(column: Column, namespace: str) -> Column:
    if not (key := column.references):
        return column
    key = key.model_copy(update={"table": f"{namespace}.{key.table}"})
    return column.model_copy(update={"references": key})


async def merged(settings: Settings) -> Catalog:
    whole = Catalog("sqlite", [], {})
    for file in sorted((DATA / "spider/database").glob("*/*.sqlite")):
        workspace = await Workspace.open([str(file)], settings)
        await workspace.indexed()
        own, name = workspace.catalog, file.stem
        for table in own.tables:
            columns = tuple(moved(column, name) for column in table.columns)
            whole.tables.append(table.model_copy(update={"namespace": name, "columns": columns}))
        whole.samples.update({(f"{name}.{t}", c): kept for (t, c), kept in own.samples.items()})
        for (table_name, column_name), values in own.values.columns.items():
            whole.values.add((f"{name}.{table_name}", column_name), values)
    return whole


def needed(question: Question) -> set[str]:
    tree = sqlglot.parse_one(question.gold_sql or "", read="sqlite")
    return {f"{question.db}.{table.name}".casefold() for table in tree.find_all(exp.Table)}


async def report(title: str, catalog: Catalog, embedder: Embedder | None) -> None:
    found, times = [], []
    for question in read_questions(DATA / "spider/dev.jsonl"):
        began = time.perf_counter()
        values = mentions(question.question, catalog)
        chosen = await choose_schema(catalog, question.question, values, TOKENS, embedder)
        times.append((time.perf_counter() - began) * 1000)
        found.append(needed(question) <= {each.table.casefold() for each in chosen.kept})
    print(
        f"{title}: every table for {statistics.fmean(found):.1%} of {len(found)} questions; "
        f"median {statistics.median(times):.0f} ms, "
        f"95th percentile {statistics.quantiles(times, n=20)[-1]:.0f} ms",
        flush=True,
    )


async def main(home: str) -> None:
    settings = load_settings(home=home)
    catalog = await merged(settings)
    print(f"{len(catalog.tables)} tables, {TOKENS} tokens")
    await report("words and values", catalog, None)
    async with aclosing(Embedder(settings.embedding_model)) as embedder:
        await embedder.start(print, download=True)
        while embedder.is_ready and not await embedder.similarities(
            "", catalog.ranking.descriptions
        ):
            await asyncio.sleep(1)  # It reads a large schema in the background.
        await report("with embeddings", catalog, embedder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(folder))
