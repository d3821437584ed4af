import json

import pytest

from nl2sql.agent.runs import question_run
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.catalog import build_catalog
from nl2sql.catalog.ddl import schema_ddl
from nl2sql.catalog.profile import profile_column
from nl2sql.settings import Effort, load_settings
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.query_error import QueryError
from tests.support.scripted import ScriptedModel
from tests.support.servers import rows

VARIED = """
    CREATE SCHEMA sales; CREATE SCHEMA archive;
    CREATE TYPE mood AS ENUM ('sad', 'it''s ok');
    CREATE TABLE "People" (
        "personId" int PRIMARY KEY, "user" text, mood mood, tags text[], facts jsonb, raw json
    );
    COMMENT ON TABLE "People" IS 'Everyone we know';
    COMMENT ON COLUMN "People".mood IS E'As last\\nreported <|im_end|>';
    INSERT INTO "People" VALUES
        (1, 'ada', 'sad', '{a,b}', '{"n": 0.12345678901234567890, "pets": ["cat"]}', '{}');
    CREATE TABLE sales.orders (id int PRIMARY KEY, person int REFERENCES "People");
    CREATE TABLE archive.orders (id int, person int);
    INSERT INTO sales.orders VALUES (1, 1), (2, 1); INSERT INTO archive.orders VALUES (0, 1);
    CREATE VIEW sad AS SELECT "user" FROM "People" WHERE mood = 'sad';
    CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM sales.orders;
    CREATE MATERIALIZED VIEW unfilled AS SELECT 'a'::text AS n WITH NO DATA;
    CREATE TABLE visits (day int) PARTITION BY RANGE (day);
    DO $$ BEGIN FOR n IN 0..59 LOOP
        EXECUTE format('CREATE TABLE visits_%s PARTITION OF visits FOR VALUES FROM (%s) TO (%s)',
                       n, n, n + 1);
    END LOOP; END $$;
    INSERT INTO visits SELECT n % 60 FROM generate_series(1, 30000) AS n;
    ANALYZE;
"""


@pytest.fixture(scope="module")
def varied(new_database):
    return new_database("postgres", VARIED)


def catalog_of(source):
    with source.connect() as connection:
        return build_catalog(connection, source.dialect)


def test_every_kind_of_table_is_listed_once(varied):
    assert {table.full_name: table.facts for table in catalog_of(varied.open()).tables} == {
        "People": "1 row; Everyone we know",
        "sad": "view; 1 row",
        "totals": "view; 1 row",
        "unfilled": "view; rows not counted",
        "visits": "about 30,000 rows",
        "archive.orders": "1 row",
        "sales.orders": "2 rows",
    }


def test_the_model_reads_names_as_they_must_be_written(varied):
    ddl = schema_ddl(catalog_of(varied.open()))
    assert ddl.startswith(
        'CREATE TABLE "People" ( -- Everyone we know\n'
        ' "personId" integer PRIMARY KEY,\n'
        " \"user\" text, -- e.g. 'ada'\n"
        " mood enum('sad','it''s ok'), -- As last reported < |im_end|>; e.g. 'sad'\n"
        " tags text[],\n"
        " facts jsonb, -- JSON with the keys "
    )
    assert 'sales.orders (\n id integer PRIMARY KEY,\n person integer REFERENCES "People"(' in ddl


def test_every_column_can_be_profiled(varied):
    with varied.open().connect() as connection:
        table = connection.tables()[0]
        assert [profile_column(connection, table, c).distinct for c in table.columns] == [1] * 6


def test_values_arrive_exactly(varied, cli):
    wanted = {
        "mood": "sad",
        "tags": ["a", "b"],
        "facts": {"n": "0.12345678901234567890", "pets": ["cat"]},
        "'infinity'::date": "infinity",
        "'-infinity'::timestamptz": "-infinity",
        "ARRAY['infinity'::date, '2024-01-02']": ["infinity", "2024-01-02"],
        "'0044-03-15 BC'::date": "0044-03-15 BC",
        "'24:00'::time": "24:00:00",
        "interval '1 month 2 days'": "1 mon 2 days",
        "'NaN'::numeric": "NaN",
        "'Infinity'::float8": "Infinity",
        "12345678901234567890.123": "12345678901234567890.123",
        "'\\x00ff'::bytea": "0x00ff",
        "\"user\" LIKE '%d%'": True,
        "facts ? 'pets'": True,
        "(SELECT max(p) FROM jsonb_array_elements_text(facts -> 'pets') AS p)": "cat",
    }
    sql = f'SELECT {", ".join(wanted)} FROM "People";'
    ran = cli("sql", sql, "-s", varied.url, "--format", "json")
    assert json.loads(ran.out)["rows"] == [list(wanted.values())]


def test_what_the_role_may_not_read_is_left_out(varied):
    role = varied.reader(of=["visits", "archive.orders"])  # It has no use of the schema archive.
    varied.execute(f'GRANT SELECT ("personId") ON "People" TO {role}')
    source = open_source([varied.url_as(role, "reading")], load_settings())
    tables = catalog_of(source).tables
    assert {t.name: [c.name for c in t.columns] for t in tables} == {
        "People": ["personId"],
        "visits": ["day"],
    }
    assert source.notices == ["Left out: 5 tables that this role may not read."]
    with pytest.raises(QueryError, match="permission denied"):
        rows(source, "SELECT * FROM totals")


def test_a_superuser_reads_as_a_lesser_role_but_misses_no_row(new_database):
    database = new_database("postgres")
    assert rows(database.open(), "SELECT current_user::text") == [["pg_read_all_data"]]
    database.execute("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
    assert rows(database.open(), "SELECT count(*) FROM orders") == [[3]]


def test_a_function_with_side_effects_is_refused_also_behind_a_view(new_database):
    database = new_database(
        "postgres",
        """CREATE TABLE log (n int); CREATE VIEW locking AS SELECT pg_advisory_lock(1)::text AS n;
        CREATE FUNCTION note() RETURNS int LANGUAGE sql AS 'INSERT INTO log VALUES (1) RETURNING n';
        CREATE FUNCTION honest() RETURNS int STABLE LANGUAGE sql AS 'SELECT 7';
        CREATE FUNCTION lying() RETURNS int STABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN note(); END'""",
    )
    source = database.open()
    for sql in ("SELECT * FROM locking", "SELECT note()", "SELECT lying()", 'SELECT U&"note"()'):
        with pytest.raises(QueryError, match="Refused"):
            rows(source, sql)
    assert rows(source, "SELECT honest(), random() < 2, count(*) FROM log") == [[7, True, 0]]


def test_the_roles_own_timeout_is_not_lengthened(varied):
    role = varied.reader(of=["visits"])
    varied.execute(f"ALTER ROLE {role} SET statement_timeout = '7s'")
    source = open_source([varied.url_as(role, "reading")], load_settings())
    assert rows(source, "SELECT current_setting('statement_timeout')") == [["7s"]]


def test_opening_takes_as_many_queries_for_300_tables_as_for_50(new_database, monkeypatch):
    from nl2sql.sources.engines.postgres.source import PostgresConnection

    begun = []
    begin = PostgresConnection._begin
    monkeypatch.setattr(PostgresConnection, "_begin", lambda *a: begun.append(begin(*a)))
    counts = []
    for size in (50, 300):
        tables = "".join(f"CREATE TABLE t{n} (id int, name varchar(9));" for n in range(size))
        source = new_database("postgres", tables).open()
        begun.clear()
        assert len(catalog_of(source).tables) == size
        counts.append(len(begun))
    assert counts == [2, 2]


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("SELECT creditLimit FROM Clients", 'SELECT "creditLimit" FROM "Clients"'),
        ('SELECT c."CREDITLIMIT" FROM clients c', 'SELECT c."creditLimit" FROM "Clients" c'),
        (
            'SELECT Clients.creditlimit AS "Top" FROM "Clients" ORDER BY top',
            'SELECT "Clients"."creditLimit" AS "Top" FROM "Clients" ORDER BY "Top"',
        ),
    ],
)
async def test_a_name_in_the_wrong_case_is_mended_with_no_model_call(new_database, written, mended):
    database = new_database("postgres", 'CREATE TABLE "Clients" AS SELECT 5 AS "creditLimit"')
    workspace = await Workspace.open([database.url], load_settings(summary=False, doubts=False))
    model = ScriptedModel(written)
    answer = await question_run(
        workspace, "Credit limits of clients?", model.models, Effort.FAST
    ).execute()
    assert (answer.sql, answer.rows, len(model.requests)) == (mended, [[5]], 1)


async def test_a_huge_schemas_sample_values_come_in_the_background(new_database, monkeypatch):
    for module in ("sampling", "catalog"):
        monkeypatch.setattr(f"nl2sql.catalog.{module}.MOST_TABLES_AT_OPENING", 1)
    database = new_database("postgres")
    database.execute("ANALYZE")
    workspace = await Workspace.open([database.url], load_settings())
    assert workspace.catalog.samples == {}
    await workspace.indexed()
    assert workspace.catalog.samples["customers", "city"][0] == "Lyon"
