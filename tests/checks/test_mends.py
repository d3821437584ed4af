from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cases import cases_by_engine

CASES = Path(__file__).with_name("mends.toml")
JOINED = "ships s JOIN voyages v ON v.ship_id = s.ship_id"


def mends(checked):
    return [verdict.rule for verdict in checked.verdicts if verdict.outcome == "mended"]


@pytest.mark.parametrize(("case", "dialect"), cases_by_engine(CASES, "mended"))
def test_a_query_with_one_correction_is_mended_and_then_left_alone(checker, case, dialect):
    check = partial(checker(dialect), question=case.get("question", ""))
    checked = check(case["sql"])
    assert (checked.sql, mends(checked)) == (case["to"], [case["rule"]])
    assert checked.result.rows
    assert mends(check(case["to"])) == []
    assert check(case["sql"], mends=False).sql == case["sql"]


@pytest.mark.parametrize(("case", "dialect"), cases_by_engine(CASES, "left"))
def test_any_other_query_is_left_as_it_is(checker, case, dialect):
    assert checker(dialect)(case["sql"], case.get("question", "")).sql == case["sql"]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_slips_together_give_the_rows_of_the_query_without_them(checker, dialect):
    check = checker(dialect)
    meant = check(f"SELECT tonnage, cargo FROM {JOINED} WHERE flag = 'Malta' ORDER BY days")

    @given(
        st.sampled_from(["tonnage", "tonage", "v.tonnage", "s.Tonnages"]),
        st.sampled_from([JOINED, JOINED.replace("voyages", "voyage")]),
        st.sampled_from(["'Malta'", "'MALTA'", '"Malta"', "‘malta’"]),
        st.sampled_from([" ", "\n  ", " /* é; */ "]),
    )
    def mended(column, tables, value, gap):
        parts = [f"SELECT {column}, cargo", f"FROM {tables}", f"WHERE flag = {value}"]
        checked = check(gap.join([*parts, "ORDER BY days"]))
        assert checked.result.rows == meant.result.rows
        assert f"{gap}WHERE" in checked.sql

    mended()


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_no_jumble_of_sql_breaks_a_rule(checker, dialect):
    check = checker(dialect)
    words = f"SELECT count(*), flag FROM {JOINED} WHERE tonage > 1 AND cargo = 'Coal' GROUP BY flag"

    @given(st.lists(st.integers(0, len(words.split()) - 1), max_size=4))
    def survives(dropped):
        sql = " ".join(word for at, word in enumerate(words.split()) if at not in dropped)
        checked = check(sql, "How many ships never took both coal and grain, for each flag?")
        assert (checked.result is None) == checked.verdicts[-1].is_failure

    survives()


def test_a_part_of_a_date_that_is_no_column_is_answered_with_the_dates(checker):
    [verdict] = checker("duckdb")("SELECT flag FROM ships WHERE year = 2010").verdicts
    assert verdict.message.endswith("Nearest real names: ships.built.")
