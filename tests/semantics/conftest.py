import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from nl2sql.agent.workspace import Workspace
from nl2sql.settings import load_settings

NOTES = """\
## Terms
- **takings**: `sum(tickets.people * tickets.fare)`
- **fare per head**: `takings / sum(tickets.people)`
- **slow crossing**: `crossings.fuel > 15 AND crossings.docked_on > crossings.sailed_on`
"""


@pytest.fixture(scope="session", params=["duckdb", "sqlite"])
def ferry_file(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("ferries") / f"ferries.{request.param}"
    script = Path(__file__).with_name("ferries.sql").read_text()
    if request.param == "duckdb":
        duckdb.connect(path).execute(script).close()
    else:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
    return path


@pytest.fixture
async def ferries(ferry_file):
    workspace = await Workspace.open([str(ferry_file)], load_settings(), NOTES)
    await workspace.indexed()
    return workspace
