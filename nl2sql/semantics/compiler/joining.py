"""Give a SELECT the FROM clause of a route, leaving out each table that only its key is read of."""

from collections.abc import Collection

from sqlglot import exp

from nl2sql.semantics.compiler.query import conditions, null_makers, set_conditions, unused_name
from nl2sql.semantics.things import Join, NotExpressibleError, Route, Thing

_ROW_NUMBER = "\0row"  # stands for the key of a table that has none, as a column's name
_Required = Collection[Thing | None]
_Strict = exp.EQ | exp.NEQ | exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Like | exp.Between | exp.In


def stored_columns(node: exp.Expr, tag: str) -> list[exp.Column]:
    """Return the stored columns that belong to the SELECT with a tag."""
    return [column for column in node.find_all(exp.Column) if column.db == tag]


def key_columns(thing: Thing, tag: str) -> list[exp.Expr]:
    """Return the stored columns that tell a thing's rows apart."""
    return [exp.column(name, thing.name, tag) for name in thing.key or [_ROW_NUMBER]]


def write_from(select: exp.Select, tag: str, route: Route, required: _Required) -> None:
    """Join a route's tables, and qualify the SELECT's columns. Rows need each `required` thing."""
    if not {c.table for c in stored_columns(select, tag)} <= {t.name for t in route.things}:
        raise NotExpressibleError("It reads a column that is neither grouped nor aggregated.")
    joins = _without_idle_joins(select, tag, route, required)
    columns = stored_columns(select, tag)
    things = [route.root, *(join.added for join in joins)]
    # A subquery's own tables must not hide those of the query around it.
    outside = {c.table.casefold() for c in select.find_all(exp.Column) if c.table and not c.db}
    aliases: dict[str, str] = {}
    for thing in things:
        plain = thing.name if thing.is_role else thing.table.name
        aliases[thing.name] = unused_name(plain, [*outside, *aliases.values()])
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
    hidden = _hidden_by_headings(select, columns)
    positions = {thing.name: _position(thing) for thing in things}
    for column in columns:
        name = positions[column.table] if column.name == _ROW_NUMBER else column.name
        table = None if is_alone and column.name not in hidden else aliases[column.table]
        column.replace(exp.column(name, table))


def _hidden_by_headings(select: exp.Select, columns: list[exp.Column]) -> set[str]:
    """Return the names that HAVING or ORDER BY would take for a heading that is spelt the same."""
    headings = {
        each.alias.casefold()
        for each in select.expressions
        if not (isinstance(each.this, exp.Column) and each.this.name == each.alias)
    }
    late = (column for column in columns if column.find_ancestor(exp.Order, exp.Having))
    return {column.name for column in late if column.name.casefold() in headings}


def _position(thing: Thing) -> str:
    return unused_name("row_position", thing.table.names)


def _without_idle_joins(
    select: exp.Select, tag: str, route: Route, required: _Required
) -> list[Join]:
    """Drop the joins that would only fetch a key, and point its columns at the foreign key."""
    joins, columns = list(route.joins), stored_columns(select, tag)
    for join in reversed(route.joins):
        held = {theirs: own for own, theirs in join.key.pairs}
        read = [column for column in columns if column.table == join.added.name]
        leads_on = any(other.known is join.added for other in joins)
        if join.is_backwards or leads_on or not all(column.name in held for column in read):
            continue
        joins.remove(join)
        for column in read:
            column.set("this", exp.to_identifier(held[column.name]))
            column.set("table", exp.to_identifier(join.known.name))
        own = join.key.pairs[0][0]
        if join.added in required and not (join.known is route.root and own in route.root.key):
            columns.append(foreign := exp.column(own, join.known.name, tag))
            is_set = exp.Is(this=foreign, expression=exp.Null(), negate=True)
            set_conditions(select, "where", [*conditions(select, "where"), is_set])
    return joins


def _matched(select: exp.Select, tag: str, joins: list[Join], required: _Required) -> set[Thing]:
    """Return the things that every kept row has, which need no outer join."""
    tested = {
        column.table
        for test in conditions(select, "where")
        if _refuses_null(test)
        for column in null_makers(test.this)
        if column.db == tag
    }
    matched = {join.added for join in joins if join.added.name in tested or join.added in required}
    for join in reversed(joins):
        if join.added in matched or join.is_backwards:
            matched.add(join.known)
    return matched


def _refuses_null(test: exp.Expr) -> bool:
    """Return whether a condition cannot be true while its left side is NULL."""
    if isinstance(test, exp.Is):
        return isinstance(test.expression, exp.Null) and bool(test.args.get("negate"))
    return isinstance(test, _Strict) and not test.find(exp.All)


def _source(
    thing: Thing, aliases: dict[str, str], columns: list[exp.Column], joins: list[Join]
) -> exp.Expr:
    alias, stored = aliases[thing.name], thing.table
    table = exp.table_(stored.name, stored.namespace)
    read = [column.name for column in columns if column.table == thing.name]
    if _ROW_NUMBER not in read:
        return table if alias == stored.name else exp.alias_(table, alias, table=True)
    read += [own for j in joins if j.key.child is thing for own, _ in j.key.pairs]
    read += [theirs for j in joins if j.key.parent is thing for _, theirs in j.key.pairs]
    number = exp.alias_(exp.Window(this=exp.RowNumber()), _position(thing))
    kept = [exp.column(name) for name in dict.fromkeys(read) if name != _ROW_NUMBER]
    return exp.select(*kept, number).from_(table).subquery(alias)


def _on(join: Join, aliases: dict[str, str]) -> exp.Expr:
    child, parent = aliases[join.key.child.name], aliases[join.key.parent.name]
    pairs = (
        exp.column(own, child).eq(exp.column(theirs, parent)) for own, theirs in join.key.pairs
    )
    return exp.and_(*pairs)
