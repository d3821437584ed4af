from pathlib import Path

import pytest

from nl2sql.trace.files import read_trace
from tests.support.scripted import HANG

TAKINGS = "sum(l.quantity * l.unit_price)"
BY_STORE = (
    f"SELECT s.city, {TAKINGS} AS total FROM order_lines l "
    "JOIN orders o ON o.order_id = l.order_id JOIN stores s ON s.store_id = o.store_id "
    f"GROUP BY s.city ORDER BY {TAKINGS} DESC"
)


@pytest.mark.parametrize("size", [(80, 24), (120, 36), (200, 50)])
async def test_an_exchange_is_read_in_order_without_scrolling(using, fake_ollama, size):
    fake_ollama(BY_STORE, BY_STORE)
    async with using(size=size, effort="fast") as user:
        for _ in range(2):
            await user.enter("What are the stores' takings by city?")
        last = user.pane("conversation").rpartition("> What are the stores' takings by city?")
        parts = ["has the highest", "CONFIDENCE", "SELECT", "ORDER BY", "▸ How this was computed"]
        places = [last[2].index(part) for part in parts]
        assert last[1] and places == sorted(places) and "Start from" not in user.screen
        assert "█" in user.pane("results")


async def test_how_it_was_computed_unfolds_in_the_users_terms(using, fake_ollama):
    fake_ollama(BY_STORE)
    async with using(effort="fast") as user:
        await user.press("escape", "T", "n")
        await user.enter("takings")
        await user.enter("sum(order_lines.quantity * order_lines.unit_price)")
        await user.press("escape", "i")
        await user.enter("Takings by city?")
        await user.press("escape", "f")
        await user.sees(
            "1. Start from order_lines, with their orders and stores. 2. Group by stores.city. "
            "3. Show stores.city and takings. 4. Sort by takings, highest first.",
            "conversation",
        )
        assert "Start from" not in user.pane("detail")


async def test_a_long_query_gives_way_to_the_answer(using):
    async with using(size=(80, 24)) as user:
        await user.run_sql(" UNION ALL ".join(f"SELECT {n} AS n" for n in range(30)))
        assert user.pane("conversation").startswith("> SELECT 0")
        assert "more lines (f unfolds)" in user.pane("conversation")
        await user.press("f")
        assert "SELECT 29 AS n" in user.main.panes.conversation._shown.plain


async def test_panes_are_resized_and_hidden_and_that_is_remembered(using):
    async with using() as user:
        panes = user.main.panes
        await user.run_sql("SELECT * FROM orders")
        before = panes.results.region
        assert before.x == 0 and before.right == panes.trace.region.x
        await user.press("3", "greater_than_sign", "full_stop")
        assert panes.results.region.size == (before.width + 2, before.height + 2)
        await user.press("4", "H")
        assert "4 Trace" not in user.screen and panes.results.region.width == 120
        await user.press("3", "H", "H")
        await user.sees("cannot both be hidden")
        await user.press("3")
    async with using() as user:
        await user.run_sql("SELECT * FROM orders")
        assert user.main.panes.results.region.size == (120, before.height + 2)
        await user.press("equals_sign")
        assert user.main.panes.results.region == before


async def test_a_stopped_run_keeps_what_the_model_had_written(using, fake_ollama, home):
    fake_ollama(HANG)
    async with using() as user:
        user.waits_for_runs = False
        await user.enter("Slow?")
        await user.sees("SELECT", "conversation")
        begun = user.main.runs.view.streamed.strip()
        await user.press("ctrl+c")
        await user.sees(f"cancelled The model had written: {begun}", "conversation")
    async with using(trace=read_trace(next(home.glob("traces/*")))) as user:
        await user.press("G", "up")
        await user.sees("STOPPED", "trace")
        await user.sees(begun, "detail")


async def test_the_columns_of_a_row_diff_line_up(using, fake_ollama):
    fake_ollama("SELECT city, store_id FROM stores")
    async with using(effort="fast") as user:
        await user.enter("Which cities, with their ids?")
        await user.run_sql("SELECT upper(city) || '宽' AS city, store_id * 500 FROM stores")
        await user.press("d")
        rows = [
            line.split("┃")[1]
            for line in user.screen.splitlines()
            if "┃ - " in line or "┃ + " in line
        ]
        assert len(rows) == 8 and len({row.replace("宽", "xx").index("│") for row in rows}) == 1


async def test_a_folder_called_csv_goes_by_its_parent(using):
    Path("zoo/data/CSV").mkdir(parents=True)
    Path("zoo/data/CSV/pets.csv").write_text("name,legs\ncat,4\n")
    async with using("zoo/data/CSV") as user:
        assert user.status.startswith(" zoo (read-only)")
