from datetime import date

import pytest

from nl2sql.agent.runs import sql_run
from nl2sql.catalog.periods import periods_in

RETURNED = "SELECT count(*) FROM orders WHERE status = 'returned'"
BY_STORE = "SELECT store_id, count(*) FROM orders WHERE status = 'returned' GROUP BY store_id"


@pytest.mark.parametrize(
    "typed",
    ["Only 2025", "now by store", "no, I meant net revenue", "How many of those are from Poland?"],
)
async def test_a_follow_up_builds_on_the_last_query(talking, typed):
    talk = await talking(doubts=False)
    await talk.say("How many orders were returned?", RETURNED)
    answer = await talk.say(typed, BY_STORE)
    assert answer.follows.sql == RETURNED and RETURNED in talk.prompt


async def test_a_new_topic_drops_the_old_filters(talking):
    talk = await talking(doubts=False)
    await talk.say("How many orders were returned?", RETURNED)
    answer = await talk.say("How many suppliers are there?", "SELECT count(*) FROM suppliers")
    assert answer.follows is None and RETURNED not in talk.prompt
    await talk.say("now by country", "SELECT country, count(*) FROM suppliers GROUP BY 1")
    assert RETURNED not in talk.prompt


async def test_a_filter_that_is_kept_from_the_last_query_is_not_doubted(talking):
    talk = await talking()
    await talk.say("How many orders were returned?", RETURNED)
    assert (await talk.say("now by store", BY_STORE)).doubts == []


async def test_a_long_conversation_stays_the_same_size(talking):
    talk = await talking(doubts=False)
    await talk.say("How many orders were returned?", RETURNED)
    sizes = []
    for _ in range(8):
        await talk.say("now by store", BY_STORE)
        sizes.append(len(talk.prompt))
    assert len(set(sizes[3:])) == 1


async def test_a_relative_date_is_shown_and_the_end_of_the_data_is_told(talking):
    talk = await talking()
    [[last]] = (
        await sql_run(talk.workspace, "SELECT max(opened_on) FROM stores", "x").execute()
    ).rows
    sql = "SELECT count(*) FROM stores WHERE opened_on BETWEEN '2026-02-01' AND '2026-02-28'"
    answer = await talk.say("How many stores opened last month?", sql, sql, sql, sql)
    assert answer.assumptions == ['"last month" is 2026-02-01 to 2026-02-28']
    assert "Today is 2026-03-15" in talk.prompt
    assert any(f"ends on {last}" in doubt.message for doubt in answer.doubts)


@pytest.mark.parametrize(
    ("phrase", "first", "last"),
    [
        ("last month", "2024-02-01", "2024-02-29"),
        ("this quarter", "2024-01-01", "2024-03-31"),
        ("last year", "2023-01-01", "2023-12-31"),
        ("last week", "2024-03-18", "2024-03-24"),
        ("the last 7 days", "2024-03-25", "2024-03-31"),
        ("the past month", "2024-03-01", "2024-03-31"),
        ("two months ago", "2024-01-01", "2024-01-31"),
        ("YTD", "2024-01-01", "2024-03-31"),
        ("yesterday", "2024-03-30", "2024-03-30"),
    ],
)
def test_a_period_is_its_dates(phrase, first, last):
    [period] = periods_in(f"Orders of {phrase}?", date(2024, 3, 31))
    assert (str(period.first), str(period.last)) == (first, last)


def test_the_last_month_of_something_is_not_relative_to_today():
    assert periods_in("Sales in the last month of 2023", date(2024, 3, 31)) == []
