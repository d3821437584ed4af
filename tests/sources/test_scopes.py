import pytest
import sqlglot
from sqlglot import exp

from nl2sql.sources.scopes import cte_of, stored_tables


@pytest.mark.parametrize(
    ("sql", "dialect", "stored"),
    [
        ("WITH t AS (SELECT 1) SELECT * FROM t, u, main.t", "duckdb", "t u"),
        ("WITH t AS (SELECT * FROM t) SELECT * FROM t", "duckdb", "t"),
        ("WITH a AS (SELECT * FROM b), b AS (SELECT * FROM a) SELECT * FROM b", "duckdb", "b"),
        ("WITH RECURSIVE r AS (SELECT 1 UNION SELECT * FROM r) SELECT * FROM r", "duckdb", ""),
        ("SELECT * FROM (WITH t AS (SELECT 1) SELECT * FROM t) AS x, t", "duckdb", "t"),
        ('WITH "T" AS (SELECT 1) SELECT * FROM t', "duckdb", ""),
        ('WITH "T" AS (SELECT 1) SELECT * FROM t', "postgres", "t"),
        ("WITH T AS (SELECT 1) SELECT * FROM t", "mysql", "t"),
        ("SELECT * FROM range(3)", "duckdb", ""),
    ],
)
def test_no_stored_table_passes_for_a_cte(sql, dialect, stored):
    tables = stored_tables(sqlglot.parse_one(sql, read=dialect), dialect)
    assert sorted(table.name for table in tables) == stored.split()


def test_a_name_may_be_meant_for_a_cte_that_is_not_yet_in_force():
    tree = sqlglot.parse_one("WITH a AS (SELECT * FROM B), b AS (SELECT 1) SELECT * FROM a")
    assert [cte_of(table).alias for table in tree.find_all(exp.Table)] == ["a", "b"]
