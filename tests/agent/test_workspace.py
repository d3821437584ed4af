"""What the user has defined and corrected reaches the open source, and its faults reach them."""

from pathlib import Path

import pytest

import nl2sql
from nl2sql.agent.front_end import Unattended
from nl2sql.agent.source_keeper import SourceKeeper
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.knowledge.entries import KeyCorrection, Term
from nl2sql.catalog.knowledge.note_files import read_notes
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.settings import load_settings
from nl2sql.sources.schema import Schema

TERMS = """## Terms
- **units**: `sum(order_lines.quantity)`
- **weight**: `sum(order_lines.kilos)`
- **hen**: `egg + sum(order_lines.quantity)`
- **egg**: `hen + sum(order_lines.quantity)`
- **spread**: `no_such_function(order_lines.quantity)`
- **letters**: `sum(orders.status)`
- **bulky**: `order_lines.quantity >= 5`
- **regular**: someone who keeps coming back
"""
NO_STORE = KeyCorrection(table="orders", column="store_id")


@pytest.fixture
def terms():
    Path("terms.md").write_text(TERMS)
    return Path("terms.md")


def store_key(tables):
    return next(table for table in tables if table.name == "orders").column("store_id").key


async def test_each_faulty_definition_is_told_once_and_the_rest_work(terms):
    told = []
    keeper = SourceKeeper(load_settings(), Unattended(told.append))
    workspace = await keeper.open([], read_notes(terms))
    await keeper.current()
    causes = {
        3: "no column",
        4: "a circle",
        5: "a circle",
        6: "no_such_function",
        7: "sum(VARCHAR)",
    }
    for notice, (line, cause) in zip(told, causes.items(), strict=True):
        assert notice.startswith(f"terms.md, line {line}: the term") and cause in notice
    bound = workspace.definitions(workspace.knowledge.read()).bound
    assert [(d.term.term, d.kind) for d in bound] == [("units", "measure"), ("bulky", "filter")]

    told.clear()
    workspace.knowledge.put(Term(term="odd", meaning="max(nothing(orders.order_id))"))
    await keeper.current()
    await keeper.current()
    [notice] = told
    assert notice.startswith(f"{workspace.knowledge.path}, line 2: the term 'odd' is left to the")
    workspace.close()


async def test_definitions_that_were_bound_cost_no_connection_and_can_be_built_on(terms):
    workspace = await Workspace.open([], load_settings(), read_notes(terms))
    workspace.source.connect = None
    saved = workspace.knowledge.read()
    workspace.definitions(saved).bound[0].expression.this.pop()
    assert workspace.definitions(saved).bound[0].expression.sql() == "SUM(order_lines.quantity)"


def test_the_command_line_tells_a_faulty_definition_once(terms, cli, fake_ollama):
    fake_ollama(*["SELECT count(*) FROM stores"] * 4)
    ran = cli("ask", "How many stores?", "--notes", terms, "--effort", "fast", "-q")
    assert (ran.code, ran.err.count("terms.md, line 6: the term 'spread' is left to the")) == (0, 1)


def test_a_correction_reaches_an_open_session_and_later_commands(cli):
    file = KnowledgeFile(load_settings(), [])
    with nl2sql.connect() as session:
        assert store_key(session.schema().tables) == "→ stores.store_id"
        names = {"parent_table": "CUSTOMERS", "parent_column": "CUSTOMER_ID"}
        file.put(NO_STORE.model_copy(update=names))
        assert store_key(session.schema().tables) == "→ customers.customer_id"
    file.put(NO_STORE)
    assert store_key(Schema.model_validate_json(cli("schema", "--format", "json").out).tables) == ""


async def test_a_correction_stays_out_of_the_cache():
    file = KnowledgeFile(load_settings(), [])
    file.put(NO_STORE)
    workspace = await Workspace.open([], load_settings())
    await workspace.indexed()
    assert store_key(workspace.catalog.tables) == ""
    file.delete(NO_STORE)
    assert (
        store_key((await Workspace.open([], load_settings())).catalog.tables) == "→ stores.store_id"
    )


async def test_a_correction_that_no_longer_fits_is_told_and_changes_nothing():
    names = {"parent_table": "shops", "parent_column": "id"}
    KnowledgeFile(load_settings(), []).put(NO_STORE.model_copy(update=names))
    workspace = await Workspace.open([], load_settings())
    [notice] = workspace.notices()
    assert "orders.store_id is left out, since there is no column shops.id" in notice
    assert store_key(workspace.catalog.tables) == "→ stores.store_id"


def test_a_damaged_knowledge_file_still_lets_the_source_be_seen(cli, monkeypatch):
    Path("team.toml").write_text("version = 2\n[[keys]]\ntable = 3\n")
    monkeypatch.setenv("NL2SQL_KNOWLEDGE", "team.toml")
    ran = cli("schema")
    assert (ran.code, "team.toml, line 2: `table`" in ran.err) == (0, True)


async def test_a_server_binds_the_definitions_too(shop):
    notes = (
        "# Terms\n- hits: `count(events.id)`\n- late: `events.id > 5`\n- odd: `max(no(events.id))`"
    )
    workspace = await Workspace.open([shop.url], load_settings(), notes)
    definitions = workspace.definitions(workspace.knowledge.read())
    assert [each.term.term for each in definitions.bound] == ["hits", "late"]
    assert "the database refuses it" in definitions.problems[0]
