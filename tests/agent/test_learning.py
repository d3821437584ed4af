import pytest

from nl2sql.agent.conversation import Request
from nl2sql.agent.learning import example_of, keep_terms
from nl2sql.catalog.knowledge.entries import SavedExample, Term

ASKED = "How many orders were placed in 2025?"
SQL = "SELECT count(*) FROM orders WHERE year(ordered_on) = 2025"
OTHER = "SELECT count(*) FROM orders"


async def test_nothing_is_learned_unasked(talking):
    talk = await talking(doubts=False)
    await talk.say("What are the best products?")
    await talk.say("1", OTHER)
    assert not talk.workspace.knowledge.path.exists()


async def test_a_confirmed_question_runs_its_sql_with_no_model(talking):
    talk = await talking()
    await talk.say(ASKED, SQL)
    talk.workspace.knowledge.put(example_of(talk.previous))
    answer = await talk.put(Request("how many orders  were placed in 2025"))
    assert (answer.saved, answer.sql, talk.model.requests) == (True, SQL, [])


@pytest.mark.parametrize(
    ("saved", "asked"),
    [
        (ASKED, ASKED.replace("in 2025", "before 2025")),
        ("Count orders last year", "Count orders last year"),
    ],
)
async def test_a_near_or_dated_question_only_sees_it_as_an_example(talking, saved, asked):
    talk = await talking(doubts=False)
    talk.workspace.knowledge.put(SavedExample(question=saved, sql=SQL))
    answer = await talk.say(asked, OTHER)
    assert (answer.saved, answer.sql) == (False, OTHER) and SQL in talk.last_turn


async def test_a_confirmed_follow_up_is_no_shortcut(talking):
    talk = await talking(doubts=False)
    await talk.say("How many orders?", OTHER)
    await talk.say("only 2025", SQL)
    talk.workspace.knowledge.put(example_of(talk.previous))
    await talk.say("How many stores?", "SELECT count(*) FROM stores")
    assert not (await talk.say("only 2025", OTHER)).saved


async def test_a_kept_term_is_not_asked_again(talking):
    talk = await talking(doubts=False)
    await talk.say("What are the best products?")
    await talk.say("the ones with five stars", OTHER)
    keep_terms(talk.workspace.knowledge, talk.run.events)
    answer = await talk.put(Request("Name our best products"), OTHER)
    assert answer.status == "answered"
    assert '"best products" means the ones with five stars' in talk.last_turn


async def test_what_no_longer_binds_is_left_out(talking):
    talk = await talking(doubts=False)
    talk.workspace.knowledge.put(SavedExample(question=ASKED, sql="SELECT gone FROM orders"))
    talk.workspace.knowledge.put(Term(term="placed", meaning="orders.vanished > 0"))
    answer = await talk.say(ASKED, OTHER)
    assert not answer.saved and "gone" not in talk.prompt and "vanished" not in talk.prompt


async def test_a_defined_term_wins_over_a_stored_value(talking, public_data):
    talk = await talking(public_data / "spacex/spacex_launches.db")
    sql = "SELECT count(*) FROM launches WHERE payload_kg > 5000"
    answer = await talk.say("How many heavy launches have we flown?", sql)
    assert "payload_kg > 5000" in talk.last_turn and "Falcon Heavy" not in talk.last_turn
    assert (answer.rows, answer.doubts) == ([[6]], [])


async def test_long_notes_are_retrieved_by_section(talking):
    filler = "".join(f"## Topic {n}\n\n{'Nothing of note. ' * 30}\n\n" for n in range(60))
    talk = await talking(notes=f"{filler}## Stores\n\nLyon is a franchise.", doubts=False)
    await talk.say("How many stores are a franchise?", OTHER)
    assert "Lyon is a franchise." in talk.last_turn and "Topic 7" not in talk.prompt
