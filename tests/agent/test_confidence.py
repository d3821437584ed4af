"""An answer's level follows from agreement, doubts, repairs and the reply's probability."""

import pytest

from nl2sql.models.chat import Reply
from nl2sql.trace.steps import steps_of
from tests.support.events import of_kind
from tests.support.scripted import review

FOUR, ALSO_FOUR = "SELECT count(*) FROM stores", "SELECT count(store_id) FROM stores"
SIX, SEVEN = "SELECT count(*) FROM suppliers", "SELECT count(*) + 3 FROM stores"
EMPTY = "SELECT city FROM stores WHERE store_id > 99"
TIED = "SELECT city FROM stores ORDER BY store_id > 0 LIMIT 1"


def sure(sql):
    return Reply(text=sql, logprob=-0.1)


def unsure(sql):
    return Reply(text=sql, logprob=-9)


def purposes(run):
    return [event.purpose for event in of_kind(run, "model_requested")]


@pytest.mark.parametrize(
    ("replies", "effort", "level", "reason"),
    [
        ([sure(FOUR)], "fast", "high", "little hesitation"),
        ([unsure(FOUR), unsure(ALSO_FOUR)], "balanced", "high", "2 of 2 candidates agree"),
        ([unsure(FOUR)], "fast", "medium", "The model hesitated"),
        ([FOUR], "fast", "medium", "no second candidate confirms it"),
        (["SELECT nope FROM stores", sure(FOUR)], "fast", "medium", "had to be corrected"),
        ([SIX, FOUR, ALSO_FOUR, review()], "balanced", "medium", "1 candidate gave other rows"),
        ([SIX, FOUR, SEVEN, review()], "balanced", "low", "2 other candidates"),
        ([sure(EMPTY)] * 4, "fast", "low", "It has 2 doubts"),
    ],
)
async def test_a_level_comes_with_its_reason(scripted_run, replies, effort, level, reason):
    run, _ = await scripted_run(*replies, effort=effort, tool_rounds=0)
    confidence = (await run.execute()).as_json()["confidence"]
    assert confidence["level"] == level and reason in " ".join(confidence["reasons"])
    green = [step.kind for step in steps_of(run.events) if step.tone == "good"]
    assert green == (["end"] if level == "high" else [])


async def test_no_call_is_spent_past_the_top_level(scripted_run):
    run, _ = await scripted_run(sure(FOUR), FOUR, effort="balanced")
    await run.execute()
    assert purposes(run) == ["act"]


async def test_a_thorough_run_cross_checks_all_the_same(scripted_run):
    run, _ = await scripted_run(sure(FOUR), FOUR, FOUR, review(), effort="thorough")
    await run.execute()
    assert purposes(run) == ["act", "act", "act", "review"]


async def test_a_tie_is_told_and_costs_no_call(scripted_run):
    run, _ = await scripted_run(sure(TIED), question="Which city comes first?")
    answer = await run.execute()
    assert [doubt.rule for doubt in answer.doubts] == ["tie-at-limit"]
    assert (answer.confidence.level, purposes(run)) == ("low", ["act"])


async def test_a_note_on_the_data_leaves_the_level_alone(scripted_run):
    sql = "SELECT count(*) FROM employees WHERE manager_id > 0"
    run, _ = await scripted_run(sure(sql), question="How many employees have a manager?")
    answer = await run.execute()
    assert answer.confidence.level == "high" and "no manager_id" in answer.data_notes[0]
    assert [step.title for step in steps_of(run.events) if step.word == "NOTE"] == answer.data_notes


async def test_a_word_that_the_data_lacks_is_a_reason_and_no_doubt(talking):
    talk = await talking()
    sql = "SELECT store_name FROM stores WHERE city = 'Lyon'"
    answer = await talk.say("Who trades in Lyon?", sure(sql))
    assert (answer.doubts, answer.confidence.level) == ([], "medium")
    assert answer.confidence.reasons == ["No table, column or stored value matches 'trades'."]


async def test_a_measure_that_nobody_defined_is_not_sure(talking):
    talk = await talking()
    sql = "SELECT sum(quantity * unit_price) FROM order_lines"
    answer = await talk.say("What is our revenue?", sure(sql))
    assert answer.confidence.level == "medium"
    assert 'Nothing defines "revenue".' in answer.confidence.reasons
