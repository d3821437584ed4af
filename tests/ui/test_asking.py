import subprocess
import sys

import pytest
from textual.events import Key, Paste

from nl2sql.models.chat import WORK_ENDED, Progress
from nl2sql.ui.messages import ProgressReported
from nl2sql.ui.panes.conversation import DEMO_QUESTIONS
from tests.support.scripted import HANG

CITIES = "SELECT city FROM stores ORDER BY 1"
LOOK = {"tool_calls": [{"function": {"name": "search_value", "arguments": {"term": "lyon"}}}]}


async def test_a_question_fills_every_pane(using, fake_ollama):
    fake_ollama(LOOK, "SELECT cty FROM stores", CITIES, CITIES)
    async with using() as user:
        assert all(question in user.pane("conversation") for question in DEMO_QUESTIONS)
        await user.enter("Which cities?")
        assert "demo shop (read-only) │ qwen3:8b │ balanced" in user.status
        for expected in (CITIES, "4 rows: Amsterdam, Kraków,", "HIGH CONFIDENCE 2 of 2 candidates"):
            assert expected in user.pane("conversation")
        assert user.pane("results") == "city Amsterdam Kraków Lisbon Lyon"
        assert "stores 4 •" in user.pane("schema")
        await user.press("escape", "4", "g")
        for expected in ("search_value lyon", "FAILED bind", "repair", "RAN 4 rows"):
            await user.sees(expected, "trace")
        await user.press("G")
        await user.sees("ANSWERED high", "trace")


async def test_keys_that_arrive_together_keep_their_order(using, fake_ollama):
    server = fake_ollama(CITIES)
    async with using(effort="fast") as user:
        for key in [*"Cities", "enter", *"next"]:
            user.app.post_message(Key(key, key if len(key) == 1 else "\r"))
        await user.sees("Kraków", "results")
        assert user.main.ask_box.text == "next"
    assert server.chats[0]["messages"][-1]["content"].endswith("Question: Cities")


async def test_a_number_asks_an_offered_question(using, fake_ollama):
    server = fake_ollama(CITIES)
    async with using(effort="fast") as user:
        await user.press("2", "enter")
    assert DEMO_QUESTIONS[1] in server.chats[0]["messages"][-1]["content"]


async def test_a_small_screen_shows_the_answer_above_its_rows(using, fake_ollama):
    fake_ollama(CITIES)
    async with using(size=(80, 24), effort="fast") as user:
        assert "[2 Conversation]" in user.screen and "suppliers" not in user.screen
        await user.enter("Which cities?")
        assert "4 rows: Amsterdam" in user.pane("conversation") and "Lyon" in user.pane("results")
        assert user.main.ask_box.has_focus
        for expected in ("suppliers", "FROM stores", "Kraków", "RAN"):
            await user.press("tab")
            await user.sees(expected)
            assert "Ask >" in user.screen and "(read-only)" in user.status


@pytest.mark.parametrize(
    ("reply", "sign"), [(HANG, "Writing candidate 1…"), ("SELECT sleep_ms(600000)", "sql    1:")]
)
async def test_the_screen_answers_keys_during_a_run_and_ctrl_c_stops_it(
    using, fake_ollama, reply, sign
):
    fake_ollama(reply)
    async with using(query_timeout=600) as user:
        user.waits_for_runs = False
        await user.enter("Slow?")
        await user.sees(sign)
        await user.press("escape", "escape", "1", "l")
        await user.sees("category_id", "schema")
        assert user.main.jobs.is_busy
        await user.press("ctrl+c")
        await user.sees("cancelled", "conversation")
        assert "cancelled" in user.status


async def test_the_schema_filters_and_shows_a_columns_values(using):
    async with using() as user:
        await user.press("tab", "slash", *"statu", "enter", "j")
        assert user.pane("schema") == "statu ▾ orders 900 status varchar"
        await user.sees("4 distinct, 0% null delivered ×779", "column")
        await user.press("k", "enter")
        await user.sees("200 rows")
        assert "order_id │" in user.pane("results")


async def test_bad_questions_are_refused_and_kept(using):
    async with using() as user:
        await user.enter("  ")
        assert "The question is empty" in user.screen
        await user.enter("x" * 8001)
        assert "the limit is 8,000" in user.screen
        assert len(user.main.ask_box.text) == 8001


async def test_a_server_that_is_down_is_named_and_the_question_is_kept(using, dead_host):
    async with using() as user:
        await user.enter("Any stores?")
        assert f"Cannot reach Ollama at {dead_host}" in user.pane("conversation")
        assert user.main.ask_box.text == "Any stores?"


async def test_a_file_that_is_not_a_database_leaves_the_app_usable(using, tmp_path):
    (tmp_path / "x.db").write_bytes(b"\x00\x01 not a database")
    (tmp_path / "pets.csv").write_text("name,legs\ncat,4\n")
    async with using(tmp_path / "x.db") as user:
        await user.sees("Ctrl+O opens another source", "conversation")
        await user.press("ctrl+o")
        await user.enter(str(tmp_path / "pets.csv"))
        await user.sees("pets 1", "schema")


@pytest.mark.parametrize(("key", "model"), [("1", "qwen3:8b"), ("2", "tiny")])
async def test_a_missing_model_is_pulled_or_replaced_on_request(using, fake_ollama, key, model):
    server = fake_ollama(CITIES, models=["tiny"])
    async with using(effort="fast") as user:
        await user.enter("Cities?")
        await user.sees("Pull qwen3:8b")
        assert server.models == ["tiny"]
        await user.press(key)
        await user.sees("Kraków")
        assert server.chats[0]["model"] == model and model in user.status


async def test_paste_recall_and_completion(using, fake_ollama):
    server = fake_ollama(CITIES)
    async with using(effort="fast") as user:
        box = user.main.ask_box
        user.app.post_message(Paste("first\r\nsecond \x1b[2J "))
        await user.settle()
        await user.press(*"@ship")
        await user.sees("[orders.shipped_on]")
        await user.press("tab")
        assert box.text == "first\nsecond \\x1b[2J @orders.shipped_on "
        await user.press("enter")
        assert "first\nsecond" in server.chats[0]["messages"][-1]["content"]
    async with using() as user:
        await user.press("x", "up")
        assert user.main.ask_box.text.startswith("first\nsecond")
        await user.press("down")
        assert user.main.ask_box.text == "x"


def test_nothing_heavy_is_imported_before_the_first_frame():
    code = "import sys, nl2sql.cli.main, nl2sql.ui.app as l; l.make_app([]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "textual" in loaded
    heavy = {"torch", "transformers", "langfuse", "duckdb", "sqlglot", "ollama", "pyarrow"}
    assert heavy.isdisjoint(loaded)


async def test_progress_is_shown_with_its_estimate_until_the_work_ends(using, fake_ollama):
    fake_ollama()
    async with using() as user:
        for progress in (
            Progress("Loading", total=0, seconds_left=4),
            Progress("Reading", 64, 640, "tokens", seconds_left=30),
        ):
            user.main.post_message(ProgressReported(progress))
            await user.sees(progress.amount, "conversation")
        user.main.post_message(ProgressReported(WORK_ENDED))
        await user.settle()
        assert "Reading" not in user.screen and "█" not in user.pane("conversation")
