"""The one prompt prefix of a source and a model, and the context that it is given.

It never varies between calls, so the model server reads it once and keeps it.
"""

from collections.abc import Sequence
from datetime import date

from nl2sql.agent import prompts
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import schema_ddl
from nl2sql.catalog.examples.worked import worked_examples
from nl2sql.models.chat import ModelInfo, PromptTooLong, ToolSpec
from nl2sql.trace.events import Prefix

_CHARACTERS_PER_TOKEN = 3  # on the safe side for SQL
_ROOM_FOR_TURNS = 4096
_SMALLEST_CONTEXT = 8192
_LARGEST_CONTEXT = 32_768  # unless the user asks: context costs the server memory


def build_prefix(
    model: ModelInfo,
    catalog: Catalog,
    tools: Sequence[ToolSpec],
    notes: str,
    today: date,
    context_tokens: int | None,
    sample_values: bool = True,
    examples: bool = True,
) -> Prefix:
    """`context_tokens` is the user's choice, if they made one."""
    ceiling = min(model.max_context, context_tokens or _LARGEST_CONTEXT)
    worked = prompts.worked_turns(worked_examples(catalog)) if examples else ()
    for samples in (sample_values, False):  # Sample values are the first thing to give up.
        parts = {
            "instructions": f"{prompts.instructions(catalog.dialect)}\nToday is {today}.",
            "tools": prompts.text_tools(tools) if tools and not model.native_tools else "",
            "schema": f"Schema:\n{schema_ddl(catalog, samples)}",
            "notes": f"Notes on the data:\n{notes}" if notes else "",
        }
        texts = [*parts.values(), *(turn.content for turn in worked)]
        estimate = sum(map(len, texts)) // _CHARACTERS_PER_TOKEN
        if estimate + min(_ROOM_FOR_TURNS, ceiling // 4) <= ceiling:
            break
    if estimate > 2 * ceiling:  # Nearer the limit, the provider's own count decides.
        raise PromptTooLong(model, ceiling)
    # Few and round sizes, since a change of size makes Ollama reload the model.
    wanted = max(_SMALLEST_CONTEXT, 1 << (estimate + _ROOM_FOR_TURNS).bit_length())
    return Prefix(
        model=model,
        context_tokens=min(context_tokens or wanted, ceiling),
        parts={name: text for name, text in parts.items() if text},
        tools=tuple(tools) if model.native_tools else (),
        worked=worked,
    )
