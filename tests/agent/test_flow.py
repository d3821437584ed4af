import pytest

from nl2sql.errors import ModelError
from tests.support.events import of_kind, verdicts
from tests.support.scripted import review, summary

FOUR, ALSO_FOUR = "SELECT count(*) FROM stores", "SELECT count(store_id) AS n FROM stores"
SIX, SEVEN = "SELECT count(*) FROM suppliers", "SELECT count(*) + 3 AS n FROM stores"
EMPTY = "SELECT city FROM stores WHERE city = 'Oslo'"
GERMAN = "Wie viele Filialen gibt es?"  # The model sums up a question in another language.
ENDLESS = "SELECT count(*) FROM orders a, orders b, orders c, orders d WHERE random() > 2"


def purposes(run):
    return [event.purpose for event in of_kind(run, "model_requested")]


async def test_fast_takes_the_first_candidate_and_shows_that_it_skipped_the_review(scripted_run):
    run, _ = await scripted_run(FOUR)
    answer = await run.execute()
    assert (answer.status, answer.rows, answer.summary) == (
        "answered",
        [[4]],
        "The number of stores is 4.",
    )
    assert verdicts(run)[:2] == [("execution", "passed", "run"), ("meaning", "skipped", "review")]


async def test_fast_passes_over_a_candidate_with_a_doubt(scripted_run):
    run, _ = await scripted_run(EMPTY, EMPTY, FOUR)
    answer = await run.execute()
    assert (answer.sql, answer.doubts) == (FOUR, [])


async def test_balanced_stops_when_two_agree_by_their_rows(scripted_run):
    run, _ = await scripted_run(FOUR, ALSO_FOUR, effort="balanced")
    answer = await run.execute()
    assert answer.agreement.model_dump() == {"agree": 2, "of": 2}
    assert purposes(run) == ["act", "act"]
    assert [event.provisional for event in of_kind(run, "result_chosen")] == [True, False]


async def test_a_provisional_result_that_is_outvoted_says_so(scripted_run):
    run, model = await scripted_run(SIX, FOUR, ALSO_FOUR, review(), effort="balanced")
    assert (await run.execute()).rows == [[4]]
    assert [event.replaces for event in of_kind(run, "result_chosen")] == [None, 1, None]
    assert ("meaning", "passed", "review") in verdicts(run)
    assert len({request.sampling.temperature for request in model.requests[:3]}) == 3


async def test_the_second_and_third_candidates_think_and_the_fourth_plans(scripted_run):
    replies = [SIX, FOUR, ALSO_FOUR, FOUR]
    run, model = await scripted_run(*replies, effort="thorough", abilities={"thinking": True})
    await run.execute()
    asked = [
        (r.sampling.think, "Plan the query" in r.messages[-1].content) for r in model.requests[:4]
    ]
    assert asked == [(False, False), (True, False), (True, False), (False, True)]


async def test_thorough_votes_among_five_and_always_reviews(scripted_run):
    run, _ = await scripted_run(SIX, FOUR, SEVEN, "no plan", SIX, SIX, review(), effort="thorough")
    assert (await run.execute()).agreement.model_dump() == {"agree": 3, "of": 5}
    run, _ = await scripted_run(FOUR, FOUR, FOUR, review(), effort="thorough")
    await run.execute()
    assert purposes(run) == ["act", "act", "act", "review"]


async def test_every_call_shares_one_prefix_and_one_context(scripted_run):
    run, model = await scripted_run("SELECT nope FROM stores", SIX, FOUR, FOUR, effort="balanced")
    await run.execute()
    assert {"repair", "review"} < set(purposes(run))
    assert len({repr((r.messages[0], r.tools, r.context_tokens)) for r in model.requests}) == 1


async def test_a_repair_gets_the_engines_error_and_the_nearest_names(scripted_run):
    run, model = await scripted_run("SELECT store_nam FROM stores", FOUR, mends=False)
    assert (await run.execute()).rows == [[4]]
    assert "not found" in model.requests[1].messages[-1].content
    assert "stores.store_name" in model.requests[1].messages[-1].content
    [verdict] = of_kind(run, "check_finished")[0].verdicts
    assert verdict.sql[slice(*verdict.span)] == "store_nam"


async def test_repairs_are_limited_and_the_failure_names_its_cause(scripted_run):
    run, _ = await scripted_run(*(f"SELECT nope{n} FROM stores" for n in range(9)))
    answer = await run.execute()
    assert purposes(run) == ["act", "repair", "repair"] * 2
    assert answer.status == "failed"
    assert "nope5" in answer.error and "Rephrase" in answer.error


async def test_replies_with_no_sql_fail_with_a_next_step(scripted_run):
    run, _ = await scripted_run(*["I would rather not."] * 6)
    answer = await run.execute()
    assert (answer.status, answer.sql) == ("failed", None)
    assert "no complete SQL" in answer.error and "try another model" in answer.error


async def test_a_query_past_its_time_limit_runs_once(scripted_run):
    run, _ = await scripted_run(*[ENDLESS] * 9, effort="balanced", query_timeout=0.5)
    answer = await run.execute()
    assert "time limit of 0.5 s" in answer.error and "NL2SQL_QUERY_TIMEOUT" in answer.error
    assert purposes(run) == ["act", "repair"]


async def test_a_write_is_refused_and_not_repaired(scripted_run):
    run, _ = await scripted_run("DELETE FROM stores", FOUR)
    assert (await run.execute()).status == "refused"
    assert purposes(run) == ["act"]


async def test_a_review_can_ask_for_a_fix(scripted_run):
    run, model = await scripted_run(SIX, review("Wrong table."), FOUR, review(), review="always")
    answer = await run.execute()
    assert (answer.rows, answer.doubts) == ([[4]], [])
    assert SIX in model.requests[1].messages[-2].content
    assert "count_star()\n6" in model.requests[1].messages[-1].content
    assert "Wrong table." in model.requests[2].messages[-1].content


async def test_fixes_that_the_review_also_rejects_leave_the_answer_with_a_doubt(scripted_run):
    no = review("Still wrong.")
    run, _ = await scripted_run(SIX, no, FOUR, no, SEVEN, no, SIX, review="always")
    answer = await run.execute()
    assert purposes(run).count("fix") == 2
    assert (answer.sql, [doubt.rule for doubt in answer.doubts]) == (SIX, ["review"])
    assert answer.agreement.model_dump() == {"agree": 1, "of": 3}


async def test_balanced_asks_for_one_fix(scripted_run):
    no = review("Wrong.")
    run, _ = await scripted_run(SIX, EMPTY, EMPTY, no, FOUR, no, SEVEN, effort="balanced")
    assert (await run.execute()).sql == SIX
    assert purposes(run) == ["act", "act", "act", "review", "fix", "review"]


async def test_a_review_never_overrides_candidates_that_agree(scripted_run):
    run, _ = await scripted_run(FOUR, FOUR, review("No."), SIX, effort="balanced", review="always")
    assert (await run.execute()).sql == FOUR
    assert "fix" not in purposes(run)


async def test_a_review_settles_a_tie(scripted_run):
    run, _ = await scripted_run(SIX, FOUR, SEVEN, review("No."), review(), effort="balanced")
    answer = await run.execute()
    assert (answer.sql, answer.doubts) == (FOUR, [])


@pytest.mark.parametrize("reply", ["{nonsense", ModelError("It went away.")])
async def test_a_review_or_summary_that_fails_never_fails_the_run(scripted_run, reply):
    run, _ = await scripted_run(FOUR, reply, reply, review="always", question=GERMAN)
    answer = await run.execute()
    assert (answer.status, answer.summary) == ("answered", "The number of stores is 4.")
    assert verdicts(run)[1:] == [
        ("meaning", "skipped", "review"),
        ("meaning", "skipped", "summary"),
    ]


async def test_a_summary_that_invents_a_number_is_replaced(scripted_run):
    run, _ = await scripted_run(FOUR, summary("Es gibt 40 Filialen."), question=GERMAN)
    assert "40" not in (await run.execute()).summary


async def test_rows_in_hand_outlive_the_model_server(scripted_run):
    run, _ = await scripted_run(FOUR, *[ModelError("It went away.")] * 3, effort="balanced")
    assert (await run.execute()).rows == [[4]]
