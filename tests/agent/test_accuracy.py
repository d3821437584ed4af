"""Grounding, mends, doubts and the vote, as a run uses them."""

import pytest

from nl2sql.trace.comparison import candidates_of, last_change
from nl2sql.trace.moment import Moment
from nl2sql.trace.steps import steps_of
from tests.support.events import of_kind, verdicts
from tests.support.scripted import review

IN_LYON = "How many stores are there in lyon?"
RIGHT = "SELECT count(*) FROM stores WHERE city = 'Lyon'"
MISPLACED = "SELECT count(*) FROM stores WHERE store_name = 'Lyon'"
FOUR, SIX = "SELECT count(*) FROM stores", "SELECT count(*) FROM suppliers"


def purposes(run):
    return [event.purpose for event in of_kind(run, "model_requested")]


async def test_values_and_examples_follow_the_prefix_and_show_in_the_trace(scripted_run):
    run, model = await scripted_run(RIGHT, RIGHT, question=IN_LYON, effort="balanced")
    await run.execute()
    first, second = (request.messages[-1].content for request in model.requests[:2])
    [grounded] = of_kind(run, "grounded")
    assert grounded.hints == ["stores.city = 'Lyon'"]
    assert grounded.hints[0] in first and grounded.hints[0] in second
    assert (grounded.examples[0] in first) != (grounded.examples[0] in second)
    assert steps_of(run.events)[1].title.startswith("1 value, ")
    assert model.requests[0].messages[1:-1] == run.start.prefixes[0].worked != ()


async def test_each_part_of_the_prompt_has_a_switch(scripted_run):
    off = {"grounding": False, "examples": 0, "sample_values": False, "summary": False}
    run, model = await scripted_run(RIGHT, question=IN_LYON, **off)
    assert (await run.execute()).summary == "The number of stores is 1."
    [request] = model.requests
    assert "Lyon" not in repr(request.messages) and "SELECT count" not in repr(request.messages)


async def test_a_mend_costs_no_model_call_and_shows_as_a_diff(scripted_run):
    run, _ = await scripted_run("SELECT store_nam FROM stores", question="Stores?", summary=False)
    assert (await run.execute()).sql == "SELECT store_name FROM stores"
    assert purposes(run) == ["act"]
    before, after = last_change(steps_of(run.events))
    assert (before.sql, after.sql) == (
        "SELECT store_nam FROM stores",
        "SELECT store_name FROM stores",
    )


async def test_a_doubt_goes_back_and_a_better_query_takes_its_place(scripted_run):
    run, model = await scripted_run(MISPLACED, RIGHT, question=IN_LYON, summary=False)
    answer = await run.execute()
    assert (answer.sql, answer.doubts, purposes(run)) == (RIGHT, [], ["act", "revise"])
    assert "city" in model.requests[1].messages[-1].content


@pytest.mark.parametrize("revision", [MISPLACED, "SELECT nonsense FROM nowhere", "No idea."])
async def test_a_doubt_goes_back_once_and_stays_if_it_is_not_resolved(scripted_run, revision):
    run, _ = await scripted_run(MISPLACED, revision, MISPLACED, question=IN_LYON, summary=False)
    answer = await run.execute()
    assert (answer.sql, purposes(run)) == (MISPLACED, ["act", "revise", "act"])
    assert "Lyon" in answer.doubts[0].message
    assert candidates_of(run.events)[1].sql == MISPLACED
    moment = Moment.after(run.start, run.events[: of_kind(run, "result_chosen")[0].seq])
    assert (moment.sql, moment.failure) == (MISPLACED, None)


async def test_with_doubts_off_none_is_raised(scripted_run):
    run, _ = await scripted_run(MISPLACED, question=IN_LYON, doubts=False)
    assert (await run.execute()).doubts == []
    assert "doubt" not in [outcome for _, outcome, _ in verdicts(run)]


async def test_the_readings_that_lost_are_kept_beside_the_answer(scripted_run):
    run, _ = await scripted_run(FOUR, SIX, FOUR, review(), effort="balanced")
    [lost] = (await run.execute()).alternatives
    assert (lost.sql, str(lost)) == (SIX, "Candidate 2 lost. The number of suppliers is 6.")
