"""Make compiled SQL read as a person would write it, without changing what it means."""

from sqlglot import exp

from nl2sql.catalog.ddl import as_name

# These hold a whole expression, so brackets around it say nothing.
_Holder = exp.Alias | exp.Where | exp.Having | exp.Ordered | exp.Paren | exp.If | exp.Coalesce
_Tight = exp.Column | exp.Case | exp.Coalesce | exp.AggFunc | exp.Paren


def tidy(tree: exp.Expr, dialect: str) -> None:
    """Drop the brackets and aliases that say nothing, and quote only what must be quoted."""
    for brackets in reversed(list(tree.find_all(exp.Paren))):
        if _is_idle(brackets):
            brackets.replace(brackets.this)
    for negation in list(tree.find_all(exp.Not)):
        test = negation.this
        is_plain = isinstance(negation.parent, _Holder | exp.Connector)
        if is_plain and isinstance(test, exp.Is) and not test.args.get("negate"):
            test.set("negate", True)
            negation.replace(test)
    for select in list(tree.find_all(exp.Select)):
        _sort_by_headings(select)
        _drop_idle_aliases(select)
    for name in tree.find_all(exp.Identifier):
        name.set("quoted", as_name(name.name, dialect) != name.name)


def _is_idle(brackets: exp.Paren) -> bool:
    inner, outer = brackets.this, brackets.parent
    if isinstance(outer, _Holder | exp.Sum | exp.Avg | exp.Cast):
        return not isinstance(inner, exp.Query | exp.Alias)
    if isinstance(outer, exp.Connector):
        return isinstance(inner, exp.Predicate | exp.Not | _Tight) or type(inner) is type(outer)
    is_operand = isinstance(outer, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Not | exp.Is)
    return is_operand and isinstance(inner, _Tight)


def _sort_by_headings(select: exp.Select) -> None:
    order = select.args.get("order")
    names = [each.alias_or_name.casefold() for each in select.expressions]
    for key in order.expressions if order else []:
        same = (each for each in select.expressions if each.alias and each.this == key.this)
        heading = next(same, None)
        is_clear = heading and names.count(heading.alias.casefold()) == 1
        if heading and is_clear and not isinstance(key.this, exp.Column):
            key.set("this", exp.column(heading.alias))


def _drop_idle_aliases(select: exp.Select) -> None:
    outer = select.parent
    is_unseen = isinstance(outer, exp.Exists) or (
        isinstance(outer, exp.Subquery) and isinstance(outer.parent, exp.Predicate | exp.Binary)
    )
    is_unseen |= isinstance(outer, exp.SetOperation) and select.arg_key == "expression"
    is_unseen &= not select.args.get("order")
    for each in [each for each in select.expressions if isinstance(each, exp.Alias)]:
        is_same = isinstance(each.this, exp.Column) and each.this.name == each.alias
        is_used = any(c.name == each.alias and not c.table for c in select.find_all(exp.Column))
        if is_same or (is_unseen and not is_used):
            each.replace(each.this)
