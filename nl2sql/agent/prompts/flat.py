"""Write the prompt in which the model answers on the flat view, with no joins."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from nl2sql.agent.prompts import messages, templates
from nl2sql.catalog.ddl import as_name, as_path
from nl2sql.catalog.examples.worked import plural
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.words import fold
from nl2sql.models.chat import Message
from nl2sql.semantics.compiler.asked import Asked
from nl2sql.semantics.examples import flat_examples
from nl2sql.semantics.listing import flat_ddl
from nl2sql.semantics.view import Field, FlatView
from nl2sql.trace.answer import Turn
from nl2sql.trace.events import Grounded, RunOptions

# After these words, a name is that of the one above, as a manager is.
_UNDER = r"report\w* (?:directly )?to|(?:managed|supervised) by|work\w* under|whose \w+ is"


def instructions(dialect: str) -> str:
    """Return the instructions that open the system message."""
    return templates.FLAT_INSTRUCTIONS.format(dialect=messages.dialect_name(dialect))


def worked_turns(view: FlatView, options: RunOptions) -> tuple[Message, ...]:
    """Return the view's examples, as if the model had answered them."""
    return messages.answered_turns(flat_examples(view), ";") if options.examples else ()


def other_notes(notes: str, view: FlatView) -> str:
    """Drop the lines that define the view's own columns, since a model would copy their SQL."""
    terms = [(fold(f.term.term), fold(f.term.meaning)) for f in view.fields if f.term]
    lines = [
        line
        for line in notes.splitlines()
        if not any(term in fold(line) and meaning in fold(line) for term, meaning in terms)
    ]
    says_more = any(line.strip() and not line.startswith("#") for line in lines)
    return "\n".join(lines).strip() if says_more else ""


def pruned_turns(view: FlatView, options: RunOptions) -> list[Message]:
    """Return the turns that bring a question's own part of a large schema, and its examples."""
    listing = flat_ddl(view, options.sample_values)
    first, *others = worked_turns(view, options) or [messages.user("")]
    return [messages.user(f"{listing}\n\n{first.content}"), *others]


def answered_turns(answers: Sequence[Turn]) -> tuple[Message, ...]:
    """Return saved or earlier answers as they were written on the flat view."""
    return messages.answered_turns(
        [Turn(question=t.question, sql=t.flat_sql or "") for t in answers]
    )


def question_turn(question: str, grounded: Grounded, view: FlatView) -> Message:
    """Return the turn that asks the question, with its grounding in the view's names."""
    fields = {field.term.key: field for field in view.fields if field.term}
    told = {}
    for phrase, meaning in (grounded.terms | grounded.proposed).items():
        field = fields.get(Term(term=phrase, meaning=meaning).key) or next(
            (f for f in fields.values() if f.term and f.term.meaning == meaning), None
        )
        if field and phrase in grounded.proposed:  # The prefix does not list a proposal's column.
            told[phrase] = f"SUM({field.name})"
        elif not field or fold(field.name) != fold(phrase):
            told[phrase] = field.name if field else meaning
    asked = Asked(question, view)
    for thing in view.things:
        for name in [each for each in thing.other_names if asked.says_all(each)]:
            if (label := view.of(thing, "label")) and not asked.names(thing):
                told[name.replace("_", " ")] = label.name
    if any(field.kind == "measure" and asked.says_all(field.name) for field in view.fields):
        # Beside a measure, a model is apt to add up some column where it should count.
        for thing in asked.after("number of|count of"):
            if key := view.of(thing, "key"):
                told[f"number of {plural(thing.name)}"] = f"COUNT(DISTINCT {key.name})"
    hints = list(_hints(grounded.hints, view, asked))
    changes = {"hints": hints, "terms": told, "proposed": {}, "ddl": "", "saved": []}
    return messages.question_turn(question, grounded.model_copy(update=changes), False, False)


def _hints(hints: Sequence[str], view: FlatView, asked: Asked) -> Iterator[str]:
    """Yield one filter for each stored value, since a model applies every one that it is shown."""
    by_place: dict[str, list[Field]] = {}
    for field in view.fields:
        if field.thing and field.column:
            table = as_path(field.thing.table.full_name, view.dialect)
            place = f"{table}.{as_name(field.column.name, view.dialect)}"
            by_place.setdefault(place, []).append(field)
    found = [
        (hint.removeprefix(f"{place} = "), field)
        for hint in hints
        for place, fields in by_place.items()
        if hint.startswith(f"{place} = ")
        for field in fields
    ]
    values = [(value, [f for _, f in same]) for value, same in groupby(found, lambda pair: pair[0])]
    for value, fields in _with_full_names(values, view):
        yield f"{_likeliest(fields, view, asked).name} = {value}"


def _likeliest(fields: list[Field], view: FlatView, asked: Asked) -> Field:
    """Return the column that a value is taken to be in, of those that hold it."""
    is_above, nearness = asked.says(_UNDER), view.by_weight[0].reach

    def doubt(field: Field) -> tuple[bool, bool, bool, float]:
        thing, is_label = field.thing, field.kind == "label"
        assert thing
        is_named = asked.names(thing) or (not is_label and asked.says_all(field.name))
        # An artist's name is meant before an album's, and a buyer's country before a clerk's.
        distance = (thing.table.row_count or 0) if is_label else nearness.get(thing, math.inf)
        return thing.is_aside != is_above, not is_named, not is_label, distance

    return min(fields, key=doubt)


def _with_full_names(
    values: list[tuple[str, list[Field]]], view: FlatView
) -> Iterator[tuple[str, list[Field]]]:
    """Join a first name and the last name after it into the label that holds both."""
    pending = list(values)
    while pending:
        value, fields = pending.pop(0)
        following = pending[0][1] if pending else []
        labels = [
            label
            for first in fields
            for last in following
            if first.thing and first.thing is last.thing and first is not last
            if (label := view.of(first.thing, "label")) and not label.column
            if {first.expression, last.expression} <= set(label.expression.walk())
        ]
        yield (f"{value[:-1]} {pending.pop(0)[0][1:]}", labels) if labels else (value, fields)
