from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from nl2sql.checks.vote import Ballot, digest, tally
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


def test_doubted_candidates_do_not_win_by_agreeing():
    groups = tally([Ballot(1, "empty", 1, 1), Ballot(2, "empty", 1, 1), Ballot(3, "rows", 0, 2)])
    assert [[ballot.candidate for ballot in group] for group in groups] == [[3], [1, 2]]


def test_fewer_columns_win_a_tie_and_nothing_else():
    wide, narrow = Ballot(1, "wide", 0, 3), Ballot(2, "narrow", 0, 1)
    assert tally([wide, narrow])[0] == [narrow]
    assert tally([wide, narrow, Ballot(3, "wide", 0, 3)])[0][0] == wide
    assert tally([Ballot(1, "wide", 1, 3), Ballot(2, "narrow", 2, 1)])[0][0].digest == "wide"
    assert tally([Ballot(2, "later", 0, 3), wide])[0] == [wide]
