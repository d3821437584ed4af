"""Give each column of a result a name that a person can read."""

from sqlglot import exp

from nl2sql.semantics.compiler.query import FlatSelect, aggregates

_WORDS = {
    "SUM": "total_{}",
    "AVG": "average_{}",
    "MAX": "highest_{}",
    "MIN": "lowest_{}",
    "SHARE": "{}_share_percent",
    "GROWTH": "{}_growth_percent",
    "CHANGE": "{}_change",
    "RUNNING": "running_{}",
}


def name_columns(flat: FlatSelect) -> None:
    """Give an alias to each selected expression that has none."""
    taken = {each.alias.casefold() for each in flat.select.expressions}
    for each in list(flat.select.expressions):
        if not each.alias:
            plain = _heading(flat, each) or "value"
            numbered = (f"{plain}_{number}" for number in range(2, len(taken) + 3))
            name = next(name for name in (plain, *numbered) if name not in taken)
            taken.add(name)
            each.replace(exp.alias_(each.copy(), name))


def _heading(flat: FlatSelect, node: exp.Expr) -> str:
    node = node.unnest()
    if field := flat.field(node):
        return field.name
    if isinstance(node, exp.Count):
        counted = flat.fields(node)[:1]
        things = [f.thing.name if f.thing and f.kind == "key" else f.name for f in counted]
        return "_".join([*things, "count"])
    if isinstance(node, exp.Div) and aggregates(node.left) and aggregates(node.right):
        above, below = _heading(flat, node.left), _heading(flat, node.right)
        is_count = above and below.endswith("_count")
        return f"{above}_per_{below.removesuffix('_count')}" if is_count else "ratio"
    if not isinstance(node, exp.Func):
        return ""
    function = node.name.upper() if isinstance(node, exp.Anonymous) else node.sql_name()
    argument = node.expressions[0] if isinstance(node, exp.Anonymous) and node.expressions else None
    argument = argument or node.args.get("this")
    if function == "DAYS":
        return "days"
    inner = _heading(flat, argument) if isinstance(argument, exp.Expr) else ""
    field = flat.field(argument) if isinstance(argument, exp.Expr) else None
    if function == "SUM" and inner.startswith("is_"):  # A flag adds up to a count of its rows.
        return f"{inner.removeprefix('is_')}_count"
    if field and field.kind == "measure" and (function == "SUM" or not field.amount):
        return inner
    return _WORDS.get(function, "{}").format(inner).strip("_")
