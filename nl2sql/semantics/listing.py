"""Write the flat view, and the stored values that a question names, as the model reads them."""

import re
from collections.abc import Sequence

from nl2sql.catalog.ddl import LONGEST_LISTING, quoted, safe_for_prompt
from nl2sql.catalog.stored_forms import how_to_read
from nl2sql.catalog.words import name_words
from nl2sql.semantics.things import Thing
from nl2sql.semantics.view import FLAT_TABLE, Field, FlatView

_FORMS: dict[str | None, str] = {"quarter": "'YYYY-Q1'", "month": "'YYYY-MM'"}
_SAMPLES = 2
_LONGEST_COMMENT = 80
# A sample of these would cost tokens, and teach nothing that their names do not.
_PLAIN = re.compile(r"phone|fax|email|street|address|zip|postal|url|first|last|remark|note")


def flat_ddl(view: FlatView, samples: bool = True) -> str:
    """Write the view as one CREATE TABLE, with a line for each thing and then the definitions."""
    lines = []
    for thing in view.things:
        if listed := [field for field in view.fields_of(thing) if field.is_listed]:
            columns = ", ".join(_described(view, field, samples) for field in listed)
            lines.append(f" {columns},{_heading(thing, view.things)}")
    for kind, remark in (("measure", "measures"), ("value", "amounts"), ("filter", "conditions")):
        if names := [field.name for field in view.fields if field.kind == kind]:
            lines.append(f" {', '.join(names)}, -- {remark}")
    return "\n".join([f"CREATE TABLE {FLAT_TABLE} (", *lines, ");"])


def _heading(thing: Thing, things: Sequence[Thing]) -> str:
    if thing.is_role:
        child = next(t for t in things for key in t.keys if key.parent is thing)
        said = f"the {child.name}'s {thing.name.removeprefix(child.name + '_')}"
    else:
        said = ", or ".join([thing.name, *thing.other_names])
        said += f": {_comment(thing.table.comment)}" if thing.table.comment else ""
    return f" -- {said.replace('_', ' ')}"


def _described(view: FlatView, field: Field, samples: bool) -> str:
    column = field.column
    remarks = [_FORMS[field.part]] if field.part in _FORMS else []
    if column and column.comment:
        remarks.append(_comment(column.comment))
    if column and field.kind != "date" and (form := how_to_read(column, field.name, view.dialect)):
        remarks.append(safe_for_prompt(form, LONGEST_LISTING))
    is_plain = field.kind != "column" or any(map(_PLAIN.fullmatch, name_words(field.name)))
    if samples and column and field.thing and not is_plain:
        values = view.catalog.samples.get((field.thing.table.full_name, column.name), [])
        remarks += [", ".join(map(quoted, values[:_SAMPLES]))] if values else []
    said = "; ".join(remarks).replace("*/", "* /")
    return f"{field.name} /* {said} */" if said else field.name


def _comment(text: str) -> str:
    return safe_for_prompt(" ".join(text.split()), _LONGEST_COMMENT)
