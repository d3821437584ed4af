"""A run spends by how fast its model is seen to write."""

import pytest

from nl2sql.models.chat import Reply
from tests.support.events import of_kind

FOUR = "SELECT count(*) FROM stores"
EMPTY = "SELECT city FROM stores WHERE store_id > 99"


async def spent(scripted_run, rate, *queries, **flags):
    replies = [Reply(text=sql, tokens_per_second=rate) for sql in queries or [FOUR] * 3]
    flags = {"effort": "balanced", "abilities": {"thinking": True}} | flags
    flags["question"] = "Wie viele Filialen gibt es?"  # No sentence of ours sums that up.
    run, _ = await scripted_run(*replies, **flags)
    assert (await run.execute()).rows == [[4]]
    calls = of_kind(run, "model_requested")
    return run, ["think" if each.sampling.think else each.purpose for each in calls]


@pytest.mark.parametrize(
    ("rate", "flags", "calls"),
    [
        (8, {}, ["act"]),
        (8, {"effort": "fast"}, ["act"]),
        (8, {"review": "always"}, ["act", "review"]),
        (8, {"effort": "thorough"}, ["act", "act", "act", "review", "explain"]),
        (8, {"quick_rate": 0}, ["act", "think", "explain"]),
        (25, {}, ["act", "act", "explain"]),
        (60, {}, ["act", "think", "explain"]),
        (60, {"thinking": False}, ["act", "act", "explain"]),
    ],
)
async def test_the_calls_follow_the_observed_rate(scripted_run, rate, flags, calls):
    assert (await spent(scripted_run, rate, **flags))[1] == calls


async def test_a_slow_model_still_gets_another_candidate_for_a_doubt(scripted_run):
    _, calls = await spent(scripted_run, 8, EMPTY, EMPTY, FOUR, tool_rounds=0)
    assert calls == ["act", "revise", "act"]


async def test_the_trace_says_what_was_left_out_and_why(scripted_run):
    run, _ = await spent(scripted_run, 8)
    review, summary = (event.verdict.message for event in of_kind(run, "verdict_given"))
    assert review == "At 8 tokens a second, the balanced effort does not review."
    assert summary.startswith("At 8 tokens a second, the balanced effort does not ask the model")


async def test_the_date_is_told_only_with_a_question_that_may_need_it(talking):
    talk = await talking()
    await talk.say("How many orders are overdue?", "SELECT count(*) FROM orders")
    assert "Today is 2026-03-15." in talk.last_turn
    await talk.say("How many stores opened in May 2020?", FOUR)
    assert "Today" not in talk.prompt
