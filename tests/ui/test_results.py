from pathlib import Path

import pytest

from nl2sql.sources.rows.result import QueryResult
from nl2sql.ui.panes.chart import series_of
from tests.support.waiting import until


async def test_a_hundred_thousand_rows_sort_filter_and_say_that_they_are_cut(using):
    async with using() as user:
        await user.run_sql("SELECT range AS n, 'row ' || range AS label FROM range(100001)")
        assert "100,000 rows · CUT" in user.screen
        await user.press("3", "G")
        await user.sees("99999 │ row 99999", "results")
        await user.press("o", "o")
        await user.sees("label 99999 │ row 99999 99998", "results")
        await user.press("slash", *"w 7777", "enter")
        await user.sees("11 of 100,000 rows")
        await user.press("l", "y")
        assert user.app.clipboard == "row 77779"


async def test_values_stay_text_and_null_looks_like_nothing_else(using):
    long = "long " * 40 + "end"
    values = f"(NULL), (''), ('NULL'), ('[bold]x[/]'), (chr(27) || '[2J'), ('宽字'), ('{long}')"
    async with using() as user:
        await user.run_sql(f'SELECT v AS "[red]v" FROM (VALUES {values}) t(v)')
        assert user.pane("results").startswith(r"[red]v ∅ NULL NULL [bold]x[/] \x1b[2J 宽字 long")
        await user.press("3", "G", "enter")
        await user.sees("long end")
        assert "\x1b" not in user.screen


async def test_the_users_sql_passes_the_guard(using):
    async with using() as user:
        await user.run_sql("DELETE FROM stores")
        assert "REFUSED Refused (read-only)" in user.pane("conversation")


@pytest.mark.parametrize(
    ("sql", "drawn"),
    [
        ("SELECT status, count(*) AS n FROM orders GROUP BY 1", "delivered 779 ████"),
        (
            "SELECT date_trunc('month', ordered_on)::DATE, count(*) FROM orders GROUP BY 1",
            "2025-12-01",
        ),
        ("SELECT city FROM stores", "A chart needs"),
    ],
)
async def test_the_chart_tab(using, sql, drawn):
    async with using() as user:
        await user.run_sql(sql)
        await user.press("3", "t")
        await user.sees(drawn, "results")


@pytest.mark.parametrize(
    ("labels", "is_line"),
    [
        (["2025-03", "2025-01", "2025-02"], True),
        ([2023, 2024, 2025], True),
        ([7, 8, 9], False),
        (["a", "b", "c"], False),
        (["2025-01-01", "2025-01-01", "2025-01-02"], False),
    ],
)
def test_a_series_in_time_is_a_line_and_anything_else_bars(labels, is_line):
    series = series_of(QueryResult.of(["x", "y"], [[label, 1] for label in labels]))
    assert (series.positions is not None) == is_line
    assert series.labels == sorted(map(str, labels))


async def test_export_reads_the_runs_source_though_another_was_opened_meanwhile(using):
    Path("products.csv").write_text("n,m\n1,a\n2,b\n")
    async with using("products.csv") as user:
        await user.run_sql("SELECT * FROM products")
        await user.press("w")
        await user.palette("Source: the demo")
        await until(lambda: not user.main.state.names and not user.main.jobs.is_busy)
        await user.enter("result.csv")
        await user.sees("Wrote 2 rows")


async def test_export_goes_past_the_cap_asks_first_and_spares_the_source(using):
    source, target = Path("n.csv"), Path("result.csv")
    source.write_text("n,m\n1,a\n2,b\n3,c\n")
    target.write_text("precious")
    async with using(source, max_rows=2) as user:
        await user.run_sql("SELECT n FROM n")
        await user.press("w")
        await user.sees("past the row cap")
        await user.sees("enter accepts  ^u clears the line")
        await user.enter("n.csv")
        await user.sees("is an opened source")
        await user.enter("result.csv")
        await user.sees("Overwrite it")
        await user.press("enter", "w")
        await user.sees("past the row cap")
        assert target.read_text() == "precious"
        await user.press("enter")
        await user.sees("Overwrite it")
        await user.press("2")
        await user.sees("Wrote 3 rows")
    assert target.read_text(encoding="utf-8-sig") == "n\n1\n2\n3\n"
