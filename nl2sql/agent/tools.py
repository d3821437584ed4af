"""Define and run the tools with which a model looks at the data before it writes SQL (ReAct).

Whatever a model gets wrong comes back as an observation that it can act on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from nl2sql.agent.prompts import messages, templates
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import quoted, table_ddl
from nl2sql.catalog.measures import amounts_for
from nl2sql.catalog.names import is_of_dates, nearest, nearest_columns
from nl2sql.catalog.profile import MAX_DISTINCT_VALUES, profile_column
from nl2sql.catalog.routes import nearest_of, route_between
from nl2sql.checks.failure import failure_verdict
from nl2sql.models.chat import ToolCall, ToolSpec
from nl2sql.printable import counted, one_line
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Table
from nl2sql.sources.source import Connection

_PEEKED_ROWS = 10
_LISTED_TABLES = 5
_LISTED_HOLDERS = 4
_LONGEST_OBSERVATION = 2000


class BadCall(Exception):
    """A tool call cannot be carried out. The message becomes its observation."""


def _search_value(connection: Connection, catalog: Catalog, term: str) -> str:
    matches = catalog.values.search(connection, catalog.tables, term)
    lines = (f"{match.table}.{match.column} = {quoted(match.value)}" for match in matches)
    if any(table.is_remote and not catalog.values.is_complete(table) for table in catalog.tables):
        nothing = f"No value like {quoted(term)} was found, in what is only a sample of the data."
    else:
        nothing = f"No text column holds a value like {quoted(term)}."
    return "\n".join(lines) or nothing


def _get_distinct_values(connection: Connection, catalog: Catalog, table: str, column: str) -> str:
    found = _table(catalog, table)
    name = _unquoted(column.removeprefix(f"{table}."))
    if (wanted := found.column(name)) is None:
        near = ", ".join(nearest_columns(name, catalog))
        raise BadCall(
            f"{found.full_name} has no column {name}. "
            + (f"Nearest real names: {near}. " if near else "")
            + f"Its columns are {', '.join(c.name for c in found.columns)}."
        )
    profile = profile_column(connection, found, wanted)
    values = ", ".join(quoted(value) for value, _ in profile.commonest)
    is_cut = profile.distinct > MAX_DISTINCT_VALUES
    return (
        f"{found.full_name}.{wanted.name} has {counted(profile.distinct, 'distinct value')}"
        + (f" and {counted(profile.nulls, 'NULL')}" if profile.nulls else "")
        + (f" ({profile.basis})" if profile.basis else "")
        + (f"; the {MAX_DISTINCT_VALUES} commonest" if is_cut else "")
        + (f": {values}" if values else ".")
    )


def _get_columns(connection: Connection, catalog: Catalog, table: str) -> str:
    return table_ddl(catalog, _table(catalog, table))


def _get_join_path(connection: Connection, catalog: Catalog, tables: str) -> str:
    found = _tables(catalog, tables)
    if len(found) < 2:
        raise BadCall("Name two tables or more, with commas between them.")
    return route_between(found, catalog.keys)


def _find_columns(connection: Connection, catalog: Catalog, columns: str, tables: str) -> str:
    start = _tables(catalog, tables)
    needed, lines, may_be_own = list(start), [], False
    for written in columns.split(","):
        name = _unquoted(written.rpartition(".")[2])
        if holders := [table for table in catalog.tables if table.column(name)]:
            needed.append(nearest_of(holders, needed, catalog.keys))
            places = dict.fromkeys(table.full_name for table in [needed[-1], *holders])
            lines.append(f"{name} is in {', '.join(list(places)[:_LISTED_HOLDERS])}.")
            # A column from far away is as likely to be a wrong name for one at hand.
            is_near = needed[-1] in start or catalog.keys.shortest_paths(start, holders, longest=2)
            may_be_own |= not is_near
            continue
        lines.append(f"{name} is not a column.")
        if meant := _likeliest_meaning(name, needed, catalog):
            needed.append(meant[0])
            lines[-1] += f" Use {meant[1]}."
        else:
            may_be_own = True
    if may_be_own:
        lines += map(_with_columns, start)
    needed = list({table.full_name: table for table in needed}.values())
    if len(needed) > 1:
        lines += ["Join the tables so:", route_between(needed, catalog.keys)]
    return "\n".join(lines)


def _likeliest_meaning(name: str, start: list[Table], catalog: Catalog) -> tuple[Table, str] | None:
    """Return what could stand for an invented column, a real one or a product, and its table."""
    offers = amounts_for(name, catalog) or [
        (table, place)
        for place in nearest_columns(name, catalog)
        if (table := catalog.table(place.rpartition(".")[0]))
    ]
    if not offers:
        return None
    if is_of_dates(name):  # It is the facts that are dated, and the biggest table holds those.
        start = [max(start, key=lambda table: table.row_count or 0)]
    table = nearest_of([table for table, _ in offers], start, catalog.keys)
    return table, " or ".join(text for holder, text in offers if holder is table)


def _list_tables(connection: Connection, catalog: Catalog, term: str) -> str:
    found = [each.table for each in catalog.ranking.ranked(term)[:_LISTED_TABLES]]
    nothing = f"No table or column is named like {quoted(term)}. Leave it out of the query."
    return "\n".join(map(_with_columns, found)) or nothing


def _with_columns(table: Table) -> str:
    return f"{table.full_name}({one_line(', '.join(table.names[1:]), 200)})"


def _run_query(connection: Connection, catalog: Catalog, sql: str) -> str:
    try:
        result = connection.run(sql, max_rows=_PEEKED_ROWS)
    except QueryError as error:
        raise BadCall(failure_verdict(error, sql, catalog).message) from None
    return f"It returned {messages.rows_text(result, len(result.rows))}"


def _table(catalog: Catalog, name: str) -> Table:
    if table := catalog.table(name) or catalog.table(_unquoted(name)):
        return table
    names = [table.full_name for table in catalog.tables]
    raise BadCall(f"There is no table {name}. Try {', '.join(nearest(name, names) or names[:30])}.")


def _tables(catalog: Catalog, names: str) -> list[Table]:
    if whole := catalog.table(names):  # A file's name may hold a comma.
        return [whole]
    found = (_table(catalog, name.strip()) for name in names.split(","))
    return list({table.full_name: table for table in found}.values())


def _unquoted(name: str) -> str:
    return name.strip("\"'`[] ")


@dataclass(frozen=True)
class _Tool:
    run: Callable[..., str]
    description: str
    parameters: dict[str, str]


_TOOLS = {
    "search_value": _Tool(
        _search_value,
        "Find which column stores a name or word, and its exact spelling.",
        {"term": "the name or word"},
    ),
    "get_distinct_values": _Tool(
        _get_distinct_values,
        "List the values of a column.",
        {"table": "table name", "column": "column name"},
    ),
    "get_columns": _Tool(_get_columns, "List the columns of a table.", {"table": "table name"}),
    "find_columns": _Tool(
        _find_columns,
        "Find the tables that have some columns, and the joins that lead to them.",
        {"columns": "column names, with commas", "tables": "the query's tables, with commas"},
    ),
    "get_join_path": _Tool(
        _get_join_path, "See how to join some tables.", {"tables": "table names, with commas"}
    ),
    "run_query": _Tool(_run_query, "See the first rows of a query.", {"sql": "a SELECT"}),
    "list_tables": _Tool(_list_tables, "Find more tables.", {"term": "what they are about"}),
}
TOOL_SPECS = {
    name: ToolSpec(name=name, description=tool.description, parameters=tool.parameters)
    for name, tool in _TOOLS.items()
}


def tools_for(is_pruned: bool) -> list[ToolSpec]:
    """Return the tools to offer. `list_tables` is of use only where the schema is pruned."""
    return [spec for spec in TOOL_SPECS.values() if is_pruned or spec.name != "list_tables"]


def call_schema(tools: Sequence[ToolSpec]) -> dict[str, Any]:
    """Return the JSON schema of a reply that is one call of any of these tools."""
    forms = [
        {
            "type": "object",
            "properties": {
                "name": {"enum": [tool.name]},
                "arguments": tool.as_function["function"]["parameters"],
            },
            "required": ["name", "arguments"],
        }
        for tool in tools
    ]
    return {"anyOf": forms}


def run_tool(connection: Connection, catalog: Catalog, call: ToolCall) -> tuple[str, bool]:
    """Carry out a call, and return its observation and whether it worked."""
    try:
        arguments, remark = _checked_arguments(call)
        text, ok = remark + _TOOLS[call.name].run(connection, catalog, **arguments), True
    except (BadCall, QueryError) as error:
        text, ok = str(error), False
    if len(text) > _LONGEST_OBSERVATION:
        text = f"{text[:_LONGEST_OBSERVATION]}\n(The rest is left out.)"
    return text, ok


def _checked_arguments(call: ToolCall) -> tuple[dict[str, str], str]:
    """Return the arguments to use, and a remark for the model on any that were ignored."""
    if (spec := TOOL_SPECS.get(call.name)) is None:
        tools = ", ".join(map(messages.signature, tools_for(is_pruned=False)))
        if not call.name:
            raise BadCall(f"The call cannot be read. Write {templates.CALL_FORM}. Tools: {tools}.")
        guess = "".join(f" Did you mean {name}?" for name in nearest(call.name, TOOL_SPECS, 1))
        raise BadCall(f"There is no tool {call.name}.{guess} Tools: {tools}.")
    usage = f"Call it as {messages.signature(spec)}."
    extra = ", ".join(name for name in call.arguments if name not in spec.parameters)
    remark = f"{spec.name} takes no {extra}. " if extra else ""
    for name in spec.parameters:
        value = call.arguments.get(name)
        if not isinstance(value, str | int | float) or not str(value).strip():
            raise BadCall(f"{remark}{spec.name} needs `{name}`, as text. {usage}")
    arguments = {name: str(call.arguments[name]) for name in spec.parameters}
    return arguments, f"({remark}That was ignored. {usage})\n" if extra else ""
