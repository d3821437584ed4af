import json
from email.utils import formatdate

import pytest

from nl2sql.models import pacing
from nl2sql.retry_after import seconds_until

COUNT = "SELECT count(*) FROM stores"
ASK = ("ask", "How many stores?", "--effort", "fast", "--format", "json")


@pytest.fixture
def waits(monkeypatch):
    """The seconds that were to be slept, none of which pass."""
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr("nl2sql.agent.runtime.retry.sleep", sleep)
    monkeypatch.setattr("nl2sql.models.pacing.sleep", sleep)
    return asked


def test_it_backs_off_and_honours_retry_after(cli, fake_ollama, waits):
    fake_ollama((503, "busy"), (503, "busy"), (429, "slow down", "7"), COUNT)
    ran = cli(*ASK)
    assert (json.loads(ran.out)["rows"], waits) == ([[4]], [1, 2, 7])
    assert "WAIT 7 s" in cli("trace", "show", "last").out


def test_the_fallback_takes_over_for_the_rest_of_the_run(cli, fake_ollama, waits, monkeypatch):
    monkeypatch.setenv("NL2SQL_FALLBACK_MODEL", "spare")
    server = fake_ollama((429, "quota", "3600"), COUNT, models=["qwen3:8b", "spare"])
    ran = cli(*ASK, "--review", "always")
    assert (ran.code, waits) == (0, []) and "SWITCH spare takes over" in ran.err
    assert [chat["model"] for chat in server.chats] == ["qwen3:8b", "spare", "spare"]


def test_with_no_fallback_it_says_when_to_ask_again(cli, fake_ollama, waits):
    fake_ollama(*[(429, "quota", "9")] * 4)
    answer = json.loads(cli(*ASK).out)
    assert (answer["status"], waits) == ("failed", [9, 9, 9])
    assert "Ask again in 9 s, or set NL2SQL_FALLBACK_MODEL" in answer["error"]


async def test_requests_keep_their_pace(waits, monkeypatch):
    monkeypatch.setattr(pacing, "monotonic", lambda: 100.0)
    pace = pacing.Pace(requests_per_minute=30)
    for _ in range(3):
        await pace.wait()
    assert waits == [0, 2, 4]


def test_eval_is_paced(cli, fake_ollama, waits, tmp_path):
    fake_ollama(COUNT)
    (questions := tmp_path / "questions.csv").write_text("question\nHow many stores?\n")
    cli(
        "eval",
        questions,
        "--out",
        "out.jsonl",
        "--effort",
        "fast",
        "--review",
        "always",
        "--rpm",
        "0.01",
    )
    assert len(waits) == 2 and waits[1] > 5000


def test_retry_after_is_seconds_or_a_date():
    assert [seconds_until(text) for text in ("3", "0.5", "soon", "-1", None)] == [
        3,
        0.5,
        *[None] * 3,
    ]
    assert seconds_until(formatdate(0, usegmt=True)) == 0
    assert seconds_until("Fri, 01 Jan 2100 00:00:00 GMT") > 10**9
