import sqlite3
from contextlib import closing

import pytest

from nl2sql.models.chat import CHARACTERS_PER_TOKEN
from tests.support.events import observations, of_kind
from tests.support.scripted import call

SCHOOL = """
    CREATE TABLE pupils (pupil_id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE courses (course_id INTEGER PRIMARY KEY, title TEXT);
    CREATE TABLE x_link (a INTEGER REFERENCES pupils, b INTEGER REFERENCES courses);
    CREATE TABLE zq (label TEXT);
    CREATE TABLE hidden_gems (carat INTEGER);
    INSERT INTO zq VALUES ('Marrakesh');
"""
ONE = "SELECT count(*) FROM pupils"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.sqlite"
    columns = ", ".join(f"measurement_{n} REAL" for n in range(20))
    with closing(sqlite3.connect(path)) as db:
        others = "".join(f"CREATE TABLE sensor_{n} ({columns});" for n in range(120))
        db.executescript(f"BEGIN; {others} {SCHOOL} COMMIT;")
    return path


def kept(talk):
    return {each.table: each.why for each in of_kind(talk.run, "grounded")[-1].kept}


async def test_tables_are_chosen_by_words_values_paths_and_pins(talking, large):
    talk = await talking(large, doubts=False)
    await talk.say("Which pupils take courses in Marrakesh? See @hidden_gems", ONE)
    why = kept(talk)
    assert "pupils" in why["pupils"] and "Marrakesh" in why["zq"] and why["hidden_gems"] == "pinned"
    assert "x_link" in why and "sensor_7" not in talk.prompt


async def test_the_choice_keeps_to_its_budget(talking, large):
    talk = await talking(large, doubts=False, schema_tokens=500)
    await talk.say("What is the average measurement of each sensor?", ONE)
    assert 300 < len(of_kind(talk.run, "grounded")[0].ddl) / CHARACTERS_PER_TOKEN <= 500


async def test_the_model_reaches_the_rest_with_tools(talking, large):
    talk = await talking(large, doubts=False)
    await talk.say("How many pupils?", call("list_tables", term="gems"), ONE)
    assert observations(talk.run) == ["hidden_gems(carat)"]


async def test_a_query_that_names_a_table_left_out_has_the_choice_made_again(talking, large):
    talk = await talking(large, doubts=False)
    await talk.say("How many pupils?", "SELECT weight FROM hidden_gems", ONE)
    assert kept(talk)["hidden_gems"] == "named by a query"
    assert "carat" in "".join(message.content for message in talk.model.requests[1].messages)


async def test_a_schema_that_fits_is_not_pruned(talking):
    talk = await talking()
    await talk.say("How many stores?", "SELECT count(*) FROM stores")
    assert kept(talk) == {} and "list_tables" not in [t.name for t in talk.model.requests[0].tools]
