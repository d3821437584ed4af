"""Describe Trino to the rest of nl2sql."""

from nl2sql.sources.dialects import Dialect, Server

DIALECT = Dialect(
    name="trino",
    title="Trino",
    source_class="nl2sql.sources.engines.trino.source:TrinoSource",
    opens=Server(
        schemes=("trino",),
        extra="trino",
        driver_modules=("trino",),
        password_places="TRINO_PASSWORD",
        says_no_password="error 401: b'Unauthorized",
        says_wrong_password="error 401",
        needs_typed_literals=True,
    ),
    name_quote='"',
    backslash_escapes=False,
    reserved_words="""
        auto current_catalog current_path current_role current_schema deallocate escape execute
        extract grouping localtime localtimestamp match_recognize normalize prepare recursive skip
        trim unnest
    """,
    refused_functions="",
    allows_any_function_in_from=False,
    reads_table_after_in=False,
    check_tokens=None,
    says_unknown_column=r"Column '(?:[^']+\.)?([^']+)' cannot be resolved",
    says_unknown_table=r"Table '(?:[^']+\.)?([^']+)' does",
    json_text="json_extract_scalar({column}, {path})",
    rounds_decimal_quotients=True,
)
