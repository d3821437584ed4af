"""Name each row beside the row of its own table that it points at, where only that is shown.

Question: What came before each voyage?
Before:   SELECT b.cargo FROM voyages a JOIN voyages b ON a.prior_id = b.voyage_id
After:    SELECT a.cargo, b.cargo FROM voyages a JOIN voyages b ON a.prior_id = b.voyage_id
"""

from sqlglot import exp

from nl2sql.catalog.words import name_words
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.scopes import StoredColumn


def each_unnamed(subject: Subject) -> Verdict | None:
    select, scopes = subject.tree, subject.scopes
    each = subject.wording.says(r"each (\w+)")
    if not each or not isinstance(select, exp.Select) or not (key := _own_key(subject, select)):
        return None
    # Another column would change what is distinct, and what a position in ORDER BY means.
    if any(map(select.args.get, ("distinct", "group", "order"))):
        return None
    outputs = [scopes.stored(output.unalias()) for output in select.expressions]
    is_one_sided = all(o and o.table is key.table and o.relation != key.relation for o in outputs)
    is_about_those_shown = each[1] in name_words(key.column.name)  # as in "each manager"
    if not is_one_sided or is_about_those_shown or not outputs[0] or not outputs[0].column.is_text:
        return None
    added = f"{subject.qualifier(key.relation)}.{subject.spelt(outputs[0].column.name)}"
    start, _ = subject.text.span(select.expressions[0].unalias())
    message = f"Added {added}, to tell what each row is about."
    return subject.mended("each-unnamed", message, [((start, start), f"{added}, ")])


def _own_key(subject: Subject, select: exp.Select) -> StoredColumn | None:
    """Return the key by which a query's only join leads from a table to itself, if it does."""
    joins = select.args.get("joins") or []
    test = joins[0].args.get("on") if len(joins) == 1 else None
    if not isinstance(test, exp.EQ):
        return None
    for side in filter(None, map(subject.scopes.stored, (test.this, test.expression))):
        if (target := subject.keys.target(side.column)) and target[0] is side.table:
            return side
    return None
