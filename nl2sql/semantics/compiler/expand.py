"""Take a flat query through the compiler's passes, and write the result for its engine."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.printable import one_line
from nl2sql.semantics.compiler import absence, periods, shares, shorthands, totals, wording
from nl2sql.semantics.compiler.asked import Asked
from nl2sql.semantics.compiler.binding import bind
from nl2sql.semantics.compiler.division import divide_exactly
from nl2sql.semantics.compiler.grain import join_at_grain
from nl2sql.semantics.compiler.group_keys import aggregate_repeated_keys
from nl2sql.semantics.compiler.headings import name_columns
from nl2sql.semantics.compiler.lowering import lower
from nl2sql.semantics.compiler.parsing import parsed, written
from nl2sql.semantics.compiler.query import Compilation, FlatSelect, flat_selects
from nl2sql.semantics.compiler.tidying import tidy
from nl2sql.semantics.things import NotExpressibleError
from nl2sql.semantics.view import FlatView

_Pass = Callable[[FlatSelect], None]

_MOST_SELECTS = 60

# These rewrite a flat query as another flat query that says the same thing outright.
_READINGS: list[_Pass] = [
    absence.members_have_facts,
    periods.dates_as_periods,
    wording.filter_where_stored,
    wording.namesake_as_asked,
    shorthands.drop_second_division,
    totals.total_measures,
    periods.dates_as_asked,
    periods.period_as_asked,
    shares.share_of_things,
    shares.single_share,
    totals.filter_totals,
    wording.bound_as_asked,
    wording.count_listed,
    wording.group_as_asked,
    wording.change_forwards,
    wording.divide_as_asked,
    totals.label_keys,
    totals.average_per_thing,
    totals.extreme_as_ranking,
    absence.missing_as_not_exists,
    wording.limit_within_groups,
    totals.total_of_groups,
    totals.complete_groups,
    wording.rank_only_known,
    shorthands.groups_first,
    name_columns,
    shorthands.write_out_shorthands,
]


@dataclass(frozen=True)
class Expansion:
    """An expansion is a flat query as SQL on the real tables, with what was decided on the way."""

    sql: str
    notes: list[str]
    assumptions: list[str]  # those of the notes that an answer must state


def expand(sql: str, view: FlatView, question: str = "") -> Expansion:
    """Compile a flat query, or raise `NotExpressibleError`.

    The question only settles what the query leaves open, such as which rows `COUNT(*)` counts.
    """
    compilation = Compilation(view, Asked(question, view))
    try:
        tree = parsed(sql, view)
        _compile(tree, compilation)
        compiled = written(tree, view.dialect)
    except (SqlglotError, RecursionError) as error:
        cause = one_line(str(error).partition("\n")[0], 120)
        raise NotExpressibleError(f"It cannot be read as SQL: {cause}") from None
    return Expansion(compiled, compilation.notes, compilation.assumptions)


def _compile(tree: exp.Expr, compilation: Compilation) -> None:
    bind(tree, compilation)
    for reading in _READINGS:
        for select in _flat_selects(tree):
            reading(FlatSelect(select, compilation))
    for select in flat_selects(tree):
        _sort_nulls_last(select)
        shorthands.top_of_each(select)
    for select in flat_selects(tree):
        lower(FlatSelect(select, compilation))
    divide_exactly(tree, compilation.view)
    # A subquery is copied with the condition that holds it, so the list is made anew each time.
    while selects := _flat_selects(tree):
        join_at_grain(FlatSelect(selects[0], compilation))
    tidy(tree, compilation.view.dialect)
    aggregate_repeated_keys(tree, compilation.view.dialect)


def _flat_selects(tree: exp.Expr) -> list[exp.Select]:
    if sum(1 for _ in tree.find_all(exp.Select)) > _MOST_SELECTS:
        raise NotExpressibleError("It has too many subqueries to write out.")
    return flat_selects(tree)


def _sort_nulls_last(select: exp.Select) -> None:
    """Keep NULL from being taken for the lowest or the highest value."""
    if select.args.get("limit") and (order := select.args.get("order")):
        for key in order.expressions:
            if not isinstance(key.this, exp.Count):
                key.set("nulls_first", False)
