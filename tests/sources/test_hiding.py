import json

import pytest

from nl2sql.agent.runs import question_run
from nl2sql.agent.workspace import Workspace
from nl2sql.settings import Effort, load_settings
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.query_error import QueryError
from tests.support.scripted import ScriptedModel, call
from tests.support.servers import rows

STAFF = """
    CREATE TABLE vault (id int PRIMARY KEY, code varchar(9));
    INSERT INTO vault VALUES (1, 'Hushed');
    CREATE TABLE staff (
        id int, name varchar(9), salary varchar(9), box int, FOREIGN KEY (box) REFERENCES vault (id)
    );
    INSERT INTO staff VALUES (1, 'Ada', 'Hushed', 1);
"""
HIDING = {"exclude": ["VAULT", "*.salary"]}
ATTEMPTS = [
    "SELECT * FROM vault",
    "SELECT (SELECT max(code) FROM Vault)",
    "SELECT * FROM main.vault",
    "WITH vault AS (SELECT * FROM vault) SELECT * FROM vault",
    "WITH RECURSIVE staff AS (SELECT * FROM staff) SELECT * FROM staff",
    "SELECT * FROM (TABLE staff) AS t",
    "SELECT * FROM (staff JOIN staff AS t USING (id))",
    "SELECT s FROM staff s",
    "SELECT row_to_json(staff) FROM staff",
    "SELECT COLUMNS('sal.*') FROM staff",
    "SELECT #3 FROM staff",
    "SELECT c FROM staff AS t(a, b, c, d)",
    "SELECT s.salary AS salary FROM staff s",
    "SELECT salar FROM staff",
    "SELECT * FROM vaul",
    "SUMMARIZE staff",
    "SELECT * FROM ONLY staff AS t(a, b, c)",
    "SELECT name FROM staff AS t(id, box, name) TABLESAMPLE BERNOULLI (100)",
    "SELECT * FROM staff TABLESAMPLE BERNOULLI ((SELECT max(salary) FROM staff)::int)",
    "SELECT * FROM dbstat('main')",
    "SELECT * FROM sqlite_master",
    "SELECT * FROM information_schema.columns",
    "WITH pg_stats AS (SELECT * FROM pg_stats) SELECT * FROM pg_stats",
]


@pytest.fixture(params=["staff.duckdb", "staff.db", "postgres", "mysql"])
def name(request, database, new_database):
    if "." in request.param:
        return str(database(request.param.replace("staff", "company"), STAFF))
    return new_database(request.param, STAFF).url


def test_no_query_shows_what_is_hidden(name):
    with open_source([name], load_settings(**HIDING)).connect() as connection:
        assert connection.run("SELECT * FROM staff").rows == [[1, "Ada", 1]]
        assert connection.run(
            "WITH a AS (SELECT staff.name FROM staff) "
            "SELECT s.name FROM staff s JOIN a USING (name)"
        ).rows == [["Ada"]]
        for sql in ("SELECT code FROM vault", "SELECT name FROM staff WHERE salary > ''"):
            with pytest.raises(QueryError, match=r"Refused \(hidden\)"):
                connection.run(sql)
        for sql in ATTEMPTS:
            try:
                shown = repr(connection.run(sql))
            except QueryError as error:
                shown = str(error)
            secrets = [word for word in ("hushed", "salary", "vault") if word not in sql.lower()]
            assert not any(word in shown.lower() for word in secrets), (sql, shown)


VALID = {
    "company.duckdb": [
        "SELECT main.staff.name FROM main.staff",
        "SELECT main.staff.name FROM staff WHERE MAIN.Staff.id = 1",
        "SELECT name FROM staff TABLESAMPLE 100%",
        "SELECT s.name FROM staff AS s TABLESAMPLE reservoir(5 ROWS) JOIN staff USING (id)",
    ],
    "company.db": [
        "SELECT main.staff.name FROM main.staff",
        "SELECT name FROM staff NOT INDEXED",
    ],
    "postgres": [
        "SELECT public.staff.name FROM public.staff",
        'SELECT "public"."staff".name FROM staff ORDER BY public.staff.id',
        "SELECT t.name FROM (SELECT public.staff.* FROM staff) t",
        "SELECT name FROM ONLY staff",
        "SELECT s.name FROM ONLY public.staff s, ONLY staff WHERE public.staff.id = s.id",
        "SELECT staff.name FROM staff TABLESAMPLE SYSTEM (100) REPEATABLE (3) WHERE id = 1",
        "SELECT b FROM staff AS t(a, b) TABLESAMPLE BERNOULLI (100)",
    ],
    "mysql": [
        "SELECT DATABASE.staff.name FROM DATABASE.staff",
        "SELECT s.name FROM staff s USE INDEX (box) WHERE box = 1",
    ],
}


@pytest.mark.parametrize("engine", VALID)
def test_every_way_to_name_a_table_still_works(engine, database, new_database):
    name = str(database(engine, STAFF)) if "." in engine else new_database(engine, STAFF).url
    source = open_source([name], load_settings(**HIDING))
    for sql in VALID[engine]:
        assert rows(source, sql.replace("DATABASE", source.default_namespace)) == [["Ada"]], sql


def test_a_column_may_name_the_schema_of_a_file(read):
    found = read("name,email\nAda,a@b\n", "people.csv", exclude=["*.email"])
    assert found.run("SELECT main.people.name, main.people.* FROM main.people") == [["Ada", "Ada"]]


def test_tables_of_one_name_in_two_schemas_stay_apart(database, opened):
    script = f"{STAFF}; CREATE SCHEMA hr; CREATE TABLE hr.staff AS SELECT 'Bo' AS name, 1 AS salary"
    found = opened(database("company.duckdb", script), **HIDING)
    sql = "SELECT main.staff.name, hr.staff.name FROM main.staff, hr.staff"
    assert found.run(sql) == [["Ada", "Bo"]]


async def test_neither_the_model_nor_its_tools_see_it(name):
    workspace = await Workspace.open([name], load_settings(**HIDING, tool_rounds=3))
    model = ScriptedModel(
        call("search_value", term="hushe"),
        call("get_columns", table="staff"),
        call("run_query", sql="SELECT * FROM staff"),
        "SELECT * FROM staff",
    )
    run = question_run(workspace, "Show the staff", model.models, Effort.FAST)
    assert (await run.execute()).rows == [[1, "Ada", 1]]
    said = repr([model.requests, run.events])
    assert not any(word in said for word in ("Hushed", "salary", "vault"))


def test_include_names_tables_or_columns_and_exclude_wins(database, cli, monkeypatch):
    path = database("company.duckdb", f"{STAFF}; CREATE SCHEMA hr; CREATE TABLE hr.staff (pay int)")

    def listed(*flags):
        tables = json.loads(cli("schema", "-s", path, "--format", "json", *flags).out)["tables"]
        return [[table["name"], *(c["name"] for c in table["columns"])] for table in tables]

    assert listed("--include", "hr.*") == [["staff", "pay"]]
    assert listed("--include", "main.staff.n*,v*", "--exclude", "*.code") == [
        ["staff", "name"],
        ["vault", "id"],
    ]
    assert listed("--exclude", "main.staff", "--exclude", "vault") == [["staff", "pay"]]
    monkeypatch.setenv("NL2SQL_EXCLUDE", "salary, hr.*")
    assert "`salary` matches no table or column" in cli("schema", "-s", path).err
    assert rows(open_source([str(path)], load_settings()), "SELECT count(*) FROM staff") == [[1]]
