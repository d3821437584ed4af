import hashlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nl2sql.sources.guard.read_only import MAX_SQL_DEPTH, guard
from nl2sql.sources.query_error import QueryError
from tests.support.loopback import serving

TABLE = "CREATE TABLE t AS SELECT 1 AS id, 'drop-off' AS kind, 5 AS updated_at"
OVERWRITE = "WITH x AS (COPY (SELECT 2) TO 'OWN' (FORMAT csv, USE_TMP_FILE false)) SELECT 1"
WRITES = [
    "INSERT INTO t SELECT * FROM t",
    "UPDATE t SET id = 2",
    "/* only a look */ dElEtE FROM t",
    "REPLACE INTO t VALUES (1, 'a', 2)",
    "DROP TABLE t",
    "DROP VIEW t",
    "ALTER TABLE t ADD COLUMN z INT",
    "CREATE TEMP TABLE u AS SELECT 1",
    "WITH x AS (DELETE FROM t RETURNING *) SELECT * FROM x",
    "WITH x AS (SELECT 1) DELETE FROM t",
    "SELECT 1; DELETE FROM t",
    "SELECT 1; SELECT 2",
    "COPY t TO 'OWN' (USE_TMP_FILE false)",
    OVERWRITE,
    f"EXPLAIN ANALYZE {OVERWRITE}",
    "EXPLAIN ANALYZE DELETE FROM t",
    "EXPORT DATABASE 'out'",
    "ATTACH 'new.db' AS new",
    "INSTALL httpfs FROM 'URL'",
    "LOAD json",
    "PRAGMA query_only = OFF",
    "PRAGMA journal_mode = WAL",
    "SET enable_external_access = true",
    "VACUUM INTO 'new.db'",
    "SELECT load_extension('none')",
    "SELECT * FROM read_csv('secret.csv')",
    "SELECT * FROM read_text('URL')",
    "SELECT * FROM 'secret.csv'",
    "SELECT * FROM 'URL'",
    "SELECT * FROM glob('*')",
    "SELECT (SELECT count(*) FROM query('FROM read_text(''secret.csv'')'))",
    f"SELECT * FROM query($${OVERWRITE}$$)",
    f"SELECT * FROM json_execute_serialized_sql(json_serialize_sql($${OVERWRITE}$$))",
    f'FROM t, system.main."JSON_execute_serialized_sql"(json_serialize_sql($${OVERWRITE}$$))',
    "SELECT * FROM enable_logging(storage = 'file', storage_path = 'OWN')",
    "SELECT * FROM enable_profiling(save_location = 'OWN')",
    "SELECT * FROM checkpoint()",
    "SELECT ?",
]
LOOK_ALIKES = {
    "SELECT updated_at FROM t": [[5]],
    "SELECT id FROM t WHERE kind = 'drop-off';": [[1]],
    "SELECT 'delete; me'": [["delete; me"]],
    "-- update daily\nSELECT id /* drop; */ FROM t -- insert": [[1]],
    "SELECT replace(kind, '-', ' ') AS \"delete\" FROM t": [["drop off"]],
    "SELECT id FROM t UNION SELECT 2 ORDER BY 1": [[1], [2]],
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) "
    "SELECT sum(n) FROM r": [[6]],
    "WITH updates AS (SELECT id FROM t) SELECT * FROM updates": [[1]],
    "SELECT count(*) FROM json_each('[1, 2]')": [[2]],
    """SELECT '"type":"TABLE_FUNCTION"' > ''""": [[True]],
}


@pytest.fixture(params=["t.duckdb", "t.db", "t.csv", "t.parquet", "t.duckdb+u.parquet"])
def source(request, opened, database, write):
    names = request.param.split("+")
    for name in names:
        if name.endswith("db"):
            database(name, TABLE)
        else:
            with duckdb.connect() as db:
                db.execute(f"{TABLE}; COPY t TO '{name}'")
    write("secret.csv", "word\nhidden\n")
    return opened(*names).source


@pytest.fixture
def unguarded(monkeypatch):
    monkeypatch.setattr("nl2sql.sources.source.guard", lambda sql, dialect: None)


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def handle(self):
            visits.append(self.client_address)

    visits = []
    with serving(Handler) as address:
        yield f"{address}/a.csv"
    assert visits == []


@pytest.fixture(autouse=True)
def without_the_demo(home, demo_file):
    """No test here opens it, and it is large to hash."""
    (home / "cache" / demo_file.name).unlink()


def hashes(home):
    files = (path for folder in (Path(), home) for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def failures(source, url):
    with source.connect() as connection:
        for sql in WRITES:
            with pytest.raises(QueryError) as failed:
                connection.run(sql.replace("OWN", str(source.paths[-1])).replace("URL", url))
            yield sql, failed.value
        assert connection.run("SELECT * FROM t").rows == [[1, "drop-off", 5]]


def test_every_write_is_refused_by_a_named_rule(source, server, home):
    before = hashes(home)
    for sql, error in failures(source, server):
        # What a dialect does not even have is an ordinary error in it.
        is_foreign = source.dialect == "sqlite" and error.rule in ("syntax", "bind")
        assert is_foreign or sql == "SELECT ?" or f"Refused ({error.rule})" in str(error), sql
    assert hashes(home) == before


def test_the_engine_holds_without_the_parser(source, unguarded, server, home):
    before = hashes(home)
    list(failures(source, server))
    assert hashes(home) == before


def test_look_alikes_run(source):
    with source.connect() as connection:
        assert {sql: connection.run(sql).rows for sql in LOOK_ALIKES} == LOOK_ALIKES


def test_a_view_or_macro_stored_in_the_file_cannot_write(opened, database, home):
    duckdb.execute("COPY (SELECT 1 AS n) TO 'u.parquet'")
    overwrite = OVERWRITE.replace("OWN", str(Path("u.parquet").absolute()))
    path = database(
        "t.duckdb",
        f"{TABLE}; CREATE VIEW inner_view AS "
        f"FROM json_execute_serialized_sql(json_serialize_sql($${overwrite}$$));"
        "CREATE VIEW outer_view AS FROM inner_view; CREATE MACRO m() AS (FROM outer_view)",
    )
    before = hashes(home)
    for found in (opened(path), opened(path, "u.parquet")):
        for sql in ("FROM outer_view", "SELECT m()", "FROM query_table('inner_view')"):
            with pytest.raises(QueryError):
                found.run(sql)
    assert hashes(home) == before


WRAPPINGS = st.sampled_from(
    [
        "{}",
        "({})",
        "SELECT 1; {}",
        "SELECT 1) ; {} --",
        "SELECT ''; {}; --'",
        "-- x\r{}",
        "EXPLAIN ANALYZE {}",
        "DESCRIBE {}",
        "SUMMARIZE {}",
        "SELECT * FROM ({})",
        "WITH w AS ({}) SELECT * FROM w",
        "SELECT * FROM query($q${}$q$)",
        "FROM json_execute_serialized_sql(json_serialize_sql($j${}$j$))",
    ]
)


@settings(max_examples=30)
@given(
    sql=st.sampled_from([sql for sql in WRITES if "URL" not in sql]),
    wrappings=st.lists(WRAPPINGS, max_size=2),
    gap=st.sampled_from([" ", "\n", "/**/", "\t", "\u00a0"]),
)
def test_a_mutated_statement_changes_no_file(source, unguarded, home, sql, wrappings, gap):
    for wrapping in wrappings:
        sql = wrapping.format(sql)
    sql = sql.replace(" ", gap).replace("OWN", str(source.paths[-1]))
    before = hashes(home)
    with suppress(QueryError):
        guard(sql, source.dialect)
    with source.connect() as connection, suppress(QueryError):
        connection.run(sql)
    assert hashes(home) == before


def test_a_query_just_within_the_limits_runs(opened, database):
    nested = "abs(" * MAX_SQL_DEPTH + "id" + ")" * MAX_SQL_DEPTH
    sql = f"SELECT {nested} FROM t WHERE id IN ({', '.join(map(str, range(15_000)))})"
    assert opened(database("t.duckdb", TABLE)).run(sql) == [[1]]


@pytest.mark.parametrize(
    ("sql", "rule"),
    [
        ("DELETE FROM t", "read-only"),
        ("SELECT * INTO u FROM t", "read-only"),
        ("SELECT nextval('s')", "read-only"),
        ("SELECT 1; SELECT 2", "one-statement"),
        ("EXPLAIN SELECT 1", "select-only"),
        ("FROM read_csv('a.csv')", "opened-sources-only"),
        ("SELECT " + "1, " * 40_000 + "1", "length"),
        ("SELECT " + "(" * 5_000 + "1" + ")" * 5_000, "nesting"),
        ("SELECT " + "NOT " * 5_000 + "1", "nesting"),
        ("SELECT " + "date(" * 29 + "1" + ")" * 29, "nesting"),
        ("SELECT 1 FROM t " + "JOIN t " * 60, "nesting"),
        ("SELECT 'open", "syntax"),
        (" ; ", "syntax"),
    ],
    ids=lambda value: value[:24],
)
def test_the_guard_names_its_rule(sql, rule):
    with pytest.raises(QueryError) as failed:
        guard(sql, "duckdb")
    assert failed.value.rule == rule
