from pathlib import Path

import pytest

from tests.support.cases import cases_by_engine

CASES = Path(__file__).with_name("doubts.toml")


def doubts(checked):
    assert checked.result is not None
    return {v.rule: v.message for v in checked.verdicts if v.outcome == "doubt"}


@pytest.mark.parametrize(("case", "dialect"), cases_by_engine(CASES, "doubted"))
def test_a_doubt_says_what_looks_wrong_and_spares_the_right_query(checker, case, dialect):
    check = checker(dialect)
    assert case["says"] in doubts(check(case["sql"], case["question"]))[case["rule"]]
    assert doubts(check(case["sql"], case["question"], as_written=True)) == {}
    if "right" in case:
        assert doubts(check(case["right"], case["question"])) == {}


@pytest.mark.parametrize(("case", "dialect"), cases_by_engine(CASES, "spared"))
def test_a_right_query_is_not_doubted(checker, case, dialect):
    assert doubts(checker(dialect)(case["sql"], case["question"])) == {}


def test_the_database_is_asked_in_any_language(checker):
    checked = checker("sqlite")("SELECT sum(ship_id) FROM voyages", "Ile było rejsów?")
    assert [*doubts(checked)] == ["key-arithmetic"]


def test_division_is_not_doubted_where_the_engine_keeps_the_fraction(checker):
    assert doubts(checker("duckdb")("SELECT sum(days) / count(*) FROM voyages")) == {}


def test_the_filter_that_emptied_a_result_is_marked(checker):
    checked = checker("duckdb")("SELECT flag FROM ships WHERE tonnage > 1 AND home_id > 7")
    assert checked.sql[slice(*checked.verdicts[-1].span)] == "home_id > 7"


def test_a_bound_on_the_rows_of_an_average_is_not_doubted(checker):
    sql = "SELECT flag, avg(tonnage) FROM ships WHERE tonnage > 200 GROUP BY flag"
    question = "For each flag, the average tonnage of ships over 200 tons?"
    assert doubts(checker("duckdb")(sql, question)) == {}
