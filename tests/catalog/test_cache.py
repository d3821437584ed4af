import pytest

from nl2sql.agent.workspace import Workspace
from nl2sql.settings import load_settings


@pytest.fixture
async def towns(tmp_path):
    path = tmp_path / "towns.csv"
    path.write_text("town,people\nEly,20\nRye,4\n")
    await (await opened(path)).indexed()
    return path


async def opened(path):
    return await Workspace.open([str(path)], load_settings())


async def test_a_second_opening_has_the_index_at_once(towns):
    catalog = (await opened(towns)).catalog
    assert catalog.values.places("ely") == [(("towns", "town"), "Ely")]
    assert catalog.tables[0].row_count == 2


async def test_a_changed_source_is_indexed_again(towns):
    workspace = await opened(towns)
    towns.write_text("town,people\nDiss,20\nRye,4\n")
    assert await workspace.refresh()
    await workspace.indexed()
    for each in (workspace, await opened(towns)):
        assert sorted(each.catalog.values.spellings()) == ["diss", "rye"]


@pytest.mark.parametrize(
    "damage", [lambda t: t[:40], lambda t: t.replace('"version":3', '"version":4')]
)
async def test_a_damaged_or_newer_cache_is_built_again(towns, home, damage):
    [kept] = (home / "cache/catalogs").iterdir()
    kept.write_text(damage(kept.read_text()))
    workspace = await opened(towns)
    assert workspace.catalog.values.spellings() == []
    await workspace.indexed()
    assert (await opened(towns)).catalog.values.places("rye")
