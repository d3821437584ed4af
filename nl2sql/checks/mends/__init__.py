"""List the mends, each of which rewrites a query where the database allows only one correction.

Each has its own file, which opens with an example. The tests run it on the harbour database of
`tests/checks/conftest.py`: on the engine that it names, or else on both SQLite and DuckDB.
"""

from collections.abc import Callable
from enum import Flag, auto

from nl2sql.checks.mends.aggregate_in_where import aggregate_in_where
from nl2sql.checks.mends.ambiguous_column import ambiguous_column
from nl2sql.checks.mends.anti_join import anti_join
from nl2sql.checks.mends.apostrophe import apostrophe
from nl2sql.checks.mends.date_part_text import date_part_text
from nl2sql.checks.mends.each_unnamed import each_unnamed
from nl2sql.checks.mends.equals_many import equals_many
from nl2sql.checks.mends.equals_null import equals_null
from nl2sql.checks.mends.foreign_function import foreign_function
from nl2sql.checks.mends.foreign_operator import foreign_operator
from nl2sql.checks.mends.foreign_quotes import foreign_quotes
from nl2sql.checks.mends.key_name import key_name
from nl2sql.checks.mends.literal_case import literal_case
from nl2sql.checks.mends.missing_group import missing_group
from nl2sql.checks.mends.missing_join import missing_join
from nl2sql.checks.mends.name_case import name_case
from nl2sql.checks.mends.named_key import named_key
from nl2sql.checks.mends.near_column import near_column
from nl2sql.checks.mends.near_table import near_table
from nl2sql.checks.mends.nested_aggregate import nested_aggregate
from nl2sql.checks.mends.pattern_case import pattern_case
from nl2sql.checks.mends.quantifier import quantifier
from nl2sql.checks.mends.quoted_string import quoted_string
from nl2sql.checks.mends.row_limit import row_limit
from nl2sql.checks.mends.skipped_table import skipped_table
from nl2sql.checks.mends.stray_text import stray_text
from nl2sql.checks.mends.summed_durations import summed_durations
from nl2sql.checks.mends.unquoted_name import unquoted_name
from nl2sql.checks.mends.wrong_alias import wrong_alias
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

# A mend returns a "mended" verdict whose `sql` is the new query, or None to leave it alone.
Mend = Callable[[Subject], Verdict | None]


class When(Flag):
    """These flags say which queries a mend is tried on.

    No mend is tried on a query that hits a limit, or that the guard refuses for any reason but
    seeming to be several statements.
    """

    SEEMS_SEVERAL = auto()  # something follows a semicolon
    FAILS = auto()
    RUNS = auto()


# The first that applies is made, the query is tried again, and the list starts over.
MENDS: list[tuple[Mend, When]] = [
    (stray_text, When.FAILS | When.SEEMS_SEVERAL),
    (foreign_quotes, When.FAILS),
    (apostrophe, When.FAILS),
    (row_limit, When.FAILS),
    (unquoted_name, When.FAILS),
    (name_case, When.FAILS),
    (foreign_function, When.FAILS),
    (foreign_operator, When.FAILS),
    (quantifier, When.FAILS),
    (summed_durations, When.FAILS),
    (near_table, When.FAILS),
    (quoted_string, When.FAILS),
    (wrong_alias, When.FAILS),
    (key_name, When.FAILS | When.RUNS),
    (near_column, When.FAILS),
    (skipped_table, When.FAILS),
    (missing_join, When.FAILS),
    (ambiguous_column, When.FAILS),
    (nested_aggregate, When.FAILS),
    (aggregate_in_where, When.FAILS),
    (missing_group, When.FAILS),
    (equals_many, When.FAILS | When.RUNS),
    (named_key, When.FAILS | When.RUNS),
    (equals_null, When.RUNS),
    (anti_join, When.RUNS),
    (date_part_text, When.RUNS),
    (literal_case, When.RUNS),
    (pattern_case, When.RUNS),
    (each_unnamed, When.RUNS),
]
