"""Proposed terms are kept, and last month's taken over, only by a command that says so."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.settings import load_settings

LINES = "item,quantity,price\npan,2,10\n"
REVENUE = "sum(lines.quantity * lines.price)"
RELEASED = Path(__file__).parents[1] / "release/stored/1"


@pytest.fixture(autouse=True)
def scripted(home, fake_ollama, monkeypatch):
    for name, value in {"DOUBTS": "false", "SUMMARY": "false", "EFFORT": "fast"}.items():
        monkeypatch.setenv(f"NL2SQL_{name}", value)
    fake_ollama(*[f"SELECT {REVENUE} FROM lines"] * 9)


def export(folder, text=LINES, table="lines"):
    Path(folder).mkdir()
    Path(folder, f"{table}.csv").write_text(text)
    return str(Path(folder).resolve())


def teach(source, **meanings):
    file = KnowledgeFile(load_settings(), [source])
    for name, meaning in meanings.items():
        file.put(Term(term=name, meaning=meaning))
    return file


def saved(cli, source):
    listed = json.loads(cli("knowledge", "-s", source, "--format", "json").out)
    return {each["term"]: each["meaning"] for each in listed["terms"]}


def command_in(said):
    [line] = [line for line in said.splitlines() if ": nl2sql knowledge" in line]
    return shlex.split(line.partition(": nl2sql ")[2])


def is_offered(cli, source):
    return "--take-terms" in cli("knowledge", "-s", source).err


@pytest.fixture
def january(cli):
    source = export("january")
    cli("ask", "What is our revenue?", "-s", source, "--keep-term")
    return source


def test_a_proposal_is_kept_by_the_command_that_the_answer_names(cli):
    source = export("january")
    said = cli("ask", "What is our revenue?", "-s", source).err
    assert saved(cli, source) == {}
    assert REVENUE in cli(*command_in(said)).err
    assert saved(cli, source) == {"revenue": REVENUE}
    cli("ask", "What is our revenue?", "-s", source)
    assert "no term to keep" in cli("knowledge", "--keep", "last").err


def test_next_months_export_takes_the_terms_by_the_command_that_the_notice_names(cli, january):
    teach(january, bargain="what the owner calls cheap", gift="anything free")
    february = export("it's february", "item,quantity,price\npot,1,30\n")
    teach(february, gift="wrapped")
    said = cli("ask", "How many lines?", "-s", february).err
    assert f'2 terms for {january}, which has the same tables: "revenue", "bargain".' in said
    assert saved(cli, february) == {"gift": "wrapped"}
    cli(*command_in(said))
    assert saved(cli, february) == saved(cli, january) | {"gift": "wrapped"}
    assert not is_offered(cli, february)


def test_a_declined_offer_is_not_repeated_but_can_still_be_taken(cli, january):
    february, march = export("february"), export("march")
    cli("knowledge", "-s", february, "--decline-terms")
    assert (is_offered(cli, february), is_offered(cli, march)) == (False, True)
    cli("knowledge", "-s", february, "--take-terms")
    assert saved(cli, february) == {"revenue": REVENUE}


def test_an_unrelated_source_is_offered_nothing_though_the_terms_would_fit(cli, january):
    teach(january, bargain="what the owner calls cheap")
    other = export("other", "quantity,price,ticker,broker,side\n1,2,A,B,buy\n")
    assert not is_offered(cli, other)
    assert "No source with the same tables" in cli("knowledge", "-s", other, "--take-terms").err


def test_a_lone_file_may_be_named_after_its_month(cli):
    january = export("january", table="jan")
    cli("ask", "What can I ask?", "-s", january)
    teach(january, bulk="quantity > 5")
    assert is_offered(cli, export("february", table="feb"))


@pytest.mark.parametrize(
    ("meanings", "offered"),
    [
        ({"revenue": REVENUE, "bargain": "whatever is cheap"}, True),
        ({"revenue": REVENUE, "heavy": "launches.mass > 5"}, False),
        ({"dear": "price > 5"}, False),
        ({"bargain": "whatever is cheap"}, False),
    ],
)
def test_with_no_runs_to_go_by_the_terms_themselves_must_fit(cli, meanings, offered):
    teach("/gone/january", **meanings)
    assert is_offered(cli, export("february")) == offered


def test_terms_and_traces_of_the_release_are_offered(cli, home, demo_file):
    shutil.copytree(RELEASED / "traces", home / "traces")
    (home / "knowledge").mkdir()
    shutil.copy(RELEASED / "knowledge.toml", KnowledgeFile(load_settings(), []).path)
    shutil.copy(demo_file, "shop.duckdb")
    cli("knowledge", "-s", "shop.duckdb", "--take-terms")
    assert list(saved(cli, "shop.duckdb")) == ["best products"]


def test_damaged_files_stop_no_question_and_are_left_alone(cli, home, january):
    (home / "knowledge/other.toml").write_text("[[")
    (home / "traces/zzz.jsonl").write_text(f'{{"source_names": {json.dumps([january])}, "tab')
    february = export("february")
    assert is_offered(cli, february)
    (answers := home / "knowledge/offers.json").write_text('{"version": 2}')
    assert cli("ask", "How many lines?", "-s", february).code == 0
    assert "newer nl2sql" in cli("knowledge", "-s", february, "--decline-terms").err
    assert answers.read_text() == '{"version": 2}'


def test_a_saved_term_that_is_built_on_one_of_the_notes_is_not_stale(cli):
    source = export("january")
    Path(source, "schema.md").write_text(f"## Terms\n- **revenue**: `{REVENUE}`")
    teach(source, whale="revenue > 900")
    listed = json.loads(cli("knowledge", "-s", source, "--format", "json").out)
    assert listed["terms"][0]["stale"] is None
