import pytest

from nl2sql.errors import UsageError

STORES = "SELECT count(*) FROM stores"


@pytest.mark.parametrize(
    ("question", "status", "said"),
    [
        ("What is the capital of Peru?", "off_topic", "'capital'"),
        ("Write a poem about the sea", "off_topic", "'poem'"),
        ("Delete all cancelled orders", "refused", "only reads"),
        ("Please set the price of every product to 0", "refused", "only reads"),
        ("What are the best products?", "clarify", "order_lines.quantity * order_lines.unit_price"),
        ("Which stores are doing well?", "clarify", "number of orders"),
        ("Which products are cheap?", "clarify", "products.price below its average"),
        ("List the recent orders", "clarify", "orders.ordered_on in the last 30 days"),
        ("What can I ask?", "answered", "9 tables"),
        ("Where are prices?", "answered", "order_lines.unit_price and products.price"),
        ("Describe the stores table", "answered", "4 columns"),
    ],
)
async def test_these_are_settled_with_no_model_call(talking, question, status, said):
    talk = await talking()
    answer = await talk.say(question)
    assert (answer.status, talk.model.requests) == (status, [])
    assert said in answer.summary


@pytest.mark.parametrize(
    "question",
    [
        "How many stores?",
        "List the stores, and their cities as well",
        "List the products as well as their suppliers",
        "How many orders were successful?",
        "How many customers are active?",
        "Top 3 products by revenue",
        "Which is the most expensive product?",
        "What is the total number of orders for the top 2 stores?",
        "What are the naems of the stores?",
        "Which order was placed most recently?",
        "Describe the store Lyon",
        "Where are the stores?",
        "What is the capital of France?",
        "Give the names of the shops founded after 2020",
        "Ile mamy sklepów?",
    ],
)
async def test_a_clear_question_costs_one_call(talking, question):
    talk = await talking(doubts=False)
    answer = await talk.say(question, STORES)
    assert (answer.status, answer.doubts, len(talk.model.requests)) == ("answered", [], 1)


async def test_asking_a_declined_question_again_puts_it_to_the_model(talking):
    talk = await talking()
    await talk.say("What is the capital of Peru?")
    answer = await talk.say("what is the capital of Peru", STORES)
    assert answer.status == "answered" and "off-topic" in [doubt.rule for doubt in answer.doubts]


async def test_a_choice_rewrites_the_question(talking):
    talk = await talking()
    asked = (await talk.say("What are the best products?")).clarification
    with pytest.raises(UsageError, match="no choice 9"):
        await talk.say("9")
    answer = await talk.say("2", STORES, STORES, STORES)
    assert answer.question == f"What are the best products ({asked.choices[1]})?"
    assert answer.question in talk.last_turn


async def test_the_model_asks_back_three_times_at_most(talking):
    talk = await talking(doubts=False)
    for number, typed in enumerate(["How many stores?", "big ones", "by area"]):
        answer = await talk.say(typed, *[f"CLARIFY: Which, {number}? | all | some"] * 2)
        assert (answer.status, len(answer.clarification.history)) == ("clarify", number)
    answer = await talk.say("in metres", "CLARIFY: Which now? | all | some", STORES)
    assert (answer.rows, answer.assumptions) == ([[4]], ["Which now? It is taken as: all"])


async def test_assuming_says_which_reading_it_took(talking):
    talk = await talking(assume=True, doubts=False)
    answer = await talk.say("What are the best products?", STORES)
    assert answer.assumptions[0].startswith('"best products" is taken as: by the highest total')


async def test_a_failed_query_is_no_need_for_clarification(talking):
    talk = await talking(repairs=0)
    answer = await talk.say("How many stores?", "SELECT zzz FROM qqq", "CLARIFY: Eh? | a | b")
    assert (answer.status, answer.clarification) == ("failed", None)


async def test_a_models_delete_is_not_repaired(talking):
    talk = await talking()
    answer = await talk.say("How many stores?", "DELETE FROM stores", STORES)
    assert (answer.status, len(talk.model.requests)) == ("refused", 1)


async def test_candidates_that_disagree_are_offered_as_readings(talking):
    talk = await talking(review="never", candidates=2)
    every, distinct = (f"SELECT count({d}customer_id) FROM orders" for d in ("", "DISTINCT "))
    answer = await talk.say("How many customers ordered?", every, distinct, effort="balanced")
    assert answer.status == "answered" and len(answer.clarification.choices) == 2
    assert ((await talk.say("2")).sql, talk.model.requests) == (distinct, [])


async def test_the_pipeline_plans_compiles_and_retries_once(talking):
    talk = await talking(pipeline=True)
    plan = '{"tables": ["stores"], "columns": [], "joins": [], "filters": [], '
    plan += '"aggregates": ["count(*)"], "order": []}'
    answer = await talk.say("How many stores?", plan, "SELECT zzz FROM qqq", STORES)
    assert (answer.rows, answer.decomposition.aggregates) == ([[4]], ["count(*)"])
    assert [request.tools for request in talk.model.requests] == [()] * 3
