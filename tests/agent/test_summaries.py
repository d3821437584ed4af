import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.agent.runs import question_run
from nl2sql.agent.workspace import Workspace
from nl2sql.settings import Effort, load_settings
from tests.support.scripted import ScriptedModel, summary

NUMBERS = st.integers(0, 12) | st.integers(0, 10**7)


def numbers_in(text):
    return {int(found.replace(",", "")) for found in re.findall(r"\d[\d,]*", text)}


@pytest.fixture
def summary_of(home):
    settings = load_settings(doubts=False, intent=False, examples=0)
    with asyncio.Runner() as runner:
        workspace = runner.run(Workspace.open([], settings))

        def ask(question, *replies):
            run = question_run(workspace, question, ScriptedModel(*replies).models, Effort.FAST)
            return runner.run(run.execute()).summary

        yield ask


@given(
    rows=st.lists(NUMBERS, min_size=1, max_size=4),
    asked=NUMBERS,
    claimed=st.lists(NUMBERS, max_size=2),
    is_grouped=st.booleans(),
)
def test_no_summary_holds_a_number_from_nowhere(summary_of, rows, asked, claimed, is_grouped):
    sql = f"SELECT unnest({rows}) AS n"
    said = " and ".join(f"{n:,}" if is_grouped else str(n) for n in [rows[0], *claimed])
    told = summary_of(f"Wie viele sind über {asked}?", sql, summary(f"It is {said}."))
    known = {*rows, len(rows), asked}
    assert numbers_in(told) <= known and (len(rows) == 1 or len(rows) in numbers_in(told))
    assert told.startswith("It is") or not set(claimed) <= {*rows, asked}


def test_a_count_of_different_keys_has_a_share_if_each_is_in_one_group(summary_of):
    sql = "SELECT status, count(DISTINCT {}) AS n FROM orders GROUP BY 1"
    assert "of their total" in summary_of("Orders by status?", sql.format("order_id"))
    assert "of their total" not in summary_of("Customers by status?", sql.format("customer_id"))
