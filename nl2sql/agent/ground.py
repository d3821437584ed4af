"""Ground: what can be told to the model about a question without asking any model."""

import asyncio
import time
from itertools import groupby, islice

from nl2sql.agent import prompts
from nl2sql.agent.actions import Actions
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import as_name, as_table_name
from nl2sql.catalog.examples.nearest import nearest_examples
from nl2sql.catalog.mentions import Mention, mentions, named_columns
from nl2sql.models.embedding import Embedder
from nl2sql.trace.events import Grounded

_WAIT_FOR_INDEX = 2  # seconds, after which what is indexed so far must do
_PLACES_PER_PHRASE = 3
_MOST_HINTS = 8


async def ground(
    actions: Actions, embedder: Embedder | None, indexing: "asyncio.Task[None]"
) -> Grounded:
    grounded = actions.run.replay.grounded
    if grounded is None:
        began = time.perf_counter()
        await asyncio.wait([indexing], timeout=_WAIT_FOR_INDEX)
        found = await _look_up(actions, embedder)
        grounded = found.model_copy(update={"seconds": time.perf_counter() - began})
    actions.run.emit(grounded)
    return grounded


async def _look_up(actions: Actions, embedder: Embedder | None) -> Grounded:
    question, catalog, options = actions.question, actions.catalog, actions.options
    named = await asyncio.to_thread(mentions, question, catalog)
    hints = _hints(named) if options.grounding else []
    columns = _columns(question, catalog) if options.grounding else []
    if not options.examples:
        return Grounded(hints=hints, columns=columns)
    phrases = [mention.phrase for mention in named]
    near = await nearest_examples(question, catalog.names, phrases, embedder, options.examples)
    examples = [prompts.example_text(example, catalog.dialect) for example in near.examples]
    return Grounded(hints=hints, columns=columns, examples=examples, by_meaning=near.by_meaning)


def _columns(question: str, catalog: Catalog) -> list[str]:
    named = named_columns(question, catalog)[:_MOST_HINTS]
    return [f"{as_table_name(table)}.{as_name(column.name)}" for table, column in named]


def _hints(named: list[Mention]) -> list[str]:
    by_phrase = groupby(named, key=lambda mention: mention.phrase)
    kept = (mention for _, places in by_phrase for mention in islice(places, _PLACES_PER_PHRASE))
    return list(dict.fromkeys(map(prompts.hint_text, kept)))[:_MOST_HINTS]
