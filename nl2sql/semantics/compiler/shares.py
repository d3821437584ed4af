"""Settle what the part and the whole of a share are, where the question says so outright."""

from sqlglot import exp

from nl2sql.semantics.compiler.query import FlatSelect, conditions, own_nodes, set_conditions
from nl2sql.semantics.compiler.shorthands import is_condition, is_shorthand

_SHARE_OF = r"(?:share|percent\w*|fraction|proportion) of"


def share_of_things(flat: FlatSelect) -> None:
    """Count orders on both sides of "what share of orders were late", and not their revenue."""
    call, asked = _only_share(flat), flat.asked
    # In "the share of late orders", the whole is the late orders, so no word may come between.
    wholes = asked.after(_SHARE_OF, words_between=0)
    wholes += flat.view.things_in(asked.flag_of_rate) if asked.flag_of_rate else []
    key = flat.view.of(wholes[0], "key") if wholes else None
    if not call or not key or asked.says("sold|bought|purchased"):
        return
    figures = [*flat.view.figures, *(f for f in flat.view.fields if f.kind == "measure")]
    total, *others = call.expressions
    if any(asked.names_own_word(f) for f in flat.fields(total) if f in figures):
        return
    where = conditions(flat.select, "where")
    given = [each for each in others if is_condition(flat, each)]
    flags = [each for each in where if any(f.kind == "filter" for f in flat.fields(each))]
    if inner := _test_within(flat, total):
        where += [each for each in given if each != inner and not _is_made_up(flat, each)]
        given = [inner]
    if not (tests := given or flags[-1:]) and not set(flat.fields(total)) & set(figures):
        return
    set_conditions(flat.select, "where", [each for each in where if each not in tests])
    counted = exp.Count(this=exp.Distinct(expressions=[flat.column(key)]))
    written = exp.Anonymous(
        this="SHARE", expressions=[counted, *(each.copy() for each in tests or others)]
    )
    if written != call:
        for same in [node for node in own_nodes(flat.select) if node == call]:
            same.replace(written.copy())
        flat.note(f"The share is one of the number of {key.name} values, as was asked.")


def _only_share(flat: FlatSelect) -> exp.Expr | None:
    """Return the query's SHARE, if it has just one and no other short function."""
    calls = list(dict.fromkeys(node for node in own_nodes(flat.select) if is_shorthand(node)))
    is_one = [call.name.upper() for call in calls] == ["SHARE"] and calls[0].expressions
    return calls[0].copy() if is_one else None


def _test_within(flat: FlatSelect, total: exp.Expr) -> exp.Expr | None:
    """Return the condition that picks the rows of a total, as in `SUM(is_late)`."""
    for node in own_nodes(total):
        is_summed = isinstance(node, exp.Sum) and is_condition(flat, node.this)
        if is_summed or isinstance(node, exp.If | exp.Where):
            test: exp.Expr = node.this
            return test
    return None


def _is_made_up(flat: FlatSelect, test: exp.Expr) -> bool:
    """Return whether a condition picks an id that the question does not have."""
    is_on_key = any(field.kind == "key" for field in flat.fields(test))
    words = flat.asked.text.split()
    return is_on_key and not any(each.name.lower() in words for each in test.find_all(exp.Literal))


def single_share(flat: FlatSelect) -> None:
    """Give one share, and not one for each group, where the question asks for a single part."""
    call = _only_share(flat)
    has_part = any(not flat.is_period(each) for each in conditions(flat.select, "where"))
    is_one = flat.asked.says(f"what {_SHARE_OF}|how much of")
    is_one &= not flat.asked.says("each|every|per|by|across")
    if call and len(call.expressions) == 1 and has_part and is_one:
        shown = flat.shown
        flat.select.set(
            "expressions", [e for e in flat.select.expressions if e.unalias() not in shown]
        )
        flat.select.set("order", None)
        flat.group_by([])
