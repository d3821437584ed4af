"""Describe each database engine in one record, and list the engines.

A new engine is a folder in `engines/` and an entry in `ENGINES`. The folder's `dialect.py` holds
its record, as `DIALECT`. All other code asks the record about a trait, and never for its name.

The app reads the records before its first frame, so none may import a driver or sqlglot at its top.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from nl2sql.errors import SourceError

if TYPE_CHECKING:
    import sqlglot
    from sqlglot.tokenizer_core import Token

# Messages name the engines in this order.
ENGINES = [
    "nl2sql.sources.engines.duckdb",
    "nl2sql.sources.engines.sqlite",
    "nl2sql.sources.engines.postgres",
    "nl2sql.sources.engines.mysql",
    "nl2sql.sources.engines.trino",
]


# The records need no eq or repr, and every method that a dataclass generates slows start-up.
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DatabaseFile:
    """An engine's database files are told from others by their endings and first bytes."""

    endings: tuple[str, ...]
    signature: bytes  # a pattern that the first bytes of such a file match


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Server:
    """A server's record says how a user names it, and what it takes to connect to it."""

    schemes: tuple[str, ...]  # of its URLs; messages show the first
    extra: str  # in pyproject.toml, which installs the driver
    driver_modules: tuple[str, ...]  # If one is missing, the user is told to install the extra.
    password_places: str  # where the driver looks for a password, in words

    # Patterns of the driver's errors on connecting. An error that matches none is shown as it is.
    says_no_password: str | None = None
    says_wrong_password: str | None = None
    says_no_database: str | None = None
    says_no_access: str | None = None

    # For a join with files, a filter is sent to the server to pick the rows to copy.
    compares_zoned_timestamps: bool = False  # as DuckDB does; if not, they are not filtered
    casts_enums_to_text: bool = False  # since comparing one with an unknown label is an error
    needs_typed_literals: bool = False  # DATE '2024-01-05', and not the string alone


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dialect:
    """A dialect's record holds all that the rest of nl2sql needs to know about one engine.

    A trait has no default where a wrong value could let unsafe SQL through. The others default to
    what most engines do, and a wrong one costs no more than a mend or a doubt.
    """

    name: str  # sqlglot's name for the dialect, which traces and catalogs store
    title: str  # as messages and prompts name the engine
    source_class: str  # "module:Class", a FileSource or a ServerSource, imported on first use
    opens: DatabaseFile | Server

    # How names and strings are written.
    name_quote: str
    backslash_escapes: bool  # in a string, so that a backslash must itself be doubled
    reserved_words: str = ""  # separated by spaces; those common to all engines are left out

    # What the guard must know.
    refused_functions: str  # a verbose pattern of those with side effects, in lower case
    # True only where a function can do no more in FROM than elsewhere, so cannot read a file there.
    allows_any_function_in_from: bool
    reads_table_after_in: bool  # `x IN t` reads the table t
    calls_tables: bool = False  # `FROM t('word')` reads the table t
    # It raises a refusal for what the engine would act on, and sqlglot's parser would miss.
    check_tokens: Callable[[str, list["Token"]], None] | None

    # Patterns of the engine's errors. In each, the last group that matches is the name.
    says_unknown_column: str
    says_unknown_table: str

    # What the mends, the doubts and the catalog ask about.
    has_ilike: bool = False
    has_cast_operator: bool = False  # x::date
    has_fetch_first: bool = True  # FETCH FIRST 3 ROWS ONLY
    has_quantifiers: bool = True  # > ALL (...) and = ANY (...)
    has_date_types: bool = True  # timestamps and INTERVAL
    counts_days_by_minus: bool = False  # It has no function for the days between two dates.
    fraction_type: str = "DOUBLE"  # what a whole number is cast to, to be divided and rounded
    from_epoch: str = "from_unixtime({})"  # makes a date and time of the seconds since 1970
    json_text: str = "{column} ->> {key}"  # reads one key of JSON, by its `key` or its `path`
    rounds_only_decimals: bool = False  # It cannot round a float to some places.
    rounds_decimal_quotients: bool = False  # to the places of what is divided, so 1.0 / 3 is 0.3
    unites_nulls_as_text: bool = False  # so no number can follow NULL UNION ALL NULL
    any_column_may_hold_text: bool = False
    text_never_equals_number: bool = False  # '5' = 5 is false, with neither a cast nor an error
    like_always_ignores_case: bool = False
    column_names_mind_case: bool = False
    # What becomes of a selected column that is neither grouped nor aggregated.
    ungrouped_columns: Literal["refused", "allowed", "up to a setting"] = "refused"
    ungrouped_columns_follow_extreme: bool = False  # They come from the row of a lone MIN or MAX.
    finds_keys_in_expressions: bool = True  # `YEAR(day) + 1` may follow GROUP BY YEAR(day).
    unordered_types: str | None = None  # a pattern of the types that cannot be grouped or sorted
    unparsed_functions: tuple[str, ...] = ()  # other engines' functions that are syntax errors here
    # Given the name and the arguments of another engine's function, this writes the call for this
    # engine. Where it returns None, sqlglot translates the call.
    translate_call: Callable[[str, list[str]], str | None] = lambda name, arguments: None

    @property
    def server(self) -> Server | None:
        """Return the facts of its server, or None for an engine that opens files."""
        return self.opens if isinstance(self.opens, Server) else None

    def load_source_class(self) -> type:
        """Import the engine's source, and with it the driver."""
        module, _, name = self.source_class.partition(":")
        found: type = getattr(import_module(module), name)
        return found

    @property
    def grammar(self) -> "sqlglot.Dialect":
        """Return sqlglot's own account of the dialect, from which the traits below come."""
        return _grammar(self.name)

    @property
    def divides_as_integers(self) -> bool:
        """Tell whether one whole number divided by another loses its fraction."""
        return self.grammar.TYPED_DIVISION

    @property
    def names_mind_case(self) -> bool:
        """Tell whether a table's name can be wrong by its letter case alone."""
        return not self.grammar.NORMALIZATION_STRATEGY.name.startswith("CASE_INSENSITIVE")

    def changes_bare_name(self, name: str) -> bool:
        """Tell whether the engine would read `name` in another letter case, unless it is quoted."""
        strategy = self.grammar.NORMALIZATION_STRATEGY.name
        return name != {"LOWERCASE": name.lower(), "UPPERCASE": name.upper()}.get(strategy, name)

    def starts_a_name(self, mark: str) -> bool:
        """Tell whether `mark` opens a quoted name."""
        return any(quotes[0] == mark for quotes in self.grammar.tokenizer_class.IDENTIFIERS)

    def starts_a_string(self, mark: str) -> bool:
        """Tell whether `mark` opens a string."""
        return mark in self.grammar.tokenizer_class.QUOTES


def dialects() -> Iterator[Dialect]:
    """Yield the record of every engine."""
    return map(_record, ENGINES)


def find_dialect(name: str) -> Dialect | None:
    """Return the record of a dialect, or None for a name that only a stored trace could hold."""
    return next((dialect for dialect in dialects() if dialect.name == name), None)


def dialect_named(name: str) -> Dialect:
    """Return the record of a dialect, or raise an error that lists the known ones."""
    if dialect := find_dialect(name):
        return dialect
    known = _alternatives([dialect.name for dialect in dialects()])
    raise SourceError(f"No engine has the dialect '{name}'. Use {known}.")


def dialects_by_scheme() -> dict[str, Dialect]:
    """Return the engine that each scheme of a URL stands for."""
    return {scheme: d for d in dialects() if d.server for scheme in d.server.schemes}


def listed_schemes() -> str:
    """Return the usual scheme of each server, as in "a://, b:// or c://"."""
    return _alternatives([f"{d.server.schemes[0]}://" for d in dialects() if d.server])


def listed_file_engines() -> str:
    """Return the titles of the engines that open files, as in "A or B"."""
    return _alternatives([dialect.title for dialect in dialects() if not dialect.server])


def _alternatives(items: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


@cache
def _record(package: str) -> Dialect:
    record: Dialect = import_module(f"{package}.dialect").DIALECT
    return record


@cache
def _grammar(name: str) -> "sqlglot.Dialect":
    import sqlglot

    return sqlglot.Dialect.get_or_raise(name)
