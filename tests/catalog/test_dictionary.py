import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import nl2sql
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.ddl import schema_ddl
from nl2sql.catalog.knowledge.comments import short_comment
from nl2sql.catalog.knowledge.note_files import read_notes
from nl2sql.errors import UsageError
from nl2sql.settings import load_settings

FERRIES = """
    CREATE TABLE boats (id INTEGER PRIMARY KEY, cls TEXT, loa REAL);
    CREATE TABLE boat_trips (id INTEGER PRIMARY KEY, boat_id INTEGER, pax INTEGER);
    INSERT INTO boats VALUES (1, 'H', 31.5); INSERT INTO boat_trips VALUES (1, 1, 80);
"""
DESCRIBED = {"boats.loa": "Length, in metres", "boat_trips.pax": "Passengers"}


@pytest.fixture
def ferries():
    path = Path("data/ferries/ferries.sqlite").absolute()
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(FERRIES)
    return path


def written(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


async def opened(source, notes=None, **settings):
    given = read_notes(notes) if notes else ""
    return await Workspace.open([str(source)], load_settings(**settings), given)


def comments(workspace):
    tables = workspace.catalog.tables
    own = {table.name: table.comment for table in tables if table.comment}
    return own | {f"{t.name}.{c.name}": c.comment for t in tables for c in t.columns if c.comment}


@pytest.mark.parametrize(
    "text",
    [
        'table,column,description\nboats,loa,"Length, in metres"\nboat_trips,pax,Passengers',
        "\ufeffTABLE_NAME;Field Name;Comment\r\nBOATS;LOA;Length, in metres\r\n"
        "Boat Trips;Pax;Passengers\r\n",
        "Our ferries\n\nDefinition\tEntity\tAttribute\n\t\t\nLength, in metres\tboats\tloa\n\n"
        "Passengers\tboat_trips\tpax\t\n",
        "sep=|\nschema|table|column|meaning\nmain|boats|id\n||loa|Length, in metres\n"
        "schema|table|column|meaning\nmain|boat_trips|pax|Passengers",
        'column,description\nboats.loa,"Length,\nin metres"\nboat_trips.pax,Passengers',
        'name,description\nloa,"Length, in metres"\npax,Passengers',
    ],
)
async def test_one_file_describes_several_tables_however_it_is_laid_out(ferries, text):
    workspace = await opened(ferries, written("dictionary.csv", text))
    assert (comments(workspace), workspace.notices(), workspace.notes.text) == (DESCRIBED, [], "")


async def test_a_row_without_a_column_describes_its_table(ferries):
    text = "table,column,description,unit\nboats,,Owned or hired,\n,loa,Length,m"
    workspace = await opened(ferries, written("dictionary.csv", text))
    assert comments(workspace) == {"boats": "Owned or hired", "boats.loa": "Length; in m"}


async def test_a_folder_names_what_it_leaves_out_and_keeps_the_rest(ferries):
    written("notes/Boats.CSV", "column,description\nloa,Length\nbeam,Width\n")
    written("notes/boat_trips.csv", bytes(range(256)))
    written("notes/docks.csv", "column,description\npax,Passengers\nid,Berth")
    written("notes/prices.csv", "route,price\nA,3")
    written("notes/quote.csv", 'column,description\nid,"open\nx,y')
    workspace = await opened(ferries, Path("notes"))
    assert comments(workspace) == {"boats.loa": "Length"}
    binary, prices, quote, beam, docks = workspace.notes.left_out
    assert "boat_trips.csv is not text" in binary
    assert "prices.csv is not a data dictionary" in prices
    assert "quote.csv, line 2: a quote is not closed" in quote
    assert beam.endswith("line 3: the column beam is left out, since boats has no such column.")
    assert docks.endswith("the table docks is left out, since the source has no such table.")
    assert workspace.notices()[2].startswith("3 more parts of the notes are left out.")


def test_the_schema_command_lists_descriptions_and_all_that_was_left_out(ferries, cli):
    lacking = "".join(f"boats,gone{n},Gone\n" for n in range(5))
    path = written("d.csv", f"table,column,description\nboats,loa,[b]Length\n{lacking}")
    ran = cli("schema", "-s", ferries, "--notes", path)
    assert ("[b]Length" in ran.out, ran.err.count("has no such column")) == (True, 5)


async def test_a_column_of_two_tables_is_not_guessed(ferries):
    workspace = await opened(ferries, written("d.csv", "column,description\nid,Painted on it"))
    assert comments(workspace) == {}
    assert "several tables fit" in workspace.notices()[0]


async def test_another_csv_file_is_still_read_as_text(ferries):
    workspace = await opened(ferries, written("d.csv", "code,route\nH,Harbour"))
    assert workspace.notes.text == "code,route\nH,Harbour"
    assert "read as plain text" in workspace.notices()[0]


def test_a_folder_without_notes_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"holds no CSV or Markdown file\. Name a data dictionary"):
        read_notes(tmp_path)


async def test_descriptions_beside_a_database_are_read_and_never_cached(ferries, home):
    written(
        ferries.parent / "database_description/boats.csv",
        "original_column_name,column_name,column_description,data_format,value_description\n"
        "id,,the unique identifier of the boat,integer,\n"
        'cls,hull class,hull class,text,"""H"" stands for hydrofoil\n""C"": catamaran"\n',
    )
    workspace = await opened(ferries)
    await workspace.indexed()
    assert comments(workspace) == {"boats.cls": "hull class; 'H'=hydrofoil; 'C'=catamaran"}
    [cached] = (home / "cache/catalogs").iterdir()
    assert "hydrofoil" not in cached.read_text()
    assert comments(await opened(ferries, read_notes=False)) == {}


@pytest.mark.parametrize("without", [[], ["--without", "notes"]])
def test_an_evaluation_shows_the_model_the_descriptions(ferries, cli, fake_ollama, without):
    server = fake_ollama(*["SELECT count(*) FROM boats"] * 4)
    written(ferries.parent / "database_description/boats.csv", "column,description\nloa,Length")
    asked = {"question": "How many boats?", "gold_sql": "SELECT 1", "db": "ferries"}
    questions = written("q.jsonl", json.dumps(asked))
    cli("eval", questions, "--databases", "data", "--out", "o.jsonl", "--effort", "fast", *without)
    assert ("-- Length" in str(server.chats)) == (not without)
    assert "How many boats?" in str(server.chats)


def test_a_program_gets_the_descriptions(ferries):
    with nl2sql.connect(ferries, notes=written("boats.csv", "field,label\nloa,Length")) as session:
        assert "Length" in str(session.schema())


@pytest.mark.parametrize(
    ("column", "said", "kept"),
    [
        ("boat_id", "The id number identifying the boat.", ""),
        ("HullColour", "hull color of the boats", ""),
        ("firstname", "First name", ""),
        ("seats", "Number of seats", "Number of seats"),
        ("price", "Price in €", "Price in €"),
        ("price", "The price. It is before tax.", "It is before tax"),
        ("loa", "Length overall. " + "More words " * 30, "Length overall"),
        ("長さ", "船の全長", "船の全長"),
    ],
)
def test_a_comment_holds_only_what_the_name_does_not_say(column, said, kept):
    assert short_comment(["boats", column], [said]) == kept


async def test_a_long_list_of_codes_reaches_the_model_whole(ferries):
    codes = "; ".join(f"'K{n}'=a hull of kind {n}" for n in range(12))
    path = written("boats.csv", f"column,allowed values\ncls,{codes}")
    assert codes in schema_ddl((await opened(ferries, path)).catalog)


@pytest.mark.parametrize(
    ("text", "notice"), [("", "is empty"), ("column,description\n", "describes no column")]
)
async def test_a_failed_export_is_not_passed_over_in_silence(ferries, text, notice):
    assert notice in (await opened(ferries, written("d.csv", text))).notices()[0]
