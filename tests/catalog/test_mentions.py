import pytest

from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.mentions import mentions
from nl2sql.settings import load_settings

PLACES = """city,state,kind
New York,NY,harbour
York,IN,name
São Paulo,SP,market
Philadelphia,PA,market
Newark,NJ,harbour
"""


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("How many in new york?", ["New York"]),
        ("Is York bigger than New York?", ["York", "New York"]),
        ("Anything in sao paulo?", ["São Paulo"]),
        ("Anything in Philadelpia?", ["Philadelphia"]),
        ("Which are in New Jersey?", ["NJ"]),
        ("List the harbours", ["harbour"]),
        ("Which are in 'IN'?", ["IN"]),
        ("What is in each city, by kind?", []),
        ("Anything in Oslo?", []),
    ],
)
async def test_the_values_that_a_question_names(tmp_path, question, values):
    (tmp_path / "places.csv").write_text(PLACES, encoding="utf-8")
    workspace = await Workspace.open([str(tmp_path / "places.csv")], load_settings())
    await workspace.indexed()
    assert [mention.value for mention in mentions(question, workspace.catalog)] == values
