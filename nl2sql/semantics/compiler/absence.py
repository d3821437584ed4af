"""Find the things that have no facts, such as the products that were never ordered."""

from sqlglot import exp

from nl2sql.semantics.compiler.query import ROWS_OF, FlatSelect, conditions, set_conditions
from nl2sql.semantics.things import NotExpressibleError, Thing, roots_of

_NONE = "never|no|without|not|t|none|zero"


def missing_as_not_exists(flat: FlatSelect) -> None:
    """Read `order_id IS NULL`, beside a product's columns, as a product that is in no order."""
    select = flat.select
    subjects = flat.things(*select.expressions, *flat.groups) or flat.asked.counted[:1]
    roots = roots_of(subjects, flat.asked.likeliest_first) if subjects else []
    if not roots:
        return
    subject = roots[0]
    where = conditions(select, "where")
    apart = [each for each in where if any(t not in subject.reach for t in flat.things(each))]
    missing = [each for each in apart if _says_missing(flat, each)]
    if not missing:
        return
    keys = [f for f in flat.view.fields_of(subject) if f.column and f.column.name in subject.key]
    if not keys or len(keys) < len(subject.key):
        raise NotExpressibleError(f"It has no key by which to look for {subject.table.name}.")
    # The other tests on that side say which facts must be missing: "no order in 2024".
    narrowing = [each for each in apart if each not in missing]
    kept = [each for each in where if each not in apart]
    for test in missing:
        inner = flat.another(exp.convert(1), where=narrowing)
        thing = flat.things(test)[0]
        inner.table.meta[ROWS_OF] = thing.name
        matching = [inner.column(key).eq(flat.column(key)) for key in keys]
        set_conditions(inner.select, "where", [*matching, *conditions(inner.select, "where")])
        kept.append(exp.Not(this=exp.Exists(this=inner.select)))
        flat.note(
            f"It keeps the rows of {subject.table.name} that have none in {thing.table.name}."
        )
    set_conditions(select, "where", kept)


def _says_missing(flat: FlatSelect, test: exp.Expr) -> bool:
    is_null = isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)
    field = flat.field(test.this) if is_null and not test.args.get("negate") else None
    if not field or not field.thing:
        return False
    return field.kind in ("key", "row") or (
        flat.asked.says(_NONE) and not flat.asked.names_own_word(field)
    )


def members_have_facts(flat: FlatSelect) -> None:
    """Read `IN (SELECT product_id FROM data)` as the products that have facts, and never NULL."""
    select = flat.select
    test = select.parent.parent if isinstance(select.parent, exp.Subquery) else None
    if not isinstance(test, exp.In) or len(select.expressions) != 1:
        return
    if not (field := flat.field(select.expressions[0])) or not field.thing:
        return
    is_everything = not any(select.args.get(name) for name in ("where", "having", "limit"))
    if is_everything and ROWS_OF not in flat.table.meta and (fact := _fact_of(flat, field.thing)):
        flat.table.meta[ROWS_OF] = fact.name
    if isinstance(test.parent, exp.Not):  # One NULL would make NOT IN true of nothing.
        known = flat.column(field).is_(exp.Null()).not_()
        set_conditions(select, "where", [*conditions(select, "where"), known])


def _fact_of(flat: FlatSelect, thing: Thing) -> Thing | None:
    others = [each for each in flat.asked.likeliest_first if each is not thing]
    named = [each for each in others if flat.asked.names(each) and each not in thing.reach]
    return next(iter(named), None) or next((o for o in others if thing in o.reach), None)
