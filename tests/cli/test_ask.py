import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.scripted import HANG

ROW = (
    "SELECT city, opened_on, 1.50 AS share, 9007199254740993 AS big FROM stores WHERE store_id = 4"
)


def test_json_is_one_object_with_the_documented_fields(cli, fake_ollama):
    fake_ollama(ROW, ROW)
    ran = cli("ask", "Where is the newest store?", "--format", "json")
    answer = json.loads(ran.out)
    assert answer == {
        "status": "answered",
        "question": "Where is the newest store?",
        "sql": ROW,
        "flat_sql": None,
        "columns": ["city", "opened_on", "share", "big"],
        "rows": [["Lyon", "2023-03-01", "1.50", 9007199254740993]],
        "truncated": False,
        "summary": "For Lyon, the share is 1.50 and the big is 9,007,199,254,740,993.",
        "confidence": {
            "level": "medium",
            "reasons": ["The query reads stores.city, which the question does not name."],
        },
        "data_notes": [],
        "explanation": answer["explanation"],
        "assumptions": [],
        "follows": None,
        "saved": False,
        "decomposition": None,
        "doubts": [],
        "agreement": {"agree": 2, "of": 2},
        "alternatives": [],
        "clarification": None,
        "error": None,
        "run_id": answer["run_id"],
    }
    assert ran.code == 0 and "RAN" in ran.err
    assert "Where is the newest store?" in cli("trace", "show", answer["run_id"]).out


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("sql", f"{ROW}\n"),
        ("csv", "city,opened_on,share,big\nLyon,2023-03-01,1.50,9007199254740993\n"),
    ],
)
def test_other_formats_print_the_result_alone(cli, fake_ollama, form, expected):
    fake_ollama(ROW)
    assert cli("ask", "Newest store?", "--effort", "fast", "--format", form).out == expected


@pytest.mark.parametrize(
    ("reply", "code", "reason"),
    [
        ("DROP TABLE stores", 1, "Refused (read-only)"),
        ("No idea.", 1, "no complete SQL"),
        ("OFF TOPIC: geography", 1, "named nothing that the data lacks"),
        ("OFF TOPIC: gardens", 3, "gardens"),
        ("CLARIFY: Which? | a | b", 3, "2. b"),
    ],
)
def test_a_non_answer_has_its_exit_code_and_sql_that_runs(cli, fake_ollama, reply, code, reason):
    fake_ollama(*[reply] * 9)
    ran = cli("ask", "Which stores have gardens?", "--format", "sql", "--quiet")
    assert ran.code == code and reason in ran.err
    assert json.loads(cli("sql", "--format", "json", "--", ran.out).out)["status"] == "answered"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["ask", " "], "The question is empty"),
        (["ask", "x" * 8001], "the limit is 8,000"),
        (["ask", "Hi?", "-s", "absent.duckdb"], "absent.duckdb"),
        (["ask", "Hi?", "--notes", "absent.md"], "absent.md cannot be read"),
        (["absent.duckdb"], "absent.duckdb"),
        ([], "needs a terminal"),
    ],
)
def test_bad_usage_is_one_message_and_exit_code_2(cli, arguments, expected):
    ran = cli(*arguments)
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert expected in ran.err
    assert list(Path().iterdir()) == []


def test_a_server_that_is_down_is_named(cli, dead_host):
    ran = cli("ask", "Hi?", "--format", "json")
    assert ran.code == 1 and dead_host in ran.err
    assert dead_host in json.loads(ran.out)["error"]


def test_with_no_terminal_a_missing_model_is_not_pulled(cli, fake_ollama):
    server = fake_ollama(models=["tiny"])
    ran = cli("ask", "Hi?")
    assert ran.code == 1 and "ollama pull qwen3:8b" in ran.err and "tiny" in ran.err
    assert server.models == ["tiny"]


@pytest.mark.parametrize(("typed", "used"), [("1", "qwen3:8b"), ("2", "tiny")])
def test_on_a_terminal_a_missing_model_is_offered(cli, fake_ollama, monkeypatch, typed, used):
    server = fake_ollama(ROW, models=["tiny"])
    monkeypatch.setattr("nl2sql.cli.front_end.has_terminal", lambda: True)
    monkeypatch.setattr("builtins.input", lambda: typed)
    ran = cli("ask", "Newest store?", "--effort", "fast")
    assert (ran.code, server.chats[0]["model"]) == (0, used)
    assert ("Pulling qwen3:8b 4 of 4 MB" in ran.err) == (typed == "1")


def test_notes_reach_the_model_however_they_were_saved(cli, fake_ollama):
    server = fake_ollama(ROW)
    Path("notes.md").write_text("A café is a store.", encoding="utf-16")
    cli("ask", "Newest store?", "--effort", "fast", "--notes", "notes.md")
    assert server.chats[0]["messages"][0]["content"].endswith("A café is a store.")


def test_escapes_in_data_never_reach_the_terminal(cli):
    sql = "SELECT chr(27) || '[2J' || chr(155) AS v"
    assert r"\x1b[2J\x9b" in cli("sql", sql).out
    printed = cli("sql", sql, "--format", "json").out
    assert printed.isascii() and json.loads(printed)["rows"] == [["\x1b[2J\x9b"]]


@pytest.mark.parametrize("output", ["table", "json", "csv"])
def test_results_are_utf8_in_any_locale(output, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, "-m", "nl2sql", "sql", "SELECT chr(26481) AS a", "--format", output]
    assert "東".encode() in subprocess.run(command, capture_output=True, check=True).stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_run_and_closes_its_trace(cli, fake_ollama, stop):
    server = fake_ollama(HANG)
    command = [sys.executable, "-m", "nl2sql", "ask", "Slow?", "--format", "json"]
    if stop == signal.SIGTERM:  # as a shell starts a background job
        command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *command]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert server.chatting.wait(60)
        process.send_signal(stop)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["status"]) == (1, "cancelled")
    assert b"Traceback" not in err
    assert "cancelled" in cli("trace", "list").out


def test_doctor_reports_the_model_or_the_problem(cli, fake_ollama, dead_host):
    ran = cli("doctor")
    assert ran.code == 1 and f"Cannot reach Ollama at {dead_host}" in ran.out
    fake_ollama()
    ran = cli("doctor")
    assert ran.code == 0 and "qwen3:8b: native tools" in ran.out and "9 tables" in ran.out


def test_a_table_hides_a_floats_noise_and_json_keeps_it(cli):
    query = "SELECT 0.1::DOUBLE + 0.2::DOUBLE AS a, 1234567890123456::DOUBLE AS b"
    assert cli("sql", query).out.split()[-2:] == ["0.3", "1234567890123456.0"]
    assert json.loads(cli("sql", query, "--format", "json").out)["rows"][0][0] == 0.1 + 0.2
