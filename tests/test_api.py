import asyncio
import json

import pytest

import nl2sql
from nl2sql.trace.files import read_trace
from tests.support.scripted import HANG

COUNT, ASKED = "SELECT count(*) FROM stores", "How many stores?"


@pytest.fixture
def session(home):
    def connect(*sources, **flags):
        return nl2sql.connect(*sources, effort="fast", summary=False, **flags)

    return connect


def test_it_gives_the_command_lines_object(session, fake_ollama, cli, monkeypatch):
    fake_ollama(COUNT, COUNT)
    monkeypatch.setenv("NL2SQL_SUMMARY", "false")
    printed = json.loads(cli("ask", ASKED, "--effort", "fast", "--format", "json").out)
    with session() as db:
        assert db.ask(ASKED).model_dump(mode="json") | {"run_id": printed["run_id"]} == printed


async def test_every_form_works_inside_a_running_loop(session, fake_ollama, home):
    fake_ollama(*[COUNT] * 4)
    with session() as db:
        assert db.ask(ASKED).rows == (await db.ask_async(ASKED)).rows == [[4]]
        for events in (list(db.stream(ASKED)), [e async for e in db.stream_async(ASKED)]):
            assert events == read_trace(home / "traces" / f"{events[0].run_id}.jsonl")
            assert events[-1].answer.rows == [[4]]


def test_a_clarification_is_continued(session, fake_ollama):
    fake_ollama(COUNT)
    with session(doubts=False) as db:
        asked = db.ask("The best stores?")
        assert db.ask("by age", continue_run=asked.run_id).question == "The best stores (by age)?"


async def test_cancelling_stops_the_model_and_closes_the_trace(session, fake_ollama, home):
    server = fake_ollama(HANG)
    with session() as db:
        task = asyncio.create_task(db.ask_async(ASKED))
        await asyncio.to_thread(server.chatting.wait, 30)
        task.cancel()
        assert await asyncio.to_thread(server.hung_up.wait, 30)
    [trace] = (home / "traces").iterdir()
    assert read_trace(trace)[-1].answer.status == "cancelled"


def test_sql_and_the_schema_need_no_model(session, tmp_path):
    (file := tmp_path / "pets.csv").write_text("name,age\nRex,3\n")
    with session(file) as db:
        assert [table.name for table in db.schema().tables] == ["pets"]
        assert db.sql("DELETE FROM pets").status == "refused"
        file.write_text("name,age\nRex,3\nTom,4\n")
        assert db.sql("SELECT sum(age) FROM pets").rows == [[7]]
        assert "Cannot reach Ollama" in db.ask("How many pets?").error


def test_misuse_is_an_error_that_names_it(session):
    with pytest.raises(nl2sql.SourceError, match="absent"):
        session("absent.csv")
    with pytest.raises(nl2sql.UsageError, match="no setting `efort`"):
        session(efort="fast")
    with session() as db, pytest.raises(nl2sql.UsageError, match="no effort 'quick'"):
        db.ask(ASKED, effort="quick")
    with pytest.raises(nl2sql.UsageError, match="closed"):
        db.ask(ASKED)
