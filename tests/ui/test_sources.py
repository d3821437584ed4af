from pathlib import Path

import pytest

from tests.support.langfuse_receiver import langfuse_receiver
from tests.support.waiting import until

AMBIGUOUS = "id,day\n1,01/02/2026\n2,03/04/2026\n"


async def test_an_ambiguous_file_is_asked_about_once(using):
    Path("days.csv").write_text(AMBIGUOUS)
    async with using() as user:
        await user.press("ctrl+o")
        await user.enter("days.csv")
        await user.sees("01/02/2026")
        await user.press("2")
        await user.sees("Opened days")
    async with using("days.csv") as user:
        await user.sees("month", "column")
        await user.run_sql("SELECT min(day) FROM days")
        assert "2026-01-02" in user.pane("results")


async def test_a_question_that_is_put_off_leaves_out_that_file_alone(using):
    Path("data").mkdir()
    Path("data/days.csv").write_text(AMBIGUOUS)
    Path("data/pets.csv").write_text("name,legs\ncat,4\n")
    async with using() as user:
        await user.press("ctrl+o")
        await user.enter("data")
        await user.sees("How to read it")
        await user.press("escape")
        await user.sees("Left out:", "conversation")
        assert user.pane("conversation").count("Left out:") == 1
        assert user.pane("schema") == "▸ pets 1"
        await user.run_sql("FROM pets")
        assert "cat" in user.pane("results")


async def test_a_source_is_added_and_a_changed_file_is_picked_up(using):
    Path("pets.csv").write_text("name,legs\ncat,4\n")
    Path("food.json").write_text('[{"name": "cat", "eats": "fish"}]')
    async with using("pets.csv") as user:
        await user.press("ctrl+o")
        await user.enter("absent.json")
        await user.sees("does not exist")
        await user.enter("food.json")
        await user.sees("Add it")
        await user.press("1")
        await user.sees("Opened pets + food")
        Path("pets.csv").write_text("name,legs\ncat,3\n")
        await user.run_sql("SELECT eats, legs FROM pets JOIN food USING (name)")
        assert user.pane("results") == "eats │ legs fish │ 3"


@pytest.fixture
def langfuse(monkeypatch):
    with langfuse_receiver() as receiver:
        receiver.use(monkeypatch)
        yield receiver


async def test_a_run_and_its_mark_reach_langfuse_and_the_link_is_shown(
    using, fake_ollama, langfuse
):
    fake_ollama("SELECT city FROM stores")
    async with using(effort="fast") as user:
        await user.enter("How many stores?")
        run_id = user.main.runs.view.start.run_id
        await user.press("escape", "minus")
        await user.sees("What is right?")
        await user.press("escape")
        await until(lambda: "user_mark" in langfuse.scores_of(run_id))
        await user.sees("Langfuse: up to date")
        assert langfuse.copies_of(run_id) == 1
        await user.press("L")
        assert user.app.clipboard.startswith("http://127.0.0.1")
        assert "Langfuse: http://127.0.0.1" in user.pane("conversation")


async def test_a_dead_langfuse_is_counted_and_explained(using, fake_ollama, dead_host):
    fake_ollama("SELECT city FROM stores")
    keys = {"langfuse_public_key": "pk", "langfuse_secret_key": "sk-s3cret"}
    async with using(effort="fast", langfuse_base_url=dead_host, **keys) as user:
        await user.enter("How many stores?")
        await user.sees("unreachable, 1 waiting")
        await user.sees(dead_host, "conversation")
        assert "s3cret" not in user.screen
