"""Describe Pond, a made-up engine whose database is a file of SQL statements."""

from nl2sql.sources.dialects import DatabaseFile, Dialect

DIALECT = Dialect(
    name="pond",
    title="Pond",
    source_class="tests.sources.made_up_engines.pond.source:PondSource",
    opens=DatabaseFile(endings=(".pond",), signature=b"-- pond"),
    name_quote='"',
    backslash_escapes=False,
    reserved_words="paddle",
    refused_functions="splash",
    allows_any_function_in_from=False,
    reads_table_after_in=True,
    check_tokens=None,
    says_unknown_column=r"Nobody has seen (\w+)",
    says_unknown_table=r"Nobody knows (\w+)",
    has_quantifiers=False,
)
