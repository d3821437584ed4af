import asyncio
import json
import re

import pytest

from nl2sql.folders import shipped
from nl2sql.trace.files import read_trace
from tests.support.scripted import call

TRICKY = 'Which "stores" [x](y) <b>|</b> ```?'


@pytest.fixture
def record(scripted_run):
    async def make(question):
        run, _ = await scripted_run(
            call("search_value", term="lyon"), "FROM stores", question=question
        )
        await run.execute()
        return run

    return lambda question=TRICKY: asyncio.run(make(question))


def test_the_list_is_newest_first_and_survives_bad_files(cli, record, home):
    record("Which stores?")
    torn = record("宽" * 8000)
    torn.path.write_bytes(torn.path.read_bytes()[:-9])
    (home / "traces/0.jsonl").write_text("junk")
    listed = json.loads(cli("trace", "list", "--format", "json").out)
    assert [(run["question"], run["status"]) for run in listed] == [
        ("宽" * 8000, "unfinished"),
        ("Which stores?", "answered"),
        ("", "unreadable"),
    ]


def test_reports_keep_the_users_text_as_text(cli, record):
    record()
    assert "stores.city = 'Lyon'" in cli("trace", "show", "last").out
    markdown = cli("trace", "show", "last", "--format", "markdown").out
    assert markdown.startswith(r'# Which "stores" \[x\](y) \<b\>\|\</b\> \`\`\`?')
    assert "| 4 | Riverside Cookshop | Lyon | 2023-03-01 |" in markdown
    mermaid = cli("trace", "show", "last", "--format", "mermaid").out
    labels = re.findall(r'^    s\d+\W+?"(.*)"', mermaid, re.M)
    assert len(labels) == mermaid.count("-->") + 1 > 8
    assert not re.search(r'["<>\[\]`|]', "".join(labels))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"kind": "run_started", "format": 3}\n', "Upgrade nl2sql"),
        ("a,b\n1,2\n", "not an nl2sql trace"),
        ("", "not an nl2sql trace"),
        (None, "There is no run"),
    ],
)
@pytest.mark.parametrize("command", ["show", "open"])
def test_a_trace_that_cannot_be_opened_says_why(cli, tmp_path, command, content, expected):
    if content is not None:
        (tmp_path / "t.jsonl").write_text(content)
    ran = cli("trace", command, tmp_path / "t.jsonl")
    assert ran.code == 2 and expected in ran.err


def test_prune_removes_only_what_it_is_asked_to(cli, record):
    old, new = record(), record()
    assert cli("trace", "prune").code == 2
    assert cli("trace", "prune", "--older-than", 1).out == ""
    assert cli("trace", "prune", "--keep", 1, "--dry-run").out == f"{old.start.run_id}\n"
    assert old.path.exists()
    cli("trace", "prune", "--keep", 1)
    assert (old.path.exists(), new.path.exists()) == (False, True)


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("tool-call", r"\d tool "),
        ("repair", r"model +repair"),
        ("chart", r"RAN 12 rows"),
        ("vote", r"CHOSEN.*(2 of [345]|3 of [45])"),
    ],
)
def test_the_shipped_runs_show_what_they_are_named_for(cli, name, sign):
    assert re.search(sign, cli("trace", "show", name).out)
    assert read_trace(shipped("traces") / f"{name}.jsonl")[-1].answer.status == "answered"
