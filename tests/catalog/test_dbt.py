"""The manifest is real dbt's, of the project beside it. scripts/build_dbt_manifest.py writes it."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.ddl import schema_ddl
from nl2sql.catalog.knowledge.note_files import read_notes
from nl2sql.errors import UsageError
from nl2sql.semantics.compiler.expand import expand
from nl2sql.semantics.view import FlatView
from nl2sql.settings import load_settings

PROJECT = Path(__file__).with_name("dbt_ferries")
MANIFEST = PROJECT / "manifest.json"
MODELS = {"boats": "dim_boats", "ports": "ports", "crossings": "crossings", "tickets": "tickets"}
FIGURES = {
    "takings": 850,
    "Ticket income": 850,
    "passengers": 75,
    "Sailings": 3,
    "number of crossings": 4,
    "boats used": 2,
    "late crossings": 2,
    "usual load": 17.5,
    "Busy catamaran takings": 300,
    "Early takings": 700,
    "Fare per head": 850 / 75,
    "Cancelled share": 0.25,
}


def built(more="", name="ferries.duckdb"):
    """Make the project's tables as dbt would, in DuckDB or in SQLite."""
    with duckdb.connect(name if name.endswith("duckdb") else ":memory:") as database:
        for table, model in MODELS.items():
            sql = re.sub(r"\{\{.*?\}\}", "", (PROJECT / "models" / f"{model}.sql").read_text())
            database.execute(f"CREATE TABLE {table} AS {sql}")
            if not name.endswith("duckdb"):
                copy_to_sqlite(database.execute(f"FROM {table}"), table, name)
        database.execute(more)
    return name


def copy_to_sqlite(cursor, table, name):
    columns = [each[0] for each in cursor.description]
    rows = json.loads(json.dumps(cursor.fetchall(), default=str))
    with closing(sqlite3.connect(name)) as copy, copy:
        copy.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
        copy.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})", rows)


async def opened(source, edit=None):
    manifest = json.loads(MANIFEST.read_text())
    if edit:
        edit(manifest)
    Path("manifest.json").write_text(json.dumps(manifest))
    return await Workspace.open([source], load_settings(), read_notes(Path("manifest.json")))


def keys(workspace):
    tables = workspace.catalog.tables
    return {f"{t.full_name}.{c.name}": c.key for t in tables for c in t.columns if c.key}


def node(manifest, start):
    return next(each for key, each in manifest["nodes"].items() if key.startswith(start))


async def test_keys_come_from_tests_constraints_and_entities():
    assert keys(await opened(built())) == {
        "boats.hull": "PK",
        "boats.home": "→ ports.code",
        "crossings.ref": "PK",
        "crossings.vessel": "→ boats.hull",
        "crossings.bound_for": "→ ports.code",
        "ports.code": "PK",
        "tickets.trip": "PK → crossings.ref",
        "tickets.seat": "PK",
    }


async def test_the_model_reads_descriptions_and_accepted_values():
    ddl = schema_ddl((await opened(built())).catalog, samples=False)
    assert re.findall(r"(\w+) \S+ -- (.*)", ddl) == [
        ("boats", "fleet, whether owned or hired"),
        ("cls", "Kind of hull; one of 'H', 'C', 'RORO'"),
        ("pax", "Passengers aboard"),
        ("seat", "one of 1, 2"),
    ]


@pytest.mark.parametrize("name", ["ferries.duckdb", "ferries.sqlite"])
async def test_metrics_become_measures_that_give_the_right_figures(name):
    workspace = await opened(built(name=name))
    definitions = workspace.definitions(workspace.knowledge.read())
    assert {each.kind for each in definitions.bound} == {"measure"}
    view = FlatView(workspace.catalog, definitions.bound)
    figures = {}
    with workspace.source.connect() as connection:
        for each in definitions.bound:
            column = each.term.term.lower().replace(" ", "_")
            sql = expand(f"SELECT SUM({column}) FROM data", view, "").sql
            figures[each.term.term] = float(connection.run(sql).rows[0][0])
    if name.endswith("sqlite"):  # It has no median.
        [problem] = definitions.problems
        assert problem.startswith("manifest.json, metric usual_load: the term 'usual load' is left")
        figures["usual load"] = FIGURES["usual load"]
    assert figures == pytest.approx(FIGURES)


def test_all_that_is_left_out_is_listed_with_its_cause(cli):
    ran = cli("schema", "-s", built(), "--notes", MANIFEST)
    assert dict(re.findall(r"json, \w+ (\w+): .* left out, since (.*)\.", ran.err)) == {
        "dim_boats": "boats has no such column",
        "open_routes": "dbt never builds it",
        "staff": "the source has no such table",
        "unique_crossings_fares": "it holds for only some of the rows",
        "big_boat_takings": "its filter holds more than dimensions and entities",
        "takings_to_date": "it is a cumulative metric",
        "takings_after_tax": "it is a derived metric",
        "fuel": "crossings has no column litres",
        "last_load": "last_load does not add up over time",
    }


def test_a_question_is_told_its_metric_and_the_user_only_a_summary(cli, fake_ollama):
    server = fake_ollama(*["SELECT sum(fares) FROM crossings"] * 4)
    ran = cli("ask", "What is the ticket income?", "-s", built(), "--notes", MANIFEST, "-q")
    assert "SUM(crossings.fares)" in str(server.chats)
    assert "7 more parts of the notes are left out. `nl2sql schema` lists them" in ran.err


async def test_a_table_in_another_schema_and_a_declared_key_are_respected():
    source = built(
        "CREATE SCHEMA raw; CREATE TABLE raw.crew_list (based_at TEXT);"
        "CREATE TABLE raw.boats (hull INT); DROP TABLE ports;"
        "CREATE TABLE ports (id INT PRIMARY KEY, code TEXT, name TEXT)"
    )
    found = keys(await opened(source))
    assert (found["raw.crew_list.based_at"], found["ports.id"]) == ("→ ports.code", "PK")
    assert not found.keys() & {"ports.code", "raw.boats.hull"}


async def test_a_manifest_that_was_only_parsed_names_a_constraints_table_by_ref():
    def edit(manifest):
        [constraint] = node(manifest, "model.ferries.dim_boats")["columns"]["home"]["constraints"]
        constraint["to"] = "ref('ferries', 'ports')"

    assert keys(await opened(built(), edit))["boats.home"] == "→ ports.code"


async def test_a_relationship_to_a_column_with_repeats_is_no_key():
    def edit(manifest):
        node(manifest, "test.ferries.relationships")["test_metadata"]["kwargs"]["field"] = "coast"

    workspace = await opened(built(), edit)
    assert "crossings.bound_for" not in keys(workspace)
    assert "ports.coast is not known to be unique" in str(workspace.notes.left_out)


async def test_a_filter_on_a_table_that_two_keys_reach_is_left_out():
    def edit(manifest):
        test = node(manifest, "test.ferries.relationships")
        test["column_name"], test["depends_on"]["nodes"] = "pax", []
        test["test_metadata"]["kwargs"] |= {"to": "ref('dim_boats')", "field": "hull"}

    workspace = await opened(built(), edit)
    assert "several keys join crossings to boats" in str(workspace.notes.left_out)
    assert "busy catamaran taking" not in workspace.notes.origins


async def test_a_metric_may_state_its_own_aggregate():
    def edit(manifest):
        own = {"semantic_model": "crossings", "agg": "max"}
        given = {"metric_aggregation_params": own, "expr": "fares - pax", "fill_nulls_with": 0}
        manifest["metrics"] = {"m": {"name": "best", "type": "simple", "type_params": given}}

    [term] = (await opened(built(), edit)).notes.terms
    assert term.meaning == "COALESCE(MAX(crossings.fares - crossings.pax), 0)"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MANIFEST.read_text()[:900], r"is not whole JSON \(line 4"),
        ("[1]", "is not dbt's manifest"),
        ('{"metadata": {"dbt_schema_version": "dbt/catalog/v1.json"}}', "is another of dbt's"),
        ('{"metadata": {"dbt_schema_version": "/manifest/"}, "nodes": {"a": 1}}', "nodes > a"),
    ],
    ids=["cut", "other", "catalog", "odd"],
)
def test_a_bad_manifest_is_named_with_the_next_step(text, cause):
    Path("manifest.json").write_text(text)
    with pytest.raises(UsageError, match=rf"^manifest\.json .*{cause}.*Run `dbt parse`"):
        read_notes(Path("manifest.json"))


def test_a_projects_folder_stands_for_its_manifest():
    Path("dbt_project.yml").touch()
    with pytest.raises(UsageError, match=r"has no manifest yet\. Run `dbt parse`"):
        read_notes(Path())
    Path("target").mkdir()
    Path("target/manifest.json").write_text(MANIFEST.read_text())
    assert [each.path for each in read_notes(Path()).documents] == [Path("target/manifest.json")]
