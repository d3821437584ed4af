import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.checks.same_rows import rows_match
from nl2sql.evaluation.figures import Share, chance_of
from nl2sql.evaluation.scoring import Scored, score
from nl2sql.sources.engines.sqlite.source import SqliteSource
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.source import Limits


@pytest.fixture
def scored(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as db:
        db.executescript("CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 'x'), (2, 'y'), (2, 'y')")
    source = SqliteSource(tmp_path / "t.db", Limits())

    def against(sql, *golds):
        with source.connect() as connection:
            return score(source, golds, connection.run(sql) if sql else None)

    return against


@pytest.mark.parametrize(
    ("gold", "sql", "match"),
    [
        ("SELECT a, b FROM t", "SELECT b, a FROM t ORDER BY a DESC", True),
        ("SELECT a FROM t ORDER BY a", "SELECT a FROM t ORDER BY a DESC", False),
        ("SELECT rank() OVER (ORDER BY a) FROM t", "SELECT a FROM t ORDER BY a DESC", True),
        ("SELECT a FROM t", "SELECT DISTINCT a FROM t", False),
        ("SELECT 1.0 / 3", "SELECT 0.33333", True),
        ("SELECT 1.0 / 3", "SELECT 0.333", False),
        ("SELECT 2", "SELECT 2.0", True),
        ("SELECT 2", "SELECT '2'", False),
        ("SELECT NULL", "SELECT ''", False),
        ("VALUES (1, 2), (2, 1)", "VALUES (1, 1), (2, 2)", False),
        ('SELECT a FROM t WHERE b = "x"', "SELECT 1", True),
        ("SELECT a FROM t", None, False),
    ],
)
def test_what_matches(scored, gold, sql, match):
    assert scored(sql, gold).match is match


def test_extra_columns_match_only_loosely(scored):
    assert scored("SELECT a, b FROM t", "SELECT b FROM t") == Scored(False, True)


def test_a_gold_query_that_fails_is_not_a_wrong_answer(scored):
    failed = scored("SELECT 1", "SELECT nope FROM t")
    assert failed.match is None and "nope" in failed.gold_error
    assert scored("SELECT 1", "SELECT nope FROM t", "SELECT 1").match


@given(st.lists(st.tuples(*[st.integers(0, 2) | st.none()] * 4), min_size=1), st.randoms())
def test_the_order_of_rows_and_columns_never_matters_but_a_cell_does(rows, random):
    order = random.sample(range(4), 4)
    moved = [[row[index] for index in order] for row in random.sample(rows, len(rows))]

    def matches():
        gold, got = (QueryResult.of(list("abcd"), each, truncated=False) for each in (rows, moved))
        return rows_match(gold, got, ordered=False)

    assert matches()
    moved[0][0] = 9
    assert not matches()


def test_the_statistics_agree_with_their_tables():
    assert Share(count=81, of=263).interval == (0.2553, 0.3662)
    assert chance_of(1, 9) == pytest.approx(0.02148, abs=1e-5)
    assert chance_of(0, 0) == 1
