import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.agent.session import Session
from nl2sql.settings import Effort, load_settings
from tests.support.scripted import ScriptedModel, summary

NUMBERS = st.integers(0, 12) | st.integers(0, 10**7)


def numbers_in(text):
    return {int(found.replace(",", "")) for found in re.findall(r"\d[\d,]*", text)}


@pytest.fixture
def session(home):
    async def opened():
        session = await Session.open([], load_settings(doubts=False, intent=False, examples=0))
        await session.indexed()
        return session

    return asyncio.run(opened())


@given(
    rows=st.lists(NUMBERS, min_size=1, max_size=4),
    asked=NUMBERS,
    claimed=st.lists(NUMBERS, max_size=2),
    is_grouped=st.booleans(),
)
def test_no_summary_holds_a_number_from_nowhere(session, rows, asked, claimed, is_grouped):
    sql = f"SELECT unnest({rows}) AS n"
    said = " and ".join(f"{n:,}" if is_grouped else str(n) for n in [rows[0], *claimed])

    async def answered():
        model = ScriptedModel(sql, summary(f"It is {said}."))
        return await session.ask(f"Orders over {asked}?", model.models, Effort.FAST).execute()

    told, known = asyncio.run(answered()).summary, {*rows, len(rows), asked}
    assert numbers_in(told) <= known and len(rows) in numbers_in(told)
    assert told.startswith("It is") or not set(claimed) <= {*rows, asked}
