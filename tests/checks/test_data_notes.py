from datetime import date, timedelta

import pytest

from nl2sql.catalog.catalog import build_catalog
from nl2sql.checks.execution import check_query
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source

BY_MONTH = "SELECT strftime(day, '%Y-%m'), count(*) FROM sales GROUP BY 1"
BY_YEAR = "SELECT year(day) AS year, count(*) FROM sales GROUP BY 1"


def daily(last, first=date(2024, 1, 1), step=1):
    return [first + timedelta(days) for days in range(0, (last - first).days + 1, step)]


@pytest.fixture
def notes_on(tmp_path):
    def notes(days, sql):
        (tmp_path / "sales.csv").write_text("day,n\n" + "".join(f"{day},1\n" for day in days))
        with open_source([str(tmp_path / "sales.csv")], load_settings()).connect() as connection:
            checked = check_query(connection, build_catalog(connection, "duckdb"), "", sql)
        assert [verdict.outcome for verdict in checked.verdicts] == ["passed"]
        return checked.data_notes

    return notes


@pytest.mark.parametrize(
    ("sql", "period"),
    [
        (BY_MONTH, "February 2025"),
        (BY_YEAR, "2025"),
        ("SELECT date_trunc('quarter', day) AS q, count(*) FROM sales GROUP BY 1", "Q1 2025"),
        (
            "SELECT year(day) AS y, month(day) AS month, sum(n) FROM sales GROUP BY 1, 2",
            "February 2025",
        ),
        ("SELECT sum(n) FROM sales WHERE year(day) = 2025", "2025"),
    ],
)
def test_a_period_that_the_data_ends_in_is_incomplete(notes_on, sql, period):
    expected = f"{period} is incomplete: sales.day ends on 2025-02-10."
    assert notes_on(daily(date(2025, 2, 10)), sql) == [expected]


@pytest.mark.parametrize(
    ("days", "sql"),
    [
        (daily(date(2025, 2, 27)), BY_MONTH),
        (daily(date(2025, 2, 10)), "SELECT sum(n) FROM sales WHERE year(day) = 2024"),
        (daily(date(2025, 2, 10)), f"{BY_MONTH} ORDER BY 1 LIMIT 3"),
        (daily(date(2025, 2, 10)), "SELECT day, count(*) FROM sales GROUP BY 1"),
        ([date(2024, month, 1) for month in range(1, 13)], BY_MONTH),
        ([date(2024, month, 1) for month in (1, 4, 7, 10)], BY_YEAR),
        ([date(year, 1, 1) for year in (2022, 2023, 2024)], BY_YEAR),
    ],
    ids=["nearly whole", "earlier", "not shown", "days", "monthly", "quarterly", "yearly"],
)
def test_a_period_that_the_data_covers_gets_no_note(notes_on, days, sql):
    assert notes_on(days, sql) == []


def test_a_last_period_with_few_days_may_be_incomplete(notes_on):
    days = [*daily(date(2025, 1, 31)), date(2025, 12, 30)]
    [note] = notes_on(days, BY_YEAR)
    assert (
        note == "2025 may be incomplete: sales.day has 32 days in it, and 366 in the year before."
    )


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres", "mysql"])
@pytest.mark.parametrize(
    ("sql", "notes"),
    [
        (
            "SELECT count(*) FROM voyages WHERE cargo = 'coal' AND days > 4 AND prior_id <> 3",
            ["1 row of voyages has no prior_id, so prior_id <> 3 leaves it out."],
        ),
        (
            "SELECT sum(CASE WHEN prior_id > 3 THEN 1 ELSE 0 END) FROM voyages",
            ["2 rows of voyages have no prior_id, so prior_id > 3 is not true of them."],
        ),
        (
            "WITH v AS (SELECT days FROM voyages WHERE prior_id > 3) SELECT days FROM v",
            ["2 rows of voyages have no prior_id, so prior_id > 3 leaves them out."],
        ),
        (
            "SELECT EXTRACT(YEAR FROM built) AS year, count(*) FROM ships GROUP BY 1",
            ["2010 is incomplete: ships.built ends on 2010-09-01."],
        ),
        ("SELECT days FROM voyages WHERE prior_id = 10", []),
        ("SELECT days FROM voyages WHERE prior_id > 3 OR prior_id IS NULL", []),
        ("SELECT cargo FROM voyages GROUP BY cargo HAVING max(prior_id) > 3", []),
    ],
)
def test_notes_are_found_on_every_engine(checker, dialect, sql, notes):
    assert checker(dialect)(sql).data_notes == notes
