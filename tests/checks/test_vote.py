from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from nl2sql.checks.same_rows import digest
from nl2sql.checks.verdict import Verdict
from nl2sql.checks.vote import BallotBox
from nl2sql.sources.rows.result import QueryResult


def digest_of(rows, sql="", truncated=False):
    return digest(QueryResult.of(["c"] * len(rows[0]), rows, truncated), sql)


@given(st.lists(st.tuples(st.integers(), st.none() | st.text()), min_size=1), st.randoms())
def test_the_order_of_rows_and_columns_does_not_matter(rows, dice):
    shuffled = [row[::-1] for row in dice.sample(rows, len(rows))]
    assert digest_of(rows) == digest_of(shuffled)
    assert digest_of(rows) != digest_of([*rows, rows[0]])


def test_numbers_agree_across_types_and_differ_from_text():
    assert digest_of([[200]]) == digest_of([[200.00001]]) == digest_of([[Decimal("200.00")]])
    assert len({digest_of([[value]]) for value in (2, 20, "2", None, "", "NULL", 0)}) == 7


def test_the_pairing_of_values_matters():
    assert digest_of([[1, "a"], [2, "b"]]) != digest_of([[1, "b"], [2, "a"]])


def test_cut_results_agree_only_by_their_sql():
    assert digest_of([[1]], "SELECT a", True) != digest_of([[1]], "SELECT b", True)
    assert digest_of([[1]], "SELECT a", True) == digest_of([[2]], "SELECT\n a", True)


def groups_of(*casts, question="Which?"):
    """Each cast is its rows, then perhaps its number of doubts and its SQL."""
    box = BallotBox(question)
    doubt = Verdict(layer="execution", outcome="doubt", rule="any", message="")
    for number, (rows, *more) in enumerate(casts, 1):
        doubts, sql = [*more, *[0, ""][len(more) :]]
        box.cast(number, sql, QueryResult.of(["c"] * len(rows[0]), rows), [doubt] * doubts)
    return box.groups


def test_doubted_candidates_do_not_win_by_agreeing():
    assert groups_of(([[None]], 1), ([[None]], 1), ([[1, 2]],)) == [[3], [1, 2]]


def test_fewer_columns_win_a_tie_and_nothing_else():
    wide, narrow = [[1, 2, 3]], [[4]]
    assert groups_of((wide,), (narrow,)) == [[2], [1]]
    assert groups_of((wide,), (narrow,), (wide,)) == [[1, 3], [2]]
    assert groups_of((wide, 1), (narrow, 2)) == [[1], [2]]
    assert groups_of((wide,), ([[4, 5, 6]],)) == [[1], [2]]


@given(st.lists(st.tuples(st.integers(), st.text(), st.booleans()), min_size=1), st.randoms())
def test_candidates_that_differ_only_by_extra_columns_agree(rows, dice):
    narrow = [(text, number) for number, text, _ in dice.sample(rows, len(rows))]
    assert groups_of((rows,), (narrow,)) == [[2, 1]]
    assert groups_of((rows,), ([*narrow, narrow[0]],)) == [[2], [1]]


def test_extra_columns_do_not_hide_another_pairing_or_another_figure():
    assert groups_of(([["a", 1], ["b", 2]],), ([["a", 2, 0], ["b", 1, 0]],)) == [[1], [2]]
    assert groups_of(([["a"]],), ([["a", 1]],), ([["a", 2]],)) == [[1, 2], [3]]


def test_a_tie_goes_to_the_query_that_adds_up_the_total_asked_for():
    largest = "SELECT city FROM sales ORDER BY sales DESC LIMIT 1"
    summed = "SELECT city, SUM(sales) FROM sales GROUP BY city ORDER BY 2 DESC LIMIT 1"
    asked = {"question": "Which city had the highest total sales?"}
    assert groups_of(([["Oslo"]], 0, largest), ([["Oslo", 9]], 0, summed), **asked) == [[2, 1]]
    assert groups_of(([["Rome"]], 0, largest), ([["Oslo", 9]], 0, summed), **asked) == [[2], [1]]


def test_cut_results_never_agree_by_their_first_rows():
    box = BallotBox("Which?")
    for number, sql in enumerate(["SELECT a", "SELECT b", "SELECT  a"], 1):
        box.cast(number, sql, QueryResult.of(["c"], [[1]], True), [])
    assert box.groups == [[1, 3], [2]]
