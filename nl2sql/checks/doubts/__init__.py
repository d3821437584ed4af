"""List the doubts, each of which gives one reason why a query that runs may still be wrong.

Each has its own file, which opens with an example. The tests run it on the harbour database of
`tests/checks/conftest.py`: on the engine that it names, or else on both SQLite and DuckDB.
"""

from collections.abc import Callable

from nl2sql.checks.doubts.bare_column import bare_column
from nl2sql.checks.doubts.cartesian_product import cartesian_product
from nl2sql.checks.doubts.compared_as_text import compared_as_text
from nl2sql.checks.doubts.count_of_one import count_of_one
from nl2sql.checks.doubts.count_of_test import count_of_test
from nl2sql.checks.doubts.data_ends import DATA_ENDS, data_ends
from nl2sql.checks.doubts.either_for_both import either_for_both
from nl2sql.checks.doubts.empty_result import empty_result
from nl2sql.checks.doubts.first_of_many import first_of_many
from nl2sql.checks.doubts.groups_of_one import groups_of_one
from nl2sql.checks.doubts.idle_join import idle_join
from nl2sql.checks.doubts.idle_order import idle_order
from nl2sql.checks.doubts.ignored_number import ignored_number
from nl2sql.checks.doubts.ignored_period import ignored_period
from nl2sql.checks.doubts.ignored_value import ignored_value
from nl2sql.checks.doubts.inflated_count import inflated_count
from nl2sql.checks.doubts.inflated_sum import inflated_sum
from nl2sql.checks.doubts.integer_division import integer_division
from nl2sql.checks.doubts.join_off_key import join_off_key
from nl2sql.checks.doubts.join_repeats import join_repeats
from nl2sql.checks.doubts.key_arithmetic import key_arithmetic
from nl2sql.checks.doubts.missing_operation import missing_operation
from nl2sql.checks.doubts.no_groups import no_groups
from nl2sql.checks.doubts.no_limit import no_limit
from nl2sql.checks.doubts.no_table import no_table
from nl2sql.checks.doubts.not_in_nulls import not_in_nulls
from nl2sql.checks.doubts.null_first import null_first
from nl2sql.checks.doubts.number_for_date import number_for_date
from nl2sql.checks.doubts.or_escapes import or_escapes
from nl2sql.checks.doubts.outer_column import outer_column
from nl2sql.checks.doubts.repeated_rows import repeated_rows
from nl2sql.checks.doubts.reversed_comparison import reversed_comparison
from nl2sql.checks.doubts.row_negation import row_negation
from nl2sql.checks.doubts.same_columns import same_columns
from nl2sql.checks.doubts.shares_off import shares_off
from nl2sql.checks.doubts.tie_at_limit import TIE_AT_LIMIT, tie_at_limit
from nl2sql.checks.doubts.two_columns import TWO_COLUMNS, two_columns
from nl2sql.checks.doubts.two_paths import TWO_PATHS, two_paths
from nl2sql.checks.doubts.unasked_filter import unasked_filter
from nl2sql.checks.doubts.unasked_limit import unasked_limit
from nl2sql.checks.doubts.unused_column import unused_column
from nl2sql.checks.doubts.value_not_stored import value_not_stored
from nl2sql.checks.doubts.where_for_having import where_for_having
from nl2sql.checks.doubts.wrong_end import wrong_end
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

# A rule returns a "doubt" verdict, or None if it sees nothing wrong.
DoubtRule = Callable[[Subject, QueryResult], Verdict | None]

# The surest come first, since only the first few doubts are kept.
DOUBTS: list[DoubtRule] = [
    no_table,
    data_ends,
    value_not_stored,
    number_for_date,
    not_in_nulls,
    outer_column,
    join_off_key,
    cartesian_product,
    empty_result,
    null_first,
    key_arithmetic,
    same_columns,
    shares_off,
    count_of_test,
    or_escapes,
    ignored_value,
    ignored_number,
    ignored_period,
    unasked_filter,
    inflated_sum,
    inflated_count,
    integer_division,
    compared_as_text,
    bare_column,
    idle_order,
    row_negation,
    first_of_many,
    groups_of_one,
    no_groups,
    count_of_one,
    where_for_having,
    either_for_both,
    reversed_comparison,
    wrong_end,
    no_limit,
    unasked_limit,
    missing_operation,
    idle_join,
    unused_column,
    repeated_rows,
    join_repeats,
    tie_at_limit,
    two_paths,
    two_columns,
]
# A compiled query's joins, grain and grouping are right by construction, and these would take its
# subqueries and written-out definitions for slips.
SETTLED_BY_COMPILER: set[DoubtRule] = {
    not_in_nulls,
    outer_column,
    join_off_key,
    cartesian_product,
    inflated_sum,
    integer_division,
    bare_column,
    where_for_having,
    reversed_comparison,
    idle_join,
    inflated_count,
    join_repeats,
}
# These read the question's wording, so they stay silent unless it is in English.
READS_ENGLISH: set[DoubtRule] = {
    ignored_value,
    ignored_number,
    unasked_filter,
    inflated_count,
    row_negation,
    no_groups,
    where_for_having,
    either_for_both,
    reversed_comparison,
    wrong_end,
    no_limit,
    unasked_limit,
    missing_operation,
    idle_join,
    unused_column,
    repeated_rows,
    two_paths,
    two_columns,
}
# Only the user can settle these, so the model is not asked for another query on their account.
FOR_THE_USER = {DATA_ENDS, TIE_AT_LIMIT, TWO_PATHS, TWO_COLUMNS}
