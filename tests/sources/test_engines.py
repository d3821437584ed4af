import sqlite3
import subprocess
import sys
import threading
import tracemalloc
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from nl2sql.errors import SourceError
from nl2sql.sources.query_error import QueryCancelled, QueryError

SCRIPT = """
    CREATE TABLE shops (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE sales (shop_id INTEGER REFERENCES shops (id), amount INTEGER);
    INSERT INTO shops VALUES (1, 'Oslo'), (2, 'Lyon'), (3, 'Köln');
"""
ENDLESS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT max(n) FROM r"
CROSS_JOIN = "SELECT max(s0.id * s29.id) FROM " + ", ".join(f"shops s{n}" for n in range(30))


@pytest.fixture(params=["shop.duckdb", "shop.db"])
def path(request, database):
    return database(request.param, SCRIPT)


@contextmanager
def writer(path, sql):
    """Another process, which keeps the file open after running `sql`."""
    module = "duckdb" if path.suffix == ".duckdb" else "sqlite3"
    code = f"import {module}; db = {module}.connect({str(path)!r}); db.execute({sql!r}); "
    code += "print('open', flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as child:
        assert child.stdout.readline() == "open\n"
        try:
            yield
        finally:
            child.communicate("\n")


def test_a_lone_database_is_run_by_its_own_engine(opened, path):
    found = opened(path)
    assert found.source.dialect == {".duckdb": "duckdb", ".db": "sqlite"}[path.suffix]
    assert found.tables["shops"].column("id").key == "PK"
    assert found.tables["sales"].column("shop_id").key == "→ shops.id"


@pytest.mark.parametrize(("cap", "is_cut"), [(2, True), (3, False)])
def test_the_row_cap(opened, path, cap, is_cut):
    with opened(path, max_rows=cap).source.connect() as connection:
        result = connection.run("SELECT id FROM shops ORDER BY id")
    assert (result.rows, result.truncated) == ([[1], [2], [3]][:cap], is_cut)


@pytest.mark.parametrize("sql", [ENDLESS, CROSS_JOIN], ids=["recursion", "cross-join"])
def test_a_runaway_query_ends_at_the_time_limit(opened, path, sql):
    with opened(path).source.connect() as connection:
        with pytest.raises(QueryError, match=r"time limit of 0\.2 s"):
            connection.run(sql, seconds=0.2)
        assert connection.run("SELECT count(*) FROM shops").rows == [[3]]


@pytest.mark.parametrize(
    "result", ["length(group_concat(s)) FROM r", "s FROM r"], ids=["in-the-engine", "in-the-rows"]
)
def test_a_runaway_query_ends_at_the_memory_limit(path, result):
    # In a process of its own, since SQLite's limit is the process's and cannot be raised again.
    sql = (
        "WITH RECURSIVE r(n, s) AS (SELECT 1, printf('%9999s', 'x') UNION ALL "
        f"SELECT n + 1, s FROM r, shops WHERE n < 10) SELECT {result}"
    )
    command = [sys.executable, "-m", "nl2sql", "sql", sql, "-s", path]
    Path(".env").write_text("NL2SQL_MEMORY_LIMIT_MB=64\nNL2SQL_QUERY_TIMEOUT=120")
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 1
    assert "memory limit of 64 MB" in ran.stderr


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT range(100000) FROM range(200)",
        "SELECT if(n < 99, NULL, {'a': [range(100000)]}) FROM range(200) t(n)",
        "SELECT list(range) FROM range(3000000)",
        "SELECT map {'a': {'b': range(1700000)}}",
        "SELECT {'a': repeat('x', 100000) || range} FROM range(900)",
    ],
)
def test_lists_and_structs_count_towards_the_memory_limit(opened, sql):
    found = opened(memory_limit_mb=64)
    tracemalloc.start()
    try:
        with pytest.raises(QueryError, match="memory limit of 64 MB"):
            found.run(sql)
        assert tracemalloc.get_traced_memory()[1] < 80 << 20
    finally:
        tracemalloc.stop()


def test_large_rows_are_exported_in_small_batches(opened):
    with opened(memory_limit_mb=64).source.connect() as connection:
        batches = connection.batches("SELECT range(50000) FROM range(20)", 10_000)
        sizes = [len(rows) for _, rows in batches]
    assert (sum(sizes), max(sizes)) == (20, 5)


def test_cancel_stops_a_running_query(opened, path):
    cancelled = threading.Event()
    with opened(path).source.connect(cancelled) as connection, pytest.raises(QueryCancelled):
        threading.Timer(0.2, cancelled.set).start()
        connection.run(ENDLESS)


def test_a_misspelt_name_in_double_quotes_is_an_error(opened, path):
    with pytest.raises(QueryError, match="amont"):
        opened(path).run('SELECT sum("amont") FROM sales')


def test_a_writers_lock_is_named(opened, path):
    sql = "SELECT 1" if path.suffix == ".duckdb" else "BEGIN EXCLUSIVE"
    with writer(path, sql), pytest.raises(SourceError, match="is locked by a program"):
        opened(path)


@pytest.mark.parametrize("beside", [[], ["n.csv"]], ids=["alone", "joined"])
def test_an_idle_source_locks_nobody_out(opened, database, write, beside):
    path = database("shop.duckdb", SCRIPT)
    write("n.csv", "n\n1\n")
    found = opened(path, *beside)
    found.run("FROM shops")
    with writer(path, "DELETE FROM shops"):
        pass
    assert found.run("SELECT count(*) FROM shops") == [[0]]


@pytest.mark.parametrize("beside", [[], ["n.csv"]], ids=["alone", "joined"])
def test_rows_still_in_the_write_ahead_log_are_seen(opened, database, write, beside):
    path = database("data/shop.db", f"PRAGMA journal_mode = WAL; {SCRIPT}")
    write("n.csv", "n\n1\n")
    source = opened(path, *beside).source
    before = source.fingerprint()
    assert source.fingerprint() == before
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("INSERT INTO shops VALUES (4, 'Rome')")
        assert source.fingerprint() != before
        assert opened(path, *beside).run("SELECT count(*) FROM shops") == [[4]]
        assert {p.name for p in path.parent.iterdir()} == {"shop.db", "shop.db-wal", "shop.db-shm"}


def test_a_union_whose_branches_have_the_same_joins_is_counted_rightly(database, opened):
    script = """
        CREATE TABLE staff (id INT, office INT, boss INT);
        INSERT INTO staff VALUES (1, NULL, NULL), (2, 7, 1), (3, 7, 2);
        CREATE TABLE offices (id INT, name TEXT, size INT);
        INSERT INTO offices VALUES (7, 'Oslo', 3);
    """
    joined = (
        "FROM staff s LEFT JOIN staff b ON s.boss = b.id LEFT JOIN offices o ON b.office = o.id "
        "GROUP BY s.id, o.name"
    )
    rows = opened(database("staff.duckdb", script)).run(
        f"SELECT s.id, o.name, MAX(o.size), 0 {joined} "
        f"UNION ALL SELECT s.id, o.name, NULL, COUNT(s.office) {joined}"
    )
    assert sorted(row[0] for row in rows if row[3]) == [2, 3]
