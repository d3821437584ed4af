import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.agent.replies.parts import without_thinking
from nl2sql.agent.replies.sql_text import find_sql
from nl2sql.agent.replies.tool_calls import text_tool_calls
from nl2sql.agent.tools import TOOL_SPECS
from nl2sql.models.chat import Reply
from nl2sql.sources.schema import literal

CASES = tomllib.loads(Path(__file__).with_name("replies.toml").read_text())


def sql_in(text, dialect="duckdb"):
    return find_sql(without_thinking(Reply(text=text)).text, dialect)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
@pytest.mark.parametrize("name", CASES)
def test_the_sql_is_found(name, dialect):
    assert sql_in(CASES[name]["reply"], dialect) == CASES[name].get("sql")


pieces = st.sampled_from([";", "'", '"', "--", "/*", "\n", ". ", "SELECT ", "This is the end", "("])


@given(
    stored=st.lists(pieces, max_size=6).map("".join),
    before=st.sampled_from(["", "Here's one:\n", "<think>SELECT 0;</think>", "I select well.\n"]),
    fence=st.sampled_from(["{}", "{};", "```sql\n{}\n```", "```\n{};\n```"]),
    after=st.sampled_from(["", "\nThis query isn't slow.", "\n\nNote: it filters."]),
)
def test_no_string_or_wrapping_changes_the_sql(stored, before, fence, after):
    sql = f"SELECT a FROM t WHERE b = {literal(stored)}"
    assert sql_in(before + fence.format(sql) + after) == sql


@given(
    st.lists(pieces | st.sampled_from(["```", "{", "WITH x AS ", "FROM t"]) | st.text(max_size=4))
)
def test_whatever_is_found_was_in_the_reply(parts):
    text = "".join(parts)
    assert (find_sql(text, "duckdb") or "") in text


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "search_value", "arguments": {"term": "Lyon"}}</tool_call>',
        'Let me look.\n```json\n{"name": "search_value", "parameters": {"term": "Lyon"}}\n```',
        '{"function": {"name": "search_value", "arguments": "{\\"term\\": \\"Lyon\\"}"}}',
        'Thought: look\nAction: search_value\nAction Input: {"term": "Lyon"}',
        "Action: search_value\nAction Input: Lyon",
        "search_value('Lyon')",
        '`search_value(term="Lyon")`',
        '{search_value "Lyon"}',
    ],
)
def test_a_call_is_read_in_the_forms_that_models_write(text):
    [call] = text_tool_calls(text, list(TOOL_SPECS.values()))
    assert (call.name, call.arguments) == ("search_value", {"term": "Lyon"})


@pytest.mark.parametrize("text", ["SELECT\ncount(a)\nFROM t", """SELECT '{"name": "x"}'"""])
def test_sql_is_not_taken_for_a_call(text):
    assert text_tool_calls(text, list(TOOL_SPECS.values())) == []
