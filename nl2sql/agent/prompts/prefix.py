"""Build the prefix that starts every prompt to a model, and choose the size of its context.

The prefix never varies between calls, so the model's server reads it once and keeps it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql.agent.prompts import flat, messages, templates
from nl2sql.agent.tools import tools_for
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import schema_ddl
from nl2sql.catalog.examples.worked import worked_examples
from nl2sql.models.chat import CHARACTERS_PER_TOKEN, Message, ModelInfo
from nl2sql.models.provider import Models
from nl2sql.semantics.definitions import Definition
from nl2sql.semantics.listing import flat_ddl
from nl2sql.semantics.view import FlatView
from nl2sql.trace.events import Prefix, RunOptions

_ROOM_FOR_TURNS = 4096  # tokens
_ROOM_FOR_FLAT_TURNS = 1500
_SMALLEST_CONTEXT = 8192
_LARGEST_CONTEXT = 32_768  # unless the user asks: context costs the server memory
_LONGEST_NOTES = 4000  # tokens, and at most a quarter of the context


@dataclass(frozen=True)
class PrefixBuilder:
    """The builder fits the schema, the notes and worked examples into each model's context."""

    catalog: Catalog
    notes: str
    options: RunOptions
    context_tokens: int | None  # the user's choice, if they made one

    def build(self, models: Models) -> list[Prefix]:
        """Return each model's prefix, the main one's first.

        What does not fit one model is left out for all.
        """
        room = min(self._largest_context(model.info) for model in models.all)
        has_notes = len(self.notes) // CHARACTERS_PER_TOKEN <= min(_LONGEST_NOTES, room // 4)

        def with_schema(schema: str | None) -> list[Prefix]:
            return [
                self._prefix(
                    model.info,
                    schema,
                    has_notes,
                    is_main=model in (models.main, models.fallback),
                    is_react=model in (models.react, models.fallback),
                )
                for model in models.all
            ]

        # A column takes 3 tokens at the least, so a huge schema is ruled out unwritten.
        if 3 * sum(len(table.columns) for table in self.catalog.tables) < room:
            for samples in dict.fromkeys([self.options.sample_values, False]):
                prefixes = with_schema(schema_ddl(self.catalog, samples))
                if all(each.tokens + min(_ROOM_FOR_TURNS, room // 4) <= room for each in prefixes):
                    return prefixes
        return with_schema(None)

    def flat_beside(
        self, prefixes: list[Prefix], models: Models, definitions: Sequence[Definition]
    ) -> list[Prefix]:
        """Return the flat view's prefix for each model that writes SQL, or none if it cannot fit.

        It has the context of the model's other prefix, since a change of size reloads the model.
        """
        if not self.options.flat_view:
            return []
        parts = {"instructions": flat.instructions(self.catalog.dialect)}
        worked: tuple[Message, ...] = ()
        if not prefixes[0].is_pruned:
            view = FlatView(self.catalog, definitions)
            parts["schema"] = flat_ddl(view, self.options.sample_values)
            worked = flat.worked_turns(view, self.options)
            if "notes" in prefixes[0].parts and (said := flat.other_notes(self.notes, view)):
                parts["notes"] = f"Notes on the data:\n{said}"
        changes = {"parts": parts, "worked": worked, "tools": (), "is_flat": True}
        writers = [model.info.name for model in (models.main, models.fallback) if model]
        flats = [each.model_copy(update=changes) for each in prefixes if each.model.name in writers]
        room = _ROOM_FOR_FLAT_TURNS + (self.options.schema_tokens if prefixes[0].is_pruned else 0)
        return flats if all(each.tokens + room <= each.context_tokens for each in flats) else []

    def _largest_context(self, model: ModelInfo) -> int:
        return min(model.max_context, self.context_tokens or _LARGEST_CONTEXT)

    def _prefix(
        self, model: ModelInfo, schema: str | None, has_notes: bool, is_main: bool, is_react: bool
    ) -> Prefix:
        catalog, options, is_pruned = self.catalog, self.options, schema is None
        # Shown tools beside a question, a small model says that they cannot answer it.
        offers_tools = is_react and options.tool_rounds and (options.tools_first or not is_main)
        tools = tools_for(is_pruned) if offers_tools else []
        parts = {
            "instructions": messages.instructions(catalog.dialect),
            "tools": messages.text_tools(tools) if tools and not model.native_tools else "",
            "schema": templates.PRUNED.format(count=len(catalog.tables))
            if is_pruned
            else f"Schema:\n{schema}",
            "notes": f"Notes on the data:\n{self.notes}" if self.notes and has_notes else "",
        }
        # Worked examples call no tool, so they would mislead a model that is only for tools.
        has_examples = options.examples and is_main and not is_pruned
        prefix = Prefix(
            model=model,
            context_tokens=0,
            parts={name: text for name, text in parts.items() if text},
            tools=tuple(tools) if model.native_tools else (),
            worked=messages.answered_turns(worked_examples(catalog), ";") if has_examples else (),
            is_pruned=is_pruned,
        )
        needed = prefix.tokens + _ROOM_FOR_TURNS + (options.schema_tokens if is_pruned else 0)
        # Sizes are powers of two, since each change of size makes Ollama reload the model.
        wanted = self.context_tokens or max(_SMALLEST_CONTEXT, 1 << needed.bit_length())
        return prefix.model_copy(
            update={"context_tokens": min(wanted, self._largest_context(model))}
        )
