"""Ground: what can be told to the model about a question without asking any model."""

import asyncio
import time
from collections.abc import Callable

from nl2sql.agent.actions import Actions
from nl2sql.catalog.catalog import Catalog
from nl2sql.trace.events import Grounded

# Each returns lines that go ahead of the question in the prompt.
Grounder = Callable[[str, Catalog], list[str]]

GROUNDERS: list[Grounder] = []


async def ground(actions: Actions) -> list[str]:
    grounded = actions.run.replay.grounded
    if grounded is None:
        began = time.perf_counter()
        hints: list[str] = []
        for grounder in GROUNDERS:
            hints += await asyncio.to_thread(grounder, actions.question, actions.catalog)
        grounded = Grounded(hints=hints, seconds=time.perf_counter() - began)
    actions.run.emit(grounded)
    return grounded.hints
