"""Every front end gets the same lifecycle, and is asked only through its callbacks."""

import json
from contextlib import aclosing
from pathlib import Path

import pytest

import nl2sql
from nl2sql.agent.assistant import Assistant
from nl2sql.agent.conversation import Request
from nl2sql.agent.efforts import BUDGETS
from nl2sql.agent.front_end import FrontEnd
from nl2sql.catalog.knowledge.entries import SavedExample
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.settings import Effort, load_settings
from tests.support.scripted import ScriptedModel

ASKED, FOUR, SAVED = "How many stores?", "SELECT count(*) FROM stores", "SELECT 777 AS n"
PLAN = json.dumps(
    {"tables": ["stores"], "columns": [], "joins": [], "filters": [], "aggregates": [], "order": []}
)


@pytest.fixture(autouse=True)
def brief(home, monkeypatch):
    monkeypatch.setenv("NL2SQL_SUMMARY", "false")
    monkeypatch.setenv("NL2SQL_DOUBTS", "false")


@pytest.fixture
def saved():
    KnowledgeFile(load_settings(), []).put(SavedExample(question=ASKED, sql=SAVED))


class Obliging(FrontEnd):
    """Takes the last choice of whatever it is asked, and notes each call."""

    def __init__(self):
        self.calls = []

    def run_starting(self, run):
        self.calls.append(run.start.question)

    async def clarify(self, previous):
        self.calls.append(previous.asked_back.question)
        return previous.then(str(len(previous.asked_back.choices)))

    async def pick_model(self, missing):
        self.calls.append(missing.name)
        return missing.installed[-1]

    async def settle(self, ambiguity):
        self.calls.append(ambiguity.option)
        return ambiguity.choices[-1]


async def opened(front_end, *names, models=None, **flags):
    assistant = Assistant(load_settings(**flags), front_end, models=models)
    await assistant.sources.open(names)
    return aclosing(assistant)


def by_command(cli, pipeline):
    flags = ["--pipeline"] if pipeline else []
    return json.loads(cli("ask", ASKED, "--format", "json", *flags).out)


def by_argument(_, pipeline):
    with nl2sql.connect() as session:
        return session.ask(ASKED, pipeline=pipeline).as_json()


def by_setting(_, pipeline):
    with nl2sql.connect(pipeline=pipeline) as session:
        return session.ask(ASKED).as_json()


@pytest.mark.parametrize("ask", [by_command, by_argument, by_setting])
def test_the_pipeline_runs_its_chain_even_for_a_saved_question(ask, cli, fake_ollama, saved):
    fake_ollama(PLAN, FOUR)
    assert ask(cli, pipeline=False)["rows"] == [[777]]
    chained = ask(cli, pipeline=True)
    assert (chained["rows"], chained["saved"]) == ([[4]], False)
    assert chained["decomposition"]["tables"] == ["stores"]


def test_an_evaluation_never_scores_a_saved_answer(cli, fake_ollama, saved):
    fake_ollama(FOUR)
    Path("questions.csv").write_text(f"question,gold_sql\n{ASKED},{FOUR}\n")
    cli("eval", "questions.csv", "--out", "out.jsonl", "--effort", "fast")
    assert json.loads(Path("out.jsonl").read_text())["rows"] == [[4]]


async def test_a_saved_answer_needs_no_provider(saved):
    async with await opened(FrontEnd()) as assistant:
        assert (await assistant.ask(Request(ASKED))).saved
        assert assistant.models.provider is None


async def test_a_picked_reading_runs_even_in_the_pipeline():
    async with await opened(FrontEnd()) as assistant:
        assert (await assistant.ask(Request(ASKED, sql=SAVED), pipeline=True)).rows == [[777]]


async def test_it_asks_back_until_the_question_is_clear():
    front_end = Obliging()
    async with await opened(front_end, models=ScriptedModel(FOUR).models) as assistant:
        answer = await assistant.ask(Request("What are the best?"), Effort.FAST)
    assert front_end.calls[1::2] == ['"best" of what?', 'How should "best" be measured?']
    assert (answer.status, answer.question) == ("answered", front_end.calls[-1])


async def test_own_words_settle_a_phrase_that_a_pick_would_leave_open():
    async with await opened(FrontEnd(), models=ScriptedModel(FOUR).models) as assistant:
        asked = await assistant.ask(Request("What are the best?"))
        request = assistant.request("stores", continue_run=asked.run_id)
        assert (await assistant.ask(request, Effort.FAST)).status == "answered"


async def test_the_front_end_picks_a_model_and_settles_a_file(fake_ollama):
    server, front_end = fake_ollama("SELECT month(day) FROM days", models=["tiny"]), Obliging()
    Path("days.csv").write_text("day\n01/02/2026\n")
    async with await opened(front_end, "days.csv") as assistant:
        answer = await assistant.ask(Request("Which month is the day in?"), Effort.FAST)
    assert front_end.calls[:2] == ["date_order", "qwen3:8b"]
    assert (answer.rows, server.chats[0]["model"]) == ([[1]], "tiny")


@pytest.mark.parametrize("sql", [FOUR, "SELECT cty FROM stores", "DROP TABLE stores"])
async def test_the_users_sql_comes_out_the_same_with_a_trace_and_without(sql):
    async with await opened(FrontEnd()) as assistant:
        traced, plain = await assistant.run_sql(sql, "Mine"), await assistant.query(sql)
    assert (plain.status, plain.sql, plain.rows) == (traced.status, sql, traced.rows)
    assert (plain.error or "").partition("\nCorrect the query")[0] == (traced.error or "")


def test_every_effort_has_a_budget():
    assert list(BUDGETS) == list(Effort)
