"""Describe SQLite to the rest of nl2sql."""

import re

from nl2sql.sources.dialects import DatabaseFile, Dialect

_DATE_PARTS = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M"}
_PERIOD_STARTS = {"year": "%Y-01-01", "month": "%Y-%m-01", "day": "%Y-%m-%d"}


def _translate_call(name: str, arguments: list[str]) -> str | None:
    """Write the functions of dates and text that SQLite lacks with STRFTIME and SUBSTR."""
    if name == "extract" and len(arguments) == 1:
        arguments = re.split(r"\s+from\s+", arguments[0], maxsplit=1, flags=re.I)
    elif name in (*_DATE_PARTS, "quarter"):
        name, arguments = "extract", [name, *arguments]
    if len(arguments) != 2:
        return None
    first, second = arguments
    unit = first.strip("'").lower()
    if name in ("extract", "date_part", "datepart") and unit in _DATE_PARTS:
        return f"CAST(STRFTIME('{_DATE_PARTS[unit]}', {second}) AS INTEGER)"
    if name in ("extract", "date_part", "datepart") and unit == "quarter":
        return f"((CAST(STRFTIME('%m', {second}) AS INTEGER) + 2) / 3)"
    if name == "date_trunc" and unit in _PERIOD_STARTS:
        return f"STRFTIME('{_PERIOD_STARTS[unit]}', {second})"
    if name in ("left", "right") and second.isdigit() and int(second):
        return f"SUBSTR({first}, {'1, ' if name == 'left' else '-'}{second})"
    return None


DIALECT = Dialect(
    name="sqlite",
    title="SQLite",
    source_class="nl2sql.sources.engines.sqlite.source:SqliteSource",
    opens=DatabaseFile(
        endings=(".sqlite", ".sqlite3", ".db", ".db3"), signature=rb"SQLite format 3\x00"
    ),
    name_quote='"',
    backslash_escapes=False,
    reserved_words="""
        add autoincrement commit deferrable escape isnull nothing raise
    """,
    refused_functions=r"pragma_\w+ | fts3_tokenizer",
    allows_any_function_in_from=True,
    reads_table_after_in=True,
    calls_tables=True,
    check_tokens=None,
    says_unknown_column=r"no such column: (?:.+\.)?(.+)",
    says_unknown_table=r"no such table: (?:.+\.)?(.+)",
    has_fetch_first=False,
    has_quantifiers=False,
    has_date_types=False,
    from_epoch="datetime({}, 'unixepoch')",
    json_text="json_extract({column}, {path})",
    any_column_may_hold_text=True,
    text_never_equals_number=True,
    like_always_ignores_case=True,
    ungrouped_columns="allowed",
    ungrouped_columns_follow_extreme=True,
    unparsed_functions=("extract", "left", "right"),
    translate_call=_translate_call,
)
