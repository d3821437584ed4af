"""Translate a call of another dialect's function into this engine's SQL.

Engine:   sqlite
Before:   SELECT YEAR(built) FROM ships
After:    SELECT CAST(STRFTIME('%Y', built) AS INTEGER) FROM ships
"""

import re

import sqlglot
from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

# A call that is parsed in the wrong dialect silently loses or swaps arguments. So this gives each
# function's own dialect by its name, or by "name/number of arguments" where dialects differ.
_HOME_DIALECTS = {
    call: dialect
    for dialect, calls in {
        "mysql": "concat curdate date_add/2 date_format date_sub/2 datediff/2 day dayofmonth "
        "greatest if isnull/1 lcase least left locate month quarter rand right "
        "str_to_date timestampdiff ucase year",
        "postgres": "char_length date_part date_trunc extract now string_agg strpos to_char/2 "
        "to_date/2",
        "tsql": "charindex dateadd datediff/3 datepart getdate isnull/2",
        "oracle": "nvl",
        "duckdb": "len",
        "sqlite": "date group_concat ifnull iif instr/2 julianday/1 strftime/2",
    }.items()
    for call in calls.split()
}
_UNITS = frozenset({"year", "quarter", "month", "week", "day", "hour", "minute", "second"})
_SHIFT = re.compile(r"'([+-]?)(\d+) (year|month|day)s?'", re.I)


def foreign_function(subject: Subject) -> Verdict | None:
    text, dialect = subject.text, subject.catalog.dialect
    edits, names = [], []
    for index, token in enumerate(text.tokens[:-1]):
        name = token.text.lower()
        if text.tokens[index + 1].token_type != TokenType.L_PAREN or not name.isidentifier():
            continue
        ranges, closing = text.arguments(index + 1)
        home = _HOME_DIALECTS.get(f"{name}/{len(ranges)}") or _HOME_DIALECTS.get(name)
        arguments = [text.sql[slice(*text.between(*each))] for each in ranges]
        if home in (None, dialect) or not _is_at_fault(subject, name, arguments):
            continue
        written = subject.dialect.translate_call(name, arguments) or _shifted_date(name, arguments)
        if written := written or _translated(name, arguments, home, dialect):
            edits.append((text.between(index, closing), written))
            names.append(f"{name.upper()}()")
    message = f"Wrote {', '.join(dict.fromkeys(names))} in this database's dialect."
    return subject.mended("foreign-function", message, edits)


def _is_at_fault(subject: Subject, name: str, arguments: list[str]) -> bool:
    """Tell whether this call is why the query failed, as when the error names it or its unit."""
    has_interval = any(argument.upper().startswith("INTERVAL") for argument in arguments)
    dialect = subject.dialect
    if name in dialect.unparsed_functions or (has_interval and not dialect.has_date_types):
        return True  # These are errors of syntax, which name nothing.
    stumbles = [word.strip("'") for word in arguments if word.lower() in {*_UNITS, "'now'"}]
    return any(map(subject.error_mentions, [name, *stumbles]))


def _shifted_date(name: str, arguments: list[str]) -> str | None:
    """Write SQLite's `date(x, '-1 month')` in standard SQL."""
    shifts = [found for shift in arguments[1:] if (found := _SHIFT.fullmatch(shift))]
    if name != "date" or len(shifts) != len(arguments) - 1:
        return None
    day = "CURRENT_DATE" if arguments[0] == "'now'" else f"CAST({arguments[0]} AS DATE)"
    moves = "".join(f" {each[1] or '+'} INTERVAL '{each[2]}' {each[3].upper()}" for each in shifts)
    return f"CAST({day}{moves} AS DATE)" if moves else day


def _translated(name: str, arguments: list[str], home: str | None, dialect: str) -> str | None:
    """Translate a call with sqlglot, keeping its arguments, which are already in `dialect`."""
    if name in ("date", "extract", "julianday"):
        return None
    placeholders = [_placeholder(index, arguments) for index in range(len(arguments))]
    try:
        call = sqlglot.parse_one(f"{name}({', '.join(placeholders)})", read=home)
        written = call.sql(dialect, unsupported_level=ErrorLevel.RAISE)
    except SqlglotError:
        return None
    if isinstance(call, exp.Anonymous) or written.lower().startswith(f"{name}(argument"):
        return None
    if not re.fullmatch(r"\w+(\(.*\))?", written) or isinstance(call, exp.Concat):
        written = f"({written})"
    return re.sub(r"argument_(\d+)_", lambda found: _operand(arguments[int(found[1])]), written)


def _placeholder(index: int, arguments: list[str]) -> str:
    """Return a name to stand for an argument, unless the translation needs to see the argument."""
    argument = arguments[index]
    if argument == "'now'":
        return "CURRENT_TIMESTAMP"
    is_unit = not index and len(arguments) > 1 and argument.lower() in _UNITS
    is_syntax = re.fullmatch(r"'[^']*'|-?\d+|(?i:interval|distinct) .*", argument)
    return argument if is_unit or is_syntax else f"argument_{index}_"


def _operand(argument: str) -> str:
    """Put brackets around an argument unless it is a single name, number or call."""
    is_atom = re.fullmatch(r"""[\w.]+(\([^()]*\))?|([\w.]|"[^"]*")+""", argument)
    return argument if is_atom else f"({argument})"
