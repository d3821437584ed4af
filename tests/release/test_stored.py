"""Every version must open the samples in stored/, which are never edited."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.evaluation.reply_cache import ReplyCache
from nl2sql.evaluation.results import result_file
from nl2sql.reports.report_file import ReportFile
from nl2sql.settings import load_settings
from nl2sql.sources.files.ambiguity import answers_file, recall
from nl2sql.trace.files import read_trace
from nl2sql.trace.langfuse.outbox import Receipt, Ticket
from nl2sql.trace.marks import read_mark
from nl2sql.trace.records import Records
from nl2sql.ui import remembered
from nl2sql.ui.themes import load_themes

STORED = Path(__file__).with_name("stored") / "1"
TRACES = sorted(STORED.parent.glob("*/traces/*"))


@pytest.fixture
def settings(home):
    shutil.copytree(STORED, home, dirs_exist_ok=True)
    return load_settings(knowledge=home / "knowledge.toml")


def holds(now, then):
    """Whether all that was stored is still there. More may have been added."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("path", TRACES, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_trace_opens_whole(path, cli):
    assert holds([event.model_dump(mode="json") for event in read_trace(path)], lines(path))
    assert cli("trace", "show", path, "--format", "markdown").code == 0


def test_results_and_cached_replies_open_whole(settings, home):
    results = [
        each.model_dump(mode="json") for each in result_file(home / "results.jsonl").resume()
    ]
    assert results and holds(results, lines(STORED / "results.jsonl"))
    assert len(ReplyCache(home / "replies.jsonl")._kept) == len(lines(STORED / "replies.jsonl"))


def test_settings_and_what_was_taught_open(settings):
    assert (settings.max_rows, settings.keys) == (5000, {"step_mode": "ctrl+g"})
    assert remembered.recall(settings.folders).theme == "light"
    assert load_themes(settings.folders)[0]["orange"].primary == "#FF8800"
    assert read_mark(settings, "run") is True
    assert [entry.texts for entry in KnowledgeFile(settings, []).read().entries] == [
        ("best products", "by the highest average of reviews.stars"),
        ("How many orders?", "SELECT count(*) FROM orders"),
    ]


def test_a_files_reading_and_langfuses_records_open(settings, home):
    (home / "readings").mkdir()
    shutil.copy(STORED / "reading.json", answers_file(settings, Path("sales.csv")))
    assert recall(settings, Path("sales.csv")) == {"date_order:sold": "dmy"}
    assert Records(home, Ticket).read("ticket").send_values is False
    assert Records(home, Receipt).read("receipt").state == "scored"


def test_a_report_opens_whole_and_runs(settings, cli):
    path = STORED.with_name("reports") / "1.toml"
    assert holds(ReportFile(path, settings).read().model_dump(), tomllib.loads(path.read_text()))
    assert cli("report", path, "--set", "year=2024", "--out", "out.md").code == 0
    assert "Why did revenue drop in 2024?" in Path("out.md").read_text()


def test_corrected_keys_open():
    path = STORED.with_name("2") / "knowledge.toml"
    known = KnowledgeFile(load_settings(knowledge=path), []).read()
    assert [entry.texts for entry in known.entries] == [("units", "sum(order_lines.quantity)")]
    assert [tuple(each.model_dump().values()) for each in known.keys] == [
        ("orders", "buyer", "customers", "id"),
        ("orders", "store_id", "", ""),
    ]
