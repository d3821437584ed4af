import asyncio
import json
import signal

import pytest

COUNT = "SELECT count(*) FROM products"


@pytest.fixture
def ask(cli, monkeypatch):
    monkeypatch.setenv("NL2SQL_DOUBTS", "false")
    monkeypatch.setenv("NL2SQL_SUMMARY", "false")

    def run(*arguments):
        ran = cli("ask", *arguments, "--effort", "fast", "--format", "json")
        return json.loads(ran.out) | {"code": ran.code}

    return run


def test_with_no_terminal_a_question_is_printed_back_and_can_be_continued(cli, ask, fake_ollama):
    fake_ollama(COUNT, COUNT)
    first = ask("What are the best products?")
    assert (first["status"], first["code"]) == ("clarify", 3)
    second = ask("--continue", first["run_id"], "1", "--keep-term")
    assert first["clarification"]["choices"][0] in second["question"] and second["code"] == 0
    assert ask("Show the best products")["status"] == "answered"
    assert "best products" in cli("knowledge").out


def test_on_a_terminal_it_waits_for_the_answer(ask, fake_ollama, monkeypatch):
    fake_ollama(COUNT)
    typed = iter(["7", "by stars", "n"])
    monkeypatch.setattr("nl2sql.cli.front_end.has_terminal", lambda: True)
    monkeypatch.setattr("builtins.input", lambda: next(typed))
    assert ask("The best products?", "--no-clarify")["status"] == "clarify"
    assert ask("The best products?")["question"] == "The best products (by stars)?"


async def interrupted(*_):
    signal.raise_signal(signal.SIGINT)
    await asyncio.Event().wait()


def test_a_term_that_was_to_be_kept_outlasts_a_stopped_run(cli, ask, fake_ollama, monkeypatch):
    fake_ollama()
    first = ask("What are the best products?")
    monkeypatch.setattr("nl2sql.models.ollama_chat.OllamaChat.chat", interrupted)
    assert ask("--continue", first["run_id"], "1", "--keep-term")["status"] == "cancelled"
    assert "best products" in cli("knowledge").out


def test_a_stop_between_two_runs_names_neither(ask, fake_ollama, monkeypatch):
    def answer_and_stop():
        monkeypatch.setattr("nl2sql.models.provider.Provider.ready", interrupted)
        return "by stars"

    fake_ollama()
    monkeypatch.setattr("nl2sql.cli.front_end.has_terminal", lambda: True)
    monkeypatch.setattr("builtins.input", answer_and_stop)
    answer = ask("The best products?")
    assert (answer["status"], answer["run_id"]) == ("cancelled", None)


def test_a_follow_up_shows_what_changed(cli, ask, fake_ollama):
    fake_ollama(COUNT, f"{COUNT} WHERE price > 10")
    ask("How many products?")
    out = cli("ask", "--continue", "last", "only those over 10", "--effort", "fast").out
    assert "Follows: How many products?" in out and "How this was computed" in out


def test_a_marked_answer_needs_no_model_until_it_is_marked_wrong(cli, ask, fake_ollama):
    server = fake_ollama(COUNT)
    ask("How many products?")
    cli("mark", "last", "right")
    assert ask("How many products?")["saved"] and len(server.chats) == 1
    assert cli("mark", "last", "wrong", "--sql", "DROP TABLE products").code != 0
    cli("mark", "last", "wrong", "--sql", "SELECT 7 AS n")
    assert ask("How many products?")["rows"] == [[7]]
