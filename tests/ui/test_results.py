from pathlib import Path

from tests.support.waiting import until


async def test_a_hundred_thousand_rows_sort_filter_and_say_that_they_are_cut(using):
    async with using() as user:
        await user.run_sql("SELECT range AS n, 'row ' || range AS label FROM range(100001)")
        assert "100,000 rows · CUT" in user.screen
        await user.press("3", "G")
        await user.sees("99,999 │ row 99999", "results")
        await user.press("o", "o")
        await user.sees("label 99,999 │ row 99999 99,998", "results")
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


async def test_numbers_read_as_in_a_report_and_keep_their_exact_value(using):
    async with using() as user:
        await user.run_sql(
            "SELECT 2017 AS year, count(*), sum(quantity) / 7 AS mean FROM order_lines"
        )
        assert user.pane("results").startswith(
            "year │ number of order lines │ mean 2017 │ 2,268 │ "
        )
        exact = user.main.panes.results.result.rows[0][2]
        assert user.pane("results").endswith(f"{exact:.2f}")
        await user.press("3", "l", "y")
        assert user.app.clipboard == "2268"
        await user.press("slash", *"2,268", "enter", "l", "enter")
        await user.sees(repr(exact))


BY_MONTH = (
    "SELECT strftime(ordered_on, '%Y-%m') AS month, status, count(*) AS orders FROM orders "
    "GROUP BY ALL ORDER BY 1, 2"
)


async def test_a_chart_stands_beside_its_table_and_keys_change_it(using):
    async with using(size=(160, 44)) as user:
        await user.run_sql(BY_MONTH)
        for shown in ("2024-01 │ ", "Orders peak ", "● cancelled", "■ delivered", "Month →"):
            assert shown in user.pane("results")
        await user.press("3", "t", "v")
        await user.sees("Rows peak ", "results")  # a histogram
        await user.press("v", "X")
        await user.sees("Orders by status", "results")
        await user.press("t")
        assert "Orders by" not in user.pane("results")


async def test_a_chart_needs_room_and_numbers(using):
    async with using(size=(40, 30)) as user:
        await user.run_sql("SELECT status, count(*) AS n FROM orders GROUP BY 1")
        assert "█" not in user.pane("results")
        await user.press("3", "t")
        await user.sees("delivered 779 │████", "results")
        await user.run_sql("SELECT city FROM stores")
        await user.sees("A chart needs", "results")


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
