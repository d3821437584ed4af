import pytest

from tests.support.waiting import until

COUNT = "SELECT count(*) FROM products"


@pytest.fixture(autouse=True)
def brief(home, monkeypatch):
    for name, value in {"DOUBTS": "false", "SUMMARY": "false", "EFFORT": "fast"}.items():
        monkeypatch.setenv(f"NL2SQL_{name}", value)


async def test_a_choice_is_shown_as_a_rewrite_and_kept_as_a_term(using, fake_ollama):
    fake_ollama(COUNT)
    async with using() as user:
        await user.enter("The best products?")
        await user.sees("2. by the highest number of")
        await user.enter("2")
        await user.sees("> The best products (by the highest number of", "conversation")
        await user.press("escape", "K", "T")
        await user.sees("Terms and examples")
        await user.press("d")
        await user.sees("Delete this term")
        await user.press("2")
        await user.sees("None yet")


async def test_escape_takes_the_likeliest_reading(using, fake_ollama):
    fake_ollama(COUNT)
    async with using() as user:
        await user.enter("The best products?")
        await user.sees("Before I answer")
        await user.press("escape")
        await user.sees('ASSUMED "best products" is taken as', "conversation")


async def test_an_answer_marked_right_is_saved_and_one_marked_wrong_corrected(using, fake_ollama):
    server = fake_ollama(COUNT)
    async with using() as user:
        await user.enter("How many products?")
        await user.press("escape", "plus", "i")
        await user.enter("How many products?")
        await user.sees("SAVED answer", "conversation")
        await user.press("escape", "minus")
        await user.sees("What is right?")
        await user.enter("SELECT 777 AS n")
        await user.press("ctrl+n")
        await user.enter("How many products?")
        await user.sees("777", "results")
    assert len(server.chats) == 1


async def test_a_conversation_is_resumed_after_a_restart(using, fake_ollama):
    server = fake_ollama(COUNT, f"{COUNT} WHERE price > 10")
    async with using() as user:
        await user.enter("How many products?")
    async with using() as user:
        await user.press("ctrl+r")
        await user.sees("answered")
        await user.press("enter")
        await user.press("R")
        await user.sees("Resumed")
        await user.enter("only those over 10")
        await user.sees("Follows: How many products?", "conversation")
    assert COUNT in server.chats[1]["messages"][-2]["content"]


async def test_the_model_reads_ahead_what_the_question_will_send(using, fake_ollama, home):
    server = fake_ollama("", "", COUNT)
    async with using(warm_up=True) as user:
        await until(lambda: server.chats)
        user.main.ask_box.text = "How many products are there?"
        await until(lambda: len(server.chats) == 2)
        await user.press("enter")
    prefix, draft, asked = server.chats
    assert prefix["messages"][:-1] == asked["messages"][:-1]
    assert draft["messages"] == asked["messages"] and draft["options"]["num_predict"] == 1
    assert len({chat["options"]["num_ctx"] for chat in server.chats}) == 1
    assert len(list((home / "traces").glob("*.jsonl"))) == 1


async def test_a_model_that_was_missing_is_warmed_up_at_the_next_key(using, fake_ollama):
    server = fake_ollama(models=())
    async with using(warm_up=True) as user:
        await user.sees("Ollama does not have", "conversation")
        server.models.append("qwen3:8b")
        await user.press("h")
        await until(lambda: server.chats)


async def test_a_model_that_ollama_passes_on_is_shown_as_remote(using, fake_ollama):
    server = fake_ollama(facts={"qwen3:8b": {"remote_host": "https://gpu.invalid:443"}})
    async with using(warm_up=True) as user:
        await user.sees("some values go to gpu.invalid", "conversation")
        assert "REMOTE model" in user.status
    assert not server.chats
