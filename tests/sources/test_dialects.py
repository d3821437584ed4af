"""An engine is its folder and one entry in the list, and no other code knows it by name."""

import ast
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

import nl2sql
from nl2sql.agent.prompts.messages import instructions
from nl2sql.catalog.catalog import build_catalog
from nl2sql.catalog.ddl import schema_ddl
from nl2sql.catalog.usage import names_used
from nl2sql.checks.execution import check_query
from nl2sql.errors import SourceError, UsageError
from nl2sql.settings import load_settings
from nl2sql.sources import dialects
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.schema import Column, Table
from nl2sql.sources.servers.address import without_password

PACKAGE = Path(nl2sql.__file__).parent
SHOP = """
    CREATE TABLE ducks (id INTEGER PRIMARY KEY, name TEXT, paddle INTEGER);
    INSERT INTO ducks VALUES (1, 'Ada', 3), (2, 'Bo', 4);
"""


@pytest.fixture
def made_up(monkeypatch):
    """Add two engines to the list: Pond opens files, and Lake is a server."""
    added = [f"tests.sources.made_up_engines.{name}" for name in ("pond", "lake")]
    monkeypatch.setattr(dialects, "ENGINES", [*dialects.ENGINES, *added])


@pytest.fixture(params=["pond", "lake"])
def source(request, made_up):
    Path("farm.pond").write_text(f"-- pond\n{SHOP}")
    name = {"pond": "farm.pond", "lake": "lake://ann:secret@shore/farm.pond"}[request.param]
    source = open_source([name], load_settings())
    assert source.dialect == request.param
    return source


@pytest.fixture
def check(source):
    with source.connect() as connection:
        catalog = build_catalog(connection, source.dialect)
        yield lambda sql: check_query(connection, catalog, "", sql)


def rules(checked):
    return [(verdict.outcome, verdict.rule) for verdict in checked.verdicts]


def test_a_new_engine_is_described_to_the_model(source):
    with source.connect() as connection:
        assert '"paddle" integer' in schema_ddl(build_catalog(connection, source.dialect))
    assert f"{source.dialect.title()} SQL" in instructions(source.dialect)


def test_a_new_engine_is_guarded(check):
    assert rules(check("DELETE FROM ducks")) == [("refused", "read-only")]
    assert rules(check("SELECT splash(id) FROM ducks")) == [("refused", "read-only")]
    assert rules(check("SELECT * FROM read_text('x')")) == [("refused", "opened-sources-only")]


def test_a_new_engines_queries_are_mended_and_doubted_by_its_traits(check):
    checked = check("SELECT name FROM ducks WHERE id >= ALL (SELECT id FROM ducks)")
    assert checked.result.rows == [["Bo"]]
    assert checked.verdicts[0].message.endswith(("Pond lacks ALL.", "Lake lacks ALL."))
    assert ("doubt", "integer-division") in rules(check("SELECT paddle / id FROM ducks"))


def test_a_new_engines_errors_are_understood(check):
    [verdict] = check("SELECT paddling_speed FROM ducks").verdicts
    assert verdict.message.startswith("Nobody has seen paddling_speed")
    assert verdict.sql[slice(*verdict.span)] == "paddling_speed"


def test_a_new_engine_is_joined_with_a_file(source):
    Path("eggs.csv").write_text("duck,laid\n2,7\n")
    with open_source([*source.names, "eggs.csv"], load_settings()).connect() as connection:
        result = connection.run("SELECT name, laid FROM ducks JOIN eggs ON duck = id")
    assert result.rows == [["Bo", 7]]


def test_a_new_servers_scheme_is_listed_and_its_secrets_kept(made_up, monkeypatch):
    with pytest.raises(SourceError, match=r"postgresql://, mysql://, trino:// or lake://\.$"):
        open_source(["sea://shore/farm"], load_settings())
    with pytest.raises(SourceError, match=r"Lake at shore needs a password.* LAKE_PASSWORD"):
        open_source(["lake://shore/farm.pond"], load_settings())
    assert without_password("lake://ann:secret@shore") == "lake://ann:***@shore"
    monkeypatch.setitem(sys.modules, sqlite3.__name__, None)
    with pytest.raises(UsageError, match="lake:// needs the extra `lake`"):
        open_source(["lake://shore/farm.pond"], load_settings())


def test_an_unknown_dialect_runs_nothing():
    with pytest.raises(SourceError, match=r"No engine has the dialect 'oracle'\. Use duckdb, "):
        guard("SELECT 1", "oracle")


@pytest.mark.parametrize(("dialect", "used"), [("oracle", {("t", None)}), ("unheard-of", set())])
def test_the_tables_of_a_trace_in_an_unknown_dialect_can_be_shown(dialect, used):
    table = Table(name="t", columns=(Column(name="a", type="int"),), dialect=dialect)
    assert table.sql_name == '"t"'
    assert names_used("SELECT 1 FROM t", dialect, [table]) == used


@pytest.mark.parametrize(
    ("trait", "holders"),
    [
        (lambda dialect: dialect.divides_as_integers, "sqlite postgres trino"),
        (lambda dialect: dialect.names_mind_case, "postgres mysql"),
        (lambda dialect: dialect.changes_bare_name("Name"), "postgres"),
        (lambda dialect: dialect.changes_bare_name("name"), ""),
        (lambda dialect: dialect.starts_a_name("`"), "sqlite mysql"),
        (lambda dialect: dialect.starts_a_name("["), "sqlite"),
        (lambda dialect: dialect.starts_a_string('"'), "mysql"),
    ],
)
def test_the_traits_that_come_from_sqlglot_are_those_of_the_engines(trait, holders):
    named = map(dialects.dialect_named, ["duckdb", "sqlite", "postgres", "mysql", "trino"])
    assert [dialect.name for dialect in named if trait(dialect)] == holders.split()


def test_the_records_import_no_driver_and_no_parser():
    code = "import sys, nl2sql.sources.dialects as d; list(d.dialects()); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "nl2sql.sources.engines.trino.dialect" in loaded
    assert {"duckdb", "sqlite3", "psycopg", "pymysql", "trino", "sqlglot"}.isdisjoint(loaded)


def lines_that_single_out(names, code):
    """Return the lines where a name is compared, matched, or put in a collection to look up."""

    def parts(node):
        match node:
            case ast.Compare():
                return [node.left, *node.comparators]
            case ast.MatchValue():
                return [node.value]
            case ast.Dict():
                return node.keys
            case ast.Tuple() | ast.List() | ast.Set():
                return node.elts
            case ast.Call(func=ast.Attribute(attr="startswith" | "endswith")):
                return node.args
            case ast.Call(func=ast.Name(id="dialect_named" | "find_dialect")):
                return node.args
        return []

    found = (part for node in ast.walk(ast.parse(code)) for part in parts(node))
    return [part.lineno for part in found if isinstance(part, ast.Constant) and part.value in names]


@pytest.mark.parametrize(
    "code",
    [
        "dialect == 'mysql'",
        "dialect in ('mysql', 'other')",
        "BY_DIALECT = {'mysql': 1}",
        "match dialect:\n case 'mysql': pass",
        "engine is dialect_named('mysql')",
    ],
)
def test_the_search_for_a_dialects_name_finds_each_way_of_testing_it(code):
    assert lines_that_single_out({"mysql"}, code)


def test_no_code_outside_an_engines_folder_tests_a_dialects_name():
    names = {name for each in dialects.dialects() for name in (each.name, each.title)}
    found = []
    for path in PACKAGE.rglob("*.py"):
        if not path.is_relative_to(PACKAGE / "sources" / "engines"):
            code = path.read_text(encoding="utf-8")
            lines = [code.split("\n")[n - 1] for n in lines_that_single_out(names, code)]
            found += [(path.name, line.strip()) for line in lines if not is_data(path, line)]
    assert found == []


def is_data(path, line):
    """Tell whether a line only says where a function comes from, or names a Python package."""
    is_home = path.name == "foreign_function.py" and line.startswith(8 * " " + '"')
    return is_home or line.startswith("_LIBRARIES = ")
