import json

import pytest

from nl2sql.agent.runs import question_run, sql_run
from nl2sql.agent.tools import TOOL_SPECS
from nl2sql.agent.workspace import Workspace
from nl2sql.models.chat import Reply, ToolCall
from nl2sql.settings import Effort, load_settings
from nl2sql.trace.langfuse.disclosure import TOOL_NAMES, masked_sql
from tests.support.scripted import ScriptedModel, call, review, summary

# Every stored text starts alike, so that one search finds any of them, in any case.
# The start is long enough not to turn up by chance in the payload's ids and times.
MARKERS = [b"zqxj", b"86753"]
WARDS = """patient,ward,fee
Zqxjalice,Zqxjnorth,8675301
Zqxjbob,Zqxjsouth,8675302
Zqxjcarol,Zqxjnorth,8675303
"""
GOOD = (
    "SELECT patient AS zqxjalias, fee FROM wards -- Zqxjcomment\n"
    "WHERE ward = 'Zqxjnorth' AND fee > 8675300"
)


@pytest.fixture(params=[True, False], ids=["native tools", "text tools"])
async def revealing_runs(request, tmp_path, monkeypatch):
    """Make runs that put a value in every place that can hold one."""
    monkeypatch.setattr("nl2sql.agent.stages.ground._hints", lambda *_: ["ward = 'Zqxjnorth'"])
    (tmp_path / "wards.csv").write_text(WARDS)
    # Doubts would ask for replies past the script.
    settings = load_settings(doubts=False, tools_first=request.param)
    workspace = await Workspace.open([str(tmp_path / "wards.csv")], settings, "Zqxjbob is a VIP")
    odd_calls = (
        ToolCall(name="search_value", arguments={"term": "Zqxjalice", "Zqxjbob": ["Zqxjcarol"]}),
        ToolCall(name="Zqxjalice", arguments={}),
        ToolCall(name="run_query", arguments={"sql": "SELECT * FROM wards WHERE fee = 8675301"}),
    )
    model = ScriptedModel(
        call("get_distinct_values", table="wards", column="patient"),
        Reply(tool_calls=odd_calls, thinking="Perhaps Zqxjalice."),
        "SELECT CAST(patient AS INTEGER) FROM wards",  # The engine's error quotes a value.
        "Zqxjalice, I think.",
        f"For Zqxjalice:\n```sql\n{GOOD}\n```",
        "PIVOT wards ON ward IN ('Zqxjnorth', 'Zqxjsouth') USING sum(fee)",
        GOOD,
        review("Zqxjbob is missing."),
        summary("Zqxjalice and Zqxjcarol."),
        "CLARIFY: Which ward? | Zqxjnorth | Zqxjsouth",
        native_tools=request.param,
    )
    own = "SELECT 'Zqxjalice'::INTEGER"
    return [
        question_run(workspace, "Wer ist in der ersten Station?", model.models, Effort.BALANCED),
        question_run(workspace, "Which patients are there?", model.models, Effort.FAST),
        sql_run(workspace, own, own),
    ]


def everything_sent(receiver):
    return b"".join(request.body for request in receiver.requests).lower()


async def test_by_default_values_are_sent(receiver, revealing_runs, queued, send):
    for run in revealing_runs:
        await queued(run)
    send()
    for value in (
        b"zqxjbob is a vip",
        b"zqxjalias",
        b"zqxjcomment",
        b"perhaps zqxjalice",
        b"8675303",
    ):
        assert value in everything_sent(receiver)


async def test_no_value_is_in_any_byte_sent(receiver, revealing_runs, queued, send, monkeypatch):
    monkeypatch.setenv("NL2SQL_LANGFUSE_SEND_VALUES", "false")
    asked, unclear, own = [await queued(run) for run in revealing_runs]
    assert send().runs == 3
    assert [marker for marker in MARKERS if marker in everything_sent(receiver)] == []

    root, *spans = receiver.spans_of(asked)
    assert (root["input"], root["output"]["sql"]) == (
        "Wer ist in der ersten Station?",
        "SELECT patient AS name1, fee FROM wards\nWHERE ward = ? AND fee > ?",
    )
    tools = [(span.name, span["input"]) for span in spans if span["type"] == "tool"]
    assert tools[0] == ("get_distinct_values", {"table": "wards", "column": "patient"})
    explain = next(span for span in reversed(spans) if span["type"] == "generation")
    assert "wards(patient, ward, fee)" in explain["input"][0]["content"]
    assert "Question: Wer ist in der ersten Station?" in json.dumps(explain["input"])
    assert explain["usage_details"] == {"input": 900, "output": 4}
    assert receiver.scores_of(asked)["doubts"]["comment"] == "review: [left out]"
    statuses = [receiver.spans_of(run_id)[0]["output"]["status"] for run_id in (unclear, own)]
    assert statuses == ["clarify", "failed"]


def test_every_tool_is_known_by_name():
    assert set(TOOL_SPECS) == TOOL_NAMES


@pytest.mark.parametrize(("when_run", "when_sent"), [(False, True), (True, False)])
async def test_the_stricter_setting_wins(
    receiver, scripted_run, queued, outbox, send, when_run, when_sent
):
    run, _ = await scripted_run("SELECT count(*) FROM stores WHERE city = 'Zqxjalice'")
    await queued(run, langfuse_send_values=when_run)
    outbox(langfuse_send_values=when_sent).enqueue_unsent()
    assert send(langfuse_send_values=when_sent).runs == 1
    assert b"value-not-stored" in everything_sent(receiver)  # a doubt that quotes the value
    assert b"zqxj" not in everything_sent(receiver)


@pytest.mark.parametrize(
    ("dialect", "sql", "masked"),
    [
        (
            "duckdb",
            "select count(*) from T where a in (1.5, 'x')",
            "SELECT COUNT(*) FROM T WHERE a IN (?, ?)",
        ),
        ("duckdb", "SELECT $$Oslo$$, e'Oslo', DATE '2020-01-01'", "SELECT ?, ?, DATE ?"),
        (
            "duckdb",
            "SELECT /* Oslo */ o.a FROM t o GROUP BY 1",
            "SELECT name1.a FROM t name1 GROUP BY ?",
        ),
        ("duckdb", "SELECT {Oslo: 1}, Oslo(a) <> 2", "SELECT {name1: ?}, name1(a) <> ?"),
        ("sqlite", 'SELECT "a" FROM t WHERE a = "Order"', 'SELECT "a" FROM t WHERE a = name1'),
        ("sqlite", "SELECT x'4f736c6f', [Oslo]", "SELECT ?, name1"),
        ("duckdb", "SELECT 'Oslo", "[left out]"),
        ("duckdb", "", ""),
    ],
)
def test_a_masked_query_keeps_only_its_shape(dialect, sql, masked):
    assert masked_sql(sql, dialect, {"t", "a"}) == masked
