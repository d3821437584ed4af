import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.langfuse_receiver import langfuse_receiver

COUNT, NAMES = "SELECT count(*) FROM pets", "SELECT name FROM pets"
QUESTIONS = [
    {"id": "a", "db": "zoo", "question": "How many pets?", "gold_sql": f"{COUNT} -- secret"},
    {"id": "b", "db": "zoo", "question": "What are the pets called?", "gold_sql": NAMES},
]
EVAL = ("eval", "q.jsonl", "--databases", ".", "--format", "json")
LIVE = (*EVAL, "--effort", "fast", "--without", "summary", "--without", "doubts")


def write(name, entries):
    Path(name).write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def read(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def recorded(**files):
    for name, queries in files.items():
        write(name, [{"id": id, "sql": sql} for id, sql in zip("ab", queries, strict=False)])
    return [word for name in files for word in ("--candidates", name)]


@pytest.fixture(autouse=True)
def zoo(home):
    Path("zoo").mkdir()
    with closing(sqlite3.connect("zoo/zoo.sqlite")) as db:
        db.executescript("CREATE TABLE pets (name TEXT); INSERT INTO pets VALUES ('Rex'), ('Tib')")
    write("q.jsonl", QUESTIONS)


def test_answers_are_scored_and_the_model_never_sees_the_gold_sql(cli, fake_ollama):
    server = fake_ollama("SELECT nonsense(*) FROM pets", COUNT, COUNT)
    ran = cli(*LIVE, "--out", "out")
    figures, (first, second) = json.loads(ran.out), read("out")
    assert (ran.code, figures["right"]["count"], figures["retried"]["count"]) == (0, 1, 1)
    assert (first["match"], first["sql"], first["tokens"]) == (True, COUNT, 2 * 909)
    assert (second["match"], second["agreement"]) == (False, {"agree": 1, "of": 1})
    assert "2/2" in ran.err and "secret" not in repr(server.chats)
    assert "What are the pets called?" in cli("trace", "show", second["run_id"]).out


def test_an_interrupted_evaluation_goes_on_where_it_was(cli, fake_ollama):
    server = fake_ollama(COUNT, COUNT, NAMES)
    cli(*LIVE, "--out", "out")
    Path("out").write_bytes(Path("out").read_bytes()[:-20])
    cli(*LIVE, "--out", "out")
    assert ([line["match"] for line in read("out")], len(server.chats)) == ([True, True], 3)
    other = cli(*LIVE, "--out", "out", "--without", "mends")
    assert other.code == 2 and "--restart" in other.err


def test_cached_replies_are_not_asked_for_again(cli, fake_ollama):
    server = fake_ollama(COUNT, NAMES)
    for out in ("one", "two"):
        cli(*LIVE, "--out", out, "--cache", "replies")
    assert ([line["match"] for line in read("two")], len(server.chats)) == ([True, True], 2)


def test_a_dead_server_stops_it_with_nothing_counted_as_wrong(cli):
    ran = cli(*LIVE, "--out", "out")
    assert ran.code == 1 and "Ollama" in ran.err and not Path("out").exists()


def test_a_database_that_goes_missing_fails_only_its_own_questions(cli, monkeypatch):
    def remove_database(*_):
        Path("zoo/zoo.sqlite").unlink(missing_ok=True)

    monkeypatch.setattr("nl2sql.cli.eval_flow._tell", remove_database)  # after the first answer
    assert cli(*EVAL, *recorded(x=[COUNT, NAMES]), "--out", "out").code == 0
    assert [(r["status"], r["match"]) for r in read("out")] == [
        ("answered", True),
        ("failed", None),
    ]


def test_recorded_sql_is_mended_and_every_file_votes(cli):
    files = recorded(
        x=[COUNT, "SELECT 'Rex' FROM pets"], y=[COUNT, "SELECT name FROM pet"], z=["", NAMES]
    )
    assert cli(*EVAL, *files, "--effort", "fast", "--out", "out").code == 0
    assert [(r["sql"], r["agreement"], r["match"], r["tokens"]) for r in read("out")] == [
        (COUNT, {"agree": 2, "of": 3}, True, 0),
        (NAMES, {"agree": 2, "of": 3}, True, 0),
    ]


def test_no_bad_question_ends_it(cli):
    good = QUESTIONS[0]
    faults = [{"db": "absent"}, {"db": "../zoo"}, {"gold_sql": "SELECT nope"}, {"gold_sql": None}]
    faults += [{"question": ""}, {}]
    write("q.jsonl", [good | fault | {"id": id} for id, fault in enumerate(faults)])
    write("x", [{"id": id, "sql": COUNT} for id in range(6)])
    ran = cli(*EVAL, "--candidates", "x", "--out", "out")
    assert [line["match"] for line in read("out")] == [None, None, None, None, False, True]
    assert (json.loads(ran.out)["gold_failed"], json.loads(ran.out)["right"]["of"]) == (3, 2)


@pytest.mark.parametrize("flag", ["--out", "--cache"])
@pytest.mark.parametrize("name", ["q.jsonl", "zoo/zoo.sqlite"])
def test_a_file_that_it_did_not_write_is_never_written_to(cli, flag, name):
    before = Path(name).read_bytes()
    ran = cli(*EVAL, *recorded(x=[COUNT]), "--out", "out", flag, name, "--restart")
    assert (ran.code, Path(name).read_bytes()) == (2, before)


def test_two_result_files_are_compared_question_by_question(cli):
    cli(*EVAL, *recorded(x=[COUNT, COUNT]), "--out", "one")
    cli(*EVAL, *recorded(x=[NAMES, NAMES]), "--out", "two")
    compared = json.loads(cli("results", "one", "two", "--format", "json").out)
    assert (compared["gained"], compared["lost"]) == (["b"], ["a"])
    shown = cli("results", "one")
    assert "What are the pets called?" in shown.out and "95% interval" in shown.out
    assert "--open b" in shown.err


@pytest.mark.parametrize(("gained", "often"), [(2, "50.0%"), (12, "under 0.1%")])
def test_a_small_chance_is_not_rounded_to_none(cli, gained, often):
    write("q.jsonl", [QUESTIONS[0] | {"id": id} for id in range(gained)])
    for out, sql in [("one", NAMES), ("two", COUNT)]:
        write("x", [{"id": id, "sql": sql} for id in range(gained)])
        cli(*EVAL, "--candidates", "x", "--out", out)
    assert f"this uneven {often} of the time" in cli("results", "one", "two").out


def test_a_failed_question_opens_in_the_debugger(cli, monkeypatch):
    opened = []
    monkeypatch.setattr("nl2sql.cli.commands.results.open_run", opened.append)
    cli(*EVAL, *recorded(x=[COUNT, COUNT]), "--out", "out")
    cli("results", "out", "--open", "b")
    assert opened == [read("out")[1]["run_id"]]


def test_matches_go_to_langfuse_as_scores_on_request(cli, monkeypatch):
    with langfuse_receiver() as receiver:
        receiver.use(monkeypatch)
        command = (*EVAL, *recorded(x=[COUNT, COUNT]), "--out", "out")
        cli(*command)
        assert receiver.requests == []
        for _ in range(2):
            cli(*command, "--langfuse")
    runs = [line["run_id"] for line in read("out")]
    assert [receiver.scores_of(run)["match"]["value"] for run in runs] == [1, 0]
    assert [receiver.copies_of(run) for run in runs] == [1, 1]
