from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.parameters.changing import Written, value_from, with_values
from nl2sql.parameters.finding import parameters_in
from nl2sql.parameters.literals import CannotChange
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.schema import Column, Table

COLUMNS = {"d": "DATE", "born": "DATE", "brand_name": "TEXT", "amount": "INT", "id": "INT"}
TABLE = Table(name="t", columns=tuple(Column(name=n, type=t) for n, t in COLUMNS.items()))
CATALOG = Catalog("duckdb", [TABLE], {})
PINNED = date(2026, 12, 30)


def query(condition):
    return condition if condition.startswith("SELECT") else f"SELECT id FROM t WHERE {condition}"


def found(question, sql, catalog=CATALOG):
    return {p.name: p.value for p in parameters_in(question, query(sql), catalog, PINNED)}


def changed(question, sql, today=PINNED, catalog=CATALOG, **values):
    written = Written(question, query(sql), found(question, sql, catalog), PINNED)
    assert values.keys() <= written.parameters.keys()
    return with_values(written, values, catalog, today)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("year(d) = 2017", "year(d) = 2016"),
        ("strftime(d, '%Y') = '2017'", "strftime(d, '%Y') = '2016'"),
        ("d::TEXT LIKE '2017-%'", "d::TEXT LIKE '2016-%'"),
        (
            "d >= DATE '2017-01-01' AND d < '2018-01-01 00:00:00'",
            "d >= DATE '2016-01-01' AND d < '2017-01-01 00:00:00'",
        ),
        ("d BETWEEN '2017-02-01' AND '2017-02-28'", "d BETWEEN '2016-02-01' AND '2016-02-29'"),
        ("year(d) IN (2016, 2017)", "year(d) IN (2015, 2016)"),
        ("year(d) BETWEEN 2012 AND 2017", "year(d) BETWEEN 2011 AND 2016"),
        ("d >= make_date(2017, 1, 1)", "d >= make_date(2016, 1, 1)"),
        ("year(d) = 2017 AND born < '1990-01-01'", "year(d) = 2016 AND born < '1990-01-01'"),
        ("year(d) = 2017 AND amount > 2017", "year(d) = 2016 AND amount > 2017"),
        ("year(d) = 2017 AND month(d) = 3 -- 2017", "year(d) = 2016 AND month(d) = 3 -- 2017"),
        (
            "SELECT n AS n_2017, '2017 total' AS label FROM (SELECT year(d) AS y, 1 AS n FROM t) "
            "WHERE y = 2017 ORDER BY n_2017",
            "SELECT n AS n_2016, '2016 total' AS label FROM (SELECT year(d) AS y, 1 AS n FROM t) "
            "WHERE y = 2016 ORDER BY n_2016",
        ),
    ],
)
def test_a_year_moves_in_every_form_and_nothing_else_does(before, after):
    now = changed("Sales in 2017?", before, year=2016)
    assert (now.question, now.sql) == ("Sales in 2016?", query(after))


@pytest.mark.parametrize(
    ("question", "before", "values", "asked", "after"),
    [
        (
            "From Q2 to Q3 2017",
            "d >= '2017-04-01' AND d < '2017-10-01'",
            {"quarter": "2018-Q1"},
            "From Q4 2017 to Q1 2018",
            "d >= '2017-10-01' AND d < '2018-04-01'",
        ),
        (
            "From Q2 to Q3 2017",
            "d >= '2017-04-01' AND d < '2017-10-01'",
            {"year": 2016},
            "From Q2 to Q3 2016",
            "d >= '2016-04-01' AND d < '2016-10-01'",
        ),
        (
            "In March 2017",
            "year(d) = 2017 AND strftime(d, '%m') = '03'",
            {"month": "2018-11", "year": 2000},
            "In November 2018",
            "year(d) = 2018 AND strftime(d, '%m') = '11'",
        ),
        (
            "In 2017-03",
            "d BETWEEN '2017-03-01' AND '2017-03-31'",
            {"month": "last month"},
            "In 2026-11",
            "d BETWEEN '2026-11-01' AND '2026-11-30'",
        ),
        (
            "Last month",
            "strftime(d, '%Y-%m') = '2026-11'",
            {"month": "2018-02"},
            "February 2018",
            "strftime(d, '%Y-%m') = '2018-02'",
        ),
        (
            "Since 2017-03-05",
            "d >= '2017-03-05'",
            {"day": "2018-01-31"},
            "Since 2018-01-31",
            "d >= '2018-01-31'",
        ),
        (
            "Top five of trek in 2017",
            "lower(brand_name) = 'trek' AND year(d) = 2017 ORDER BY 1 LIMIT 5",
            {"top": 10, "brand": "O'Neil"},
            "Top 10 of O'Neil in 2017",
            "lower(brand_name) = 'o''neil' AND year(d) = 2017 ORDER BY 1 LIMIT 10",
        ),
        (
            "Trek 820 - 2017 in 2018",
            "brand_name = 'Trek 820 - 2017' AND year(d) = 2018",
            {"year": 2019},
            "Trek 820 - 2017 in 2019",
            "brand_name = 'Trek 820 - 2017' AND year(d) = 2019",
        ),
        ("Over 1,500", "amount >1500", {"amount": -2.5}, "Over -2.5", "amount >(-2.5)"),
        (
            "Sales of Trek",
            "SELECT sum(amount) AS trek_sales FROM t WHERE brand_name LIKE '%Trek%'",
            {"brand": "Sun Bikes"},
            "Sales of Sun Bikes",
            "SELECT sum(amount) AS sun_bikes_sales FROM t WHERE brand_name LIKE '%Sun Bikes%'",
        ),
    ],
)
def test_the_question_and_its_sql_change_together(question, before, values, asked, after):
    now = changed(question, before, **values)
    assert (now.question, now.sql) == (asked, query(after))


@pytest.mark.parametrize(
    ("phrase", "before", "after"),
    [
        (
            "last month",
            "d >= '2026-11-01' AND d <= '2026-11-30'",
            "d >= '2027-02-01' AND d <= '2027-02-28'",
        ),
        ("last month", "year(d) = 2026 AND month(d) = 11", "year(d) = 2027 AND month(d) = 2"),
        (
            "this month and last month",
            "d >= '2026-11-01' AND d <= '2026-12-30'",
            "d >= '2027-02-01' AND d <= '2027-03-10'",
        ),
        (
            "the last 30 days",
            "d >= '2026-12-01' AND d < '2026-12-31'",
            "d >= '2027-02-09' AND d < '2027-03-11'",
        ),
        (
            "year to date",
            "year(d) = 2026 AND d <= '2026-12-30'",
            "year(d) = 2027 AND d <= '2027-03-10'",
        ),
        (
            "2017 until last month",
            "d >= '2017-01-01' AND d < '2026-12-01'",
            "d >= '2017-01-01' AND d < '2027-03-01'",
        ),
        ("us in the last year", "d >= '2025-12-31'", "d >= '2026-03-11'"),
        ("yesterday", "d = '2026-12-29'", "d = '2027-03-09'"),
        ("last month", "d >= current_date - 30", "d >= current_date - 30"),
    ],
)
def test_a_phrase_is_worked_out_again(phrase, before, after):
    now = changed(f"Sales for {phrase}", before, today=date(2027, 3, 10))
    assert (now.question, now.sql) == (f"Sales for {phrase}", query(after))


@pytest.mark.parametrize(
    ("question", "sql", "parameters"),
    [
        ("Order 2017", "id = 2017", {"id": 2017}),
        ("In 2017", "year(d) = 2017 AND id BETWEEN 20170101 AND 20171231", {}),
        ("In March 2017", "year(d) = 2017 AND monthname(d) = 'Mar'", {"year": 2017}),
        ("The top 5", "amount > 5 LIMIT 5", {}),
        ("The top 5", "SELECT sum(amount) / 5 FROM (SELECT * FROM t LIMIT 5)", {}),
        ("The top 2", "SELECT round(amount, 2) FROM t ORDER BY 2 LIMIT 2", {"top": 2}),
        ("The past 30 days", "d > current_date - INTERVAL '30 days'", {}),
        ("Is it a brand", "brand_name = 'A'", {}),
        ("All sales", "year(d) = 2017 AND brand_name = 'Trek' LIMIT 5", {}),
        ("Sales of Baldwin", "brand_name = 'Baldwin Bikes'", {"brand": "Baldwin Bikes"}),
    ],
)
def test_only_what_the_question_names_and_we_can_change_is_a_parameter(question, sql, parameters):
    assert found(question, sql) == parameters


def test_a_change_that_the_sql_cannot_follow_is_refused():
    with pytest.raises(CannotChange, match="cannot follow"):
        changed("Feb to March 2017", "year(d) = 2017 AND month(d) IN (2, 3)", month="2018-01")
    with pytest.raises(CannotChange, match="wildcards"):
        changed("Of Trek", "brand_name LIKE '%Trek%'", brand="100%")


@pytest.mark.parametrize(
    ("name", "old", "typed"),
    [
        ("year", 2017, "18"),
        ("year", 2017, "2018-03"),
        ("year", 2017, "2018 OR 1=1"),
        ("month", "2017-03", "2018-13"),
        ("top", 5, "0"),
        ("top", 5, "2.5"),
        ("amount", 5, "1,5"),
        ("brand", "Trek", ""),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(name, old, typed):
    with pytest.raises(CannotChange, match=name):
        value_from(name, typed, old, PINNED)


@given(
    st.text("'\"\\`;-/*$?: aé\n", min_size=1, max_size=12),
    st.sampled_from(["duckdb", "sqlite", "postgres", "mysql", "trino"]),
)
def test_no_value_can_become_sql(value, dialect):
    catalog = Catalog(dialect, [TABLE], {})
    sql = "SELECT amount AS trek FROM t WHERE brand_name = 'Trek'"
    tree = guard(changed("Sales of Trek", sql, catalog=catalog, brand=value).sql, dialect)
    assert [node.name for node in tree.find_all(exp.Literal)] == [value]
    assert len(list(tree.walk())) == len(list(guard(sql, dialect).walk()))


@given(st.integers(1990, 2060), st.integers(1, 12))
def test_a_month_that_is_moved_and_moved_back_is_as_it_was(year, month):
    sql = "d BETWEEN '2017-03-01' AND '2017-03-31' OR (d >= '2017-02-01' AND d < '2017-03-01')"
    there = changed("March 2017", sql, month=f"{year}-{month:02}")
    back = changed(there.question, there.sql, month="2017-03")
    assert (back.question, back.sql) == ("March 2017", query(sql))
