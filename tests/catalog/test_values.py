import sqlite3
from contextlib import closing

import pytest

from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.ddl import schema_ddl
from nl2sql.catalog.usage import names_used
from nl2sql.settings import load_settings


async def opened(tmp_path, script):
    with closing(sqlite3.connect(tmp_path / "t.db")) as db:
        db.executescript(script)
    return await Workspace.open([str(tmp_path / "t.db")], load_settings())


async def test_a_value_past_the_index_is_still_found(tmp_path, monkeypatch):
    monkeypatch.setattr("nl2sql.catalog.values._INDEXED_PER_COLUMN", 2)
    workspace = await opened(
        tmp_path, "CREATE TABLE t (a); INSERT INTO t VALUES (1), ('x'), ('O''Dea')"
    )
    catalog = workspace.catalog
    [match] = await workspace.source.use(
        lambda c: catalog.values.search(c, catalog.tables, "o'dea")
    )
    assert match.value == "O'Dea"


async def test_the_schema_that_the_model_reads_is_valid_sql(tmp_path):
    script = """
        CREATE TABLE "order" ("unit price" REAL, "group" TEXT, a INT, PRIMARY KEY (a, "group"));
        CREATE TABLE b (id INTEGER PRIMARY KEY, "the order" INT REFERENCES "order");
        INSERT INTO "order" VALUES (1, 'it''s' || char(10) || 'DROP', 2)"""
    ddl = schema_ddl((await opened(tmp_path, script)).catalog)
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(ddl)
        assert db.execute('SELECT count("unit price") FROM "order"').fetchall() == [(0,)]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT s.city FROM stores s", "stores stores.city"),
        ("SELECT * FROM categories", "categories categories.category_id categories.category_name"),
        ("WITH orders AS (SELECT city FROM stores) SELECT city FROM orders", "stores stores.city"),
        ("SELECT nonsense FROM FROM", ""),
    ],
)
async def test_the_names_that_a_query_uses(sql, expected):
    tables = (await Workspace.open([], load_settings())).catalog.tables
    used = names_used(sql, "duckdb", tables)
    assert {".".join(filter(None, use)) for use in used} == set(expected.split())
