"""The user's measures come before our guesses, and a guess is kept only on their say."""

import pytest

from nl2sql.agent.conversation import Request
from nl2sql.agent.learning import keep_terms
from nl2sql.catalog.knowledge.entries import SavedExample
from tests.support.events import observations, of_kind

REVENUE = "sum(order_lines.quantity * order_lines.unit_price)"
NET = "sum(order_lines.quantity * order_lines.unit_price * 0.8)"
UNITS = "sum(order_lines.quantity)"
SQL = f"SELECT {REVENUE} FROM order_lines"


@pytest.fixture
def taught(talking):
    def start(meanings, *names, **flags):
        notes = "".join(f"\n- **{name}**: `{meaning}`" for name, meaning in meanings.items())
        return talking(*names, notes=f"## Terms{notes}" if notes else "", doubts=False, **flags)

    return start


def grounding(talk):
    return of_kind(talk.run, "grounded")[-1]


def measures(talk):
    bound = talk.workspace.definitions(talk.workspace.knowledge.read()).bound
    return [each.term.term for each in bound if each.kind == "measure"]


async def test_choices_begin_with_the_measures_that_can_rank_the_thing(taught):
    meanings = {"units sold": UNITS, "headcount": "count(employees.employee_id)", "takings": NET}
    talk = await taught(meanings | {"best stores": "by the highest takings"})
    choices = (await talk.say("Who are our top suppliers?")).clarification.choices
    assert choices[:2] == ["by the highest takings", "by the highest units sold"]
    assert not any(word in " ".join(choices) for word in ("quantity", "headcount", "best stores"))
    await talk.say("1", SQL)
    assert grounding(talk).terms == {"takings": NET}


async def test_the_reading_that_is_assumed_brings_its_term(taught):
    talk = await taught({"revenue": NET}, assume=True)
    answer = await talk.say("What are the worst products?", SQL)
    assert answer.assumptions == ['"worst products" is taken as: by the lowest revenue']
    assert grounding(talk).terms == {"revenue": NET}


async def test_a_ranking_that_names_a_measure_is_not_vague(taught):
    talk = await taught({"takings": NET})
    assert (await talk.say("Which products have the best takings?", SQL)).status == "answered"


async def test_the_only_way_to_rank_is_assumed(taught, tmp_path):
    (tmp_path / "clubs.csv").write_text("club,result\nA,win\n")
    talk = await taught({"wins": "count(*) FILTER (WHERE result = 'win')"}, tmp_path)
    answer = await talk.say("Which are the best clubs?", "SELECT club FROM clubs")
    assert answer.assumptions == ['"best clubs" is taken as: by the highest wins']


async def test_real_notes_put_revenue_with_its_discount_first(talking, public_data):
    notes = (public_data / "analyst/bikestore.md").read_text()
    talk = await talking(public_data / "bikestore/csv", notes=notes)
    choices = (await talk.say("top brands")).clarification.choices
    assert choices[:2] == ["by the highest revenue", "by the highest units sold"]
    assert "list_price" not in " ".join(choices)


@pytest.mark.parametrize(
    ("question", "word"),
    [("Which store earned the most?", "earned"), ("Sales by store?", "Sales")],
)
@pytest.mark.parametrize("name", ["revenue", "takings"])
async def test_a_word_for_money_is_the_users_one_measure_of_it(taught, question, word, name):
    others = {"units sold": UNITS, "tax": f"{NET} * 0.2", "basket": f"{NET} / {UNITS}"}
    talk = await taught(others | {name: NET})
    answer = await talk.say(question, SQL)
    assert answer.assumptions == [f'"{word}" is taken as your term "{name}".']
    found = grounding(talk)
    assert (found.terms, found.proposed, observations(talk.run)) == ({name: NET}, {}, [])


@pytest.mark.parametrize(
    ("meanings", "question"),
    [
        ({"gross sales": REVENUE, "net revenue": NET}, "Which store earned the most?"),
        ({"revenue": NET}, "How much revenue has each store earned?"),
        ({"revenue": NET}, "How much did we spend on products?"),
        ({}, "How much did we spend on products?"),
    ],
)
async def test_no_meaning_is_taken_where_it_is_unclear_or_given(taught, meanings, question):
    talk = await taught(meanings)
    await talk.say(question, SQL)
    assert (grounding(talk).assumptions, grounding(talk).proposed) == ([], {})


@pytest.mark.parametrize("word", ["revenue", "earned"])
async def test_a_proposal_is_told_stated_and_saved_only_when_kept(taught, word):
    talk = await taught({})
    answer = await talk.say(f"Total {word} in each store?", SQL)
    assert grounding(talk).proposed == {word: REVENUE}
    assert f'"{word}" means {REVENUE}' in talk.last_turn
    assert answer.assumptions == [f'Nothing defines "{word}", so it is taken as {REVENUE}.']
    assert not talk.workspace.knowledge.path.exists()
    keep_terms(talk.workspace.knowledge, talk.run.events)
    answer = await talk.put(Request("What is our revenue?"), SQL)
    assert (measures(talk), answer.assumptions, grounding(talk).proposed) == (["revenue"], [], {})


async def test_a_proposal_that_the_query_ignored_is_not_claimed(taught):
    talk = await taught({})
    answer = await talk.say("What is our revenue?", "SELECT sum(unit_price) FROM order_lines")
    assert answer.assumptions[0].endswith("taken as SUM(order_lines.unit_price).")


async def test_a_refusal_of_a_proposed_measure_is_overruled(taught):
    talk = await taught({})
    answer = await talk.say("What is our revenue?", "Sorry, there is no revenue column.", SQL)
    assert answer.sql == SQL


async def test_a_saved_example_that_has_the_word_wins_over_a_proposal(taught):
    talk = await taught({})
    example = SavedExample(question="Our revenue?", sql=f"SELECT {NET} FROM order_lines")
    talk.workspace.knowledge.put(example)
    await talk.say("Our revenue in 2025?", SQL)
    assert grounding(talk).proposed == {} and NET in talk.last_turn


@pytest.mark.parametrize(
    ("question", "refusals", "typed", "kept"),
    [
        ("What are the best products?", [], "1", "best products"),
        ("What are the best products?", [], "2", "best products"),
        ("What is our profit?", ["I can't compute a profit."], "quantity * unit_price", "profit"),
    ],
)
async def test_a_kept_clarification_is_a_measure(taught, question, refusals, typed, kept):
    talk = await taught({})
    await talk.say(question, *refusals)
    await talk.say(typed, SQL)
    keep_terms(talk.workspace.knowledge, talk.run.events)
    assert measures(talk) == [kept]


async def test_the_model_is_told_what_a_term_is_built_on_and_never_a_circle(taught):
    meanings = {"revenue": NET, "whale": "revenue > 900", "yin": "yang + 1", "yang": "yin - 1"}
    talk = await taught(meanings)
    await talk.say("Which customers are whales, and what is their yin?", SQL)
    assert grounding(talk).terms == {"whales": "revenue > 900", "revenue": NET}


async def test_a_term_that_is_taken_for_a_column_is_repaired_by_its_own_meaning(taught):
    talk = await taught({"revenue": NET})
    await talk.say("What is each store's revenue?", "SELECT total_revenue FROM stores", SQL)
    repair = talk.model.requests[1].messages[-1].content
    assert f"It means {NET}" in repair and "JOIN order_lines" in repair
    assert "Use order_lines.quantity" not in repair
