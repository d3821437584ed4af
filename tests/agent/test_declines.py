"""A model's refusal is held against the catalog, and what it assumes is passed on."""

import pytest

from nl2sql.agent.replies.drafts import draft_of
from nl2sql.models.chat import Reply
from tests.support.events import of_kind, verdicts

FOUR = "SELECT count(*) FROM stores"
REVENUE = "SELECT sum(l.quantity * unit_price) FROM order_lines l"
SALARIES = "What salaries do the employees have?"
REFUSALS = [
    "UNANSWERABLE: what the database lacks",
    "UNANSWERABLE what the database lacks",
    "OFF TOPIC: The provided schema does not include a year column.",
    "I'm sorry, but the tools cannot do that.",
    "```sql\nUNANSWERABLE: The schema does not have a count.\n```",
    "```sql\n-- The schema does not contain this, so I cannot select it\n```",
    "```sql\nSELECT 'There is no count column in the schema' AS answer;\n```",
]


@pytest.mark.parametrize("refusal", REFUSALS)
async def test_a_refusal_that_names_nothing_missing_is_overruled(scripted_run, refusal):
    run, model = await scripted_run(refusal, FOUR)
    answer = await run.execute()
    assert (answer.rows, answer.doubts) == ([[4]], [])
    assert verdicts(run)[0] == ("meaning", "failed", "no-sql")
    assert [event.sql for event in of_kind(run, "check_requested")] == [FOUR]
    assert model.requests[1].sampling.reply_schema["required"] == ["sql"]


async def test_a_model_that_only_refuses_fails_and_is_not_believed(scripted_run):
    run, _ = await scripted_run(*[REFUSALS[0]] * 9)
    answer = await run.execute()
    assert answer.status == "failed" and "named nothing that the data lacks" in answer.error


@pytest.mark.parametrize(
    ("reply", "status", "reason"),
    [
        ("UNANSWERABLE: no salaries are stored", "unanswerable", "no salaries are stored"),
        (
            "```sql\n-- There is no salary.\n```",
            "unanswerable",
            "There is no salary.",
        ),
        ("CLARIFY: Paid how? | by day | by hour", "clarify", "Paid how?\n1. by day\n2. by hour"),
    ],
)
async def test_two_true_declines_end_the_run(scripted_run, reply, status, reason):
    run, _ = await scripted_run(reply, reply, FOUR, question=SALARIES, effort="balanced")
    answer = await run.execute()
    assert (answer.status, answer.reason) == (status, reason)


async def test_one_true_decline_is_a_doubt_beside_the_answer(scripted_run):
    run, _ = await scripted_run("I cannot find a salary.", FOUR, question=SALARIES)
    answer = await run.execute()
    assert (answer.rows, [doubt.rule for doubt in answer.doubts]) == ([[4]], ["declined"])


@pytest.mark.parametrize(
    ("question", "invented", "may_decline"),
    [(SALARIES, "salary", True), ("What do the employees have?", "salary", False)],
)
async def test_a_way_out_is_offered_only_for_a_name_made_up_from_the_question(
    scripted_run, question, invented, may_decline
):
    run, model = await scripted_run(f"SELECT {invented} FROM employees", FOUR, question=question)
    await run.execute()
    repair = model.requests[1]
    assert ("holds nothing about 'salaries'" in repair.messages[-1].content) == may_decline
    assert repair.sampling.prefill != may_decline


async def test_a_measure_that_is_taken_for_a_column_is_asked_about_and_the_answer_used(talking):
    talk = await talking()
    replies = ["SELECT sum(total_revenue) FROM orders"] * 3
    answer = await talk.say("What was our revenue?", *replies)
    assert (answer.status, answer.clarification.phrase) == ("clarify", "revenue")
    choice = "the total of order_lines.quantity * order_lines.unit_price"
    assert answer.clarification.choices == [choice]
    answer = await talk.say("1", REVENUE)
    assert (answer.status, answer.assumptions) == ("answered", [])
    assert f"revenue ({choice})" in talk.last_turn


async def test_no_meaning_is_guessed_for_a_profit(talking):
    answer = await (await talking()).say("What is our profit?", "I can't compute a profit.")
    assert (answer.clarification.phrase, answer.clarification.choices) == ("profit", [])


async def test_where_nobody_can_be_asked_the_meaning_that_was_taken_is_stated(talking):
    answer = await (await talking(assume=True)).say("Our revenue?", "Revenue is missing.", REVENUE)
    taken = "sum(order_lines.quantity * order_lines.unit_price)"
    assert answer.assumptions == [f'Nothing defines "revenue", so it is taken as {taken}.']


async def test_a_measure_that_the_notes_define_is_neither_asked_about_nor_assumed(talking):
    talk = await talking(notes="## Terms\n- **revenue**: `sum(order_lines.quantity * unit_price)`")
    answer = await talk.say("What was our revenue?", "I cannot find revenue.", REVENUE)
    assert (answer.status, answer.assumptions) == ("answered", [])


@pytest.mark.parametrize(
    ("reply", "stated"),
    [
        (
            f"Sure. I assume all are open.\n```sql\n{FOUR}\n```",
            ["I assume all are open."],
        ),
        (
            f"Assuming all are open, here's one:\n```sql\n{FOUR}\n```",
            ["Assuming all are open"],
        ),
        (f"```sql\n-- Assuming one row a store\n{FOUR}\n```", ["Assuming one row a store"]),
        (f"```sql\n{FOUR} /* assumes no twins */ WHERE true\n```", ["assumes no twins"]),
        (f"```sql\n{FOUR} WHERE city <> '-- assume this'\n```", []),
        (f"Here it is:\n```sql\n{FOUR}\n```", []),
    ],
)
def test_an_assumption_is_read_from_prose_or_a_comment(reply, stated):
    assert draft_of(Reply(text=reply), "How many?", "duckdb", []).assumptions == stated


async def test_only_the_chosen_querys_assumptions_reach_the_answer(scripted_run):
    wrong = "I assume a shops table.\n```sql\nSELECT count(*) FROM shops\n```"
    run, _ = await scripted_run(wrong, f"I assume that all are open.\n```sql\n{FOUR}\n```")
    assert (await run.execute()).assumptions == ["I assume that all are open."]
