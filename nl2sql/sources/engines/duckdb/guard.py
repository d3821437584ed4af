"""Have DuckDB's own parser say what a statement holds, before DuckDB runs it.

Locking its configuration is not enough. A path that may be read may also be written, and
`json_execute_serialized_sql` will run a COPY from inside any SELECT.
"""

import json
import re

import duckdb

from nl2sql.sources.guard.read_only import ROW_MAKERS
from nl2sql.sources.query_error import OPENED_ONLY, READ_ONLY, QueryError, refusal

_SQL_RUNNERS = frozenset({"json_execute_serialized_sql", "json_serialize_plan", "query"})

# The tree is searched as text: it can be deeper than Python's stack, and quotes inside the
# statement's own strings are escaped, so they cannot pass for these.
_TABLE_FUNCTION = re.compile(r'"type":"TABLE_FUNCTION"(?:.*?"function_name":("(?:[^"\\]|\\.)*"))?')
_CHANGE = re.compile(r'"type":"(\w+)_QUERY_NODE"')
_NAME = re.compile(r'"(?:function_name|table_name)":("(?:[^"\\]|\\.)*")')

_STORED_SQL = """
    SELECT view_name, sql FROM duckdb_views() WHERE NOT internal UNION ALL
    SELECT function_name, macro_definition FROM duckdb_functions() WHERE NOT internal
"""


def check_statement(db: duckdb.DuckDBPyConnection, sql: str, runners: frozenset[str]) -> set[str]:
    """Raise a QueryError unless DuckDB parses the SQL as a SELECT of the opened source alone.

    `runners` holds the names that may not be used, from `find_sql_runners`. The names of the
    statement's tables and functions are returned, in lower case.
    """
    [(tree,)] = db.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    if tree.startswith('{"error":true'):
        raise _not_a_select(sql, json.loads(tree))
    if change := _CHANGE.search(tree):
        raise refusal(READ_ONLY, f"{change[1]} could change the database. Use a single SELECT.")
    if '"class":"PARAMETER"' in tree:
        raise QueryError("bind", "bind", "The query has a placeholder. Write its value instead.")
    called = {json.loads(name or '""').lower() for name in _TABLE_FUNCTION.findall(tree)}
    named = {json.loads(name).lower() for name in _NAME.findall(tree)}
    if barred := (called - ROW_MAKERS) | (named & runners):
        reason = f"{min(barred)} could reach beyond the opened source. Select from its tables."
        raise refusal(OPENED_ONLY, reason)
    return named


def find_sql_runners(db: duckdb.DuckDBPyConnection) -> frozenset[str]:
    """Return the names of the stored views and macros that run SQL held in a string."""
    stored = [(name.lower(), sql or "") for name, sql in db.execute(_STORED_SQL).fetchall()]
    found: set[str] = set()
    calls = rf'\b(?:{"|".join(_SQL_RUNNERS)})"?\('
    while new := {name for name, sql in stored if re.search(calls, sql, re.I)} - found:
        found |= new
        spelled = (re.escape(name.replace('"', '""')) for name in new)
        calls = rf"(?<!\w)(?:{'|'.join(spelled)})(?!\w)|query_table"
    return frozenset({*found, "json_serialize_plan"})


def _not_a_select(sql: str, error: dict[str, str]) -> QueryError:
    if error["error_type"] == "parser":
        return QueryError("bind", "bind", f"Syntax error: {error['error_message']}")
    if re.search(r"\bpivot", sql, re.I):
        return QueryError("bind", "bind", "PIVOT needs its values listed: ON column IN ('a', 'b').")
    return refusal(READ_ONLY, "This could change the database. Use a single SELECT.")
