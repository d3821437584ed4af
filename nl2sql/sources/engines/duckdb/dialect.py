"""Describe DuckDB to the rest of nl2sql."""

from nl2sql.sources.dialects import DatabaseFile, Dialect


def _translate_call(name: str, arguments: list[str]) -> str | None:
    if name != "julianday":
        return None
    moment = "CURRENT_TIMESTAMP" if arguments[0] == "'now'" else arguments[0]
    return f"(JULIAN(CAST({moment} AS TIMESTAMP)) - 0.5)"  # SQLite's days start at noon.


DIALECT = Dialect(
    name="duckdb",
    title="DuckDB",
    source_class="nl2sql.sources.engines.duckdb.source:DuckDbSource",
    opens=DatabaseFile(endings=(".duckdb", ".ddb"), signature=rb"(?s).{8}DUCK.{0,3}\x00"),
    name_quote='"',
    backslash_escapes=False,
    reserved_words="""
        analyse analyze anti asof asymmetric authorization binary collation concurrently
        current_catalog deferrable force freeze initially install isnull lambda localtime
        localtimestamp map overlaps pivot_longer pivot_wider placing positional semi session_user
        similar summarize symmetric trailing unpack unpivot variadic verbose
    """,
    refused_functions="",
    allows_any_function_in_from=False,
    reads_table_after_in=False,
    check_tokens=None,
    says_unknown_column=r'(?:Referenced column|column named|column name) "([^"]+)"',
    says_unknown_table=r'Table with name "?(.+?)"? does not',
    has_ilike=True,
    from_epoch="to_timestamp({})",
    has_cast_operator=True,
    translate_call=_translate_call,
)
