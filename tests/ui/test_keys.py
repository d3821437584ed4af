from pathlib import Path

import pytest

FILES = {
    "ports.csv": "id,name\n1,Oban\n2,Wick\n3,Uig\n",
    "yards.csv": "id,town\n1,Leith\n2,Leith\n",
    "boats.csv": "id,port_id,[b]maker\n10,1,2\n11,2,1\n",
}


@pytest.fixture
def fleet():
    folder = Path("fleet").absolute()
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


def key_of(user, column):
    return user.main.state.workspace.catalog.table("boats").column(column).key


async def test_an_inferred_key_is_corrected_removed_and_restored(using, fleet):
    async with using(fleet) as user:
        await user.sees("Inferred keys boats.port_id", "schema")
        await user.press("escape", "1", "G", "r")
        await user.sees("boats.port_id → ports.id (inferred)")
        await user.sees("1 Point it at yards.id")
        await user.press("1")
        await user.sees("Your keys boats.port_id", "schema")
        assert key_of(user, "port_id") == "→ yards.id"
    async with using(fleet) as user:
        assert key_of(user, "port_id") == "→ yards.id"
        await user.press("escape", "1", "G", "r", "G", "up", "enter")
        await user.sees("boats.port_id no longer points")
        assert key_of(user, "port_id") == ""
        await user.press("r", "G", "enter")
        await user.sees("Inferred keys boats.port_id", "schema")
    assert {path.name: path.read_text() for path in fleet.iterdir()} == FILES


async def test_a_typed_key_is_held_against_the_names_and_the_data(using, fleet):
    async with using(fleet) as user:
        await user.press("escape", "1", "r")
        await user.sees("A key belongs to a column.")
        await user.press("right", "down", "down", "down", "r", "G", "enter")
        await user.enter("yard.id")
        await user.sees("The nearest is yards.id.")
        await user.enter("yards.town")
        await user.sees("yards.town has repeated or missing values")
        await user.press("enter")
        assert not user.main.state.workspace.knowledge.path.exists()
        await user.press("r", "G", "enter")
        await user.enter("YARDS.id")
        await user.sees("boats.[b]maker now points at yards.id.")
        await user.sees("Your keys boats.[b]maker", "schema")


async def test_the_pane_lists_definitions_and_a_faulty_one_is_told(using, fleet):
    (fleet / "schema.md").write_text(
        "# Terms\n- fleet size: `count(boats.id)`\n- [b]far: `ports.name = '[i]Wick'`\n"
        "- tonnage: `sum(boats.tons)`"
    )
    async with using(fleet) as user:
        await user.sees("line 4: the term 'tonnage' is left out", "conversation")
        await user.sees("▾ Measures fleet size", "schema")
        await user.press("escape", "1", "slash", *"far", "enter", "down")
        assert "Measures" not in user.pane("schema")
        await user.sees("ports.name = '[i]Wick'", "column")
        await user.press("left")
        await user.sees("▸ Filters", "schema")


async def test_a_term_that_is_saved_appears_at_once(using, fleet):
    async with using(fleet) as user:
        await user.press("escape", "T", "n")
        await user.enter("harbours")
        await user.enter("count(ports.id)")
        await user.press("escape")
        await user.sees("▾ Measures harbours", "schema")
