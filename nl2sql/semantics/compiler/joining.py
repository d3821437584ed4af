"""Give a SELECT the FROM clause of a route, leaving out each table that only its key is read of."""

from sqlglot import exp

from nl2sql.semantics.compiler.query import conditions
from nl2sql.semantics.things import Join, Route, Thing

ROW_NUMBER = "\0row"  # stands for the key of a table that has none, as a column's name
_ROW_NUMBER = "row_position"
_Strict = exp.EQ | exp.NEQ | exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Like | exp.Between | exp.In


def stored_columns(node: exp.Expr, tag: str) -> list[exp.Column]:
    """Return the stored columns that belong to the SELECT with a tag."""
    return [column for column in node.find_all(exp.Column) if column.db == tag]


def write_from(select: exp.Select, tag: str, route: Route, required: Thing | None = None) -> None:
    """Join a route's tables, and qualify the SELECT's columns. Rows need a `required` thing."""
    columns = stored_columns(select, tag)
    joins = _without_idle_joins(route, columns, required)
    things = [route.root, *(join.added for join in joins)]
    # A subquery's own tables must not hide those of the query around it.
    outside = {c.table.casefold() for c in select.find_all(exp.Column) if c.table and not c.db}
    aliases: dict[str, str] = {}
    for thing in things:
        plain = thing.name if thing.is_role else thing.table.name
        taken = {*outside, *map(str.casefold, aliases.values())}
        others = (f"{thing.name}_{number}" for number in range(2, len(taken) + 3))
        aliases[thing.name] = next(n for n in (plain, *others) if n.casefold() not in taken)
    matched = _matched(select, tag, joins, required)
    select.set("from_", exp.From(this=_source(route.root, aliases, columns, joins)))
    written = [
        exp.Join(
            this=_source(join.added, aliases, columns, joins),
            on=_on(join, aliases),
            side=None if join.added in matched or join.is_backwards else "LEFT",
        )
        for join in joins
    ]
    select.set("joins", written or None)
    is_alone = not joins and not outside and all(c.parent_select is select for c in columns)
    headings = {each.alias.casefold() for each in select.expressions}
    for column in columns:
        name = _ROW_NUMBER if column.name == ROW_NUMBER else column.name
        # In ORDER BY, a bare name would be taken for the heading that is spelt the same.
        is_hidden = name.casefold() in headings and column.find_ancestor(exp.Order, exp.Having)
        table = None if is_alone and not is_hidden else aliases[column.table]
        column.replace(exp.column(name, table))


def _without_idle_joins(
    route: Route, columns: list[exp.Column], required: Thing | None
) -> list[Join]:
    """Drop the joins that would only fetch a key, and point its columns at the foreign key."""
    joins = list(route.joins)
    for join in reversed(route.joins):
        held = {theirs: own for own, theirs in join.key.pairs}
        read = [column for column in columns if column.table == join.added.name]
        is_needed = join.added is required or any(other.known is join.added for other in joins)
        if not join.is_backwards and not is_needed and all(c.name in held for c in read):
            joins.remove(join)
            for column in read:
                column.set("this", exp.to_identifier(held[column.name]))
                column.set("table", exp.to_identifier(join.known.name))
    return joins


def _matched(select: exp.Select, tag: str, joins: list[Join], required: Thing | None) -> set[Thing]:
    """Return the things that every kept row has, which need no outer join."""
    tested = {
        side.table
        for test in conditions(select, "where")
        if isinstance(test, _Strict) and not test.args.get("negate")
        if isinstance(side := _tested(test.this), exp.Column) and side.db == tag
    }
    matched = {join.added for join in joins if join.added.name in tested or join.added is required}
    for join in reversed(joins):
        if join.added in matched or join.is_backwards:
            matched.add(join.known)
    return matched


def _tested(node: exp.Expr) -> exp.Expr:
    """Return the column inside a part of a date, which is NULL whenever that is."""
    while isinstance(node, exp.Extract | exp.TimeToStr | exp.Cast):
        node = node.expression if isinstance(node, exp.Extract) else node.this
    return node


def _source(
    thing: Thing, aliases: dict[str, str], columns: list[exp.Column], joins: list[Join]
) -> exp.Expr:
    alias, stored = aliases[thing.name], thing.table
    table = exp.table_(stored.name, stored.namespace)
    read = [column.name for column in columns if column.table == thing.name]
    if ROW_NUMBER not in read:
        return table if alias == stored.name else exp.alias_(table, alias, table=True)
    read += [own for j in joins if j.key.child is thing for own, _ in j.key.pairs]
    read += [theirs for j in joins if j.key.parent is thing for _, theirs in j.key.pairs]
    number = exp.alias_(exp.Window(this=exp.RowNumber()), _ROW_NUMBER)
    kept = [exp.column(name) for name in dict.fromkeys(read) if name != ROW_NUMBER]
    return exp.select(*kept, number).from_(table).subquery(alias)


def _on(join: Join, aliases: dict[str, str]) -> exp.Expr:
    child, parent = aliases[join.key.child.name], aliases[join.key.parent.name]
    pairs = (
        exp.column(own, child).eq(exp.column(theirs, parent)) for own, theirs in join.key.pairs
    )
    return exp.and_(*pairs)
