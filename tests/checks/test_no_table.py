import pytest

from nl2sql.catalog.catalog import Catalog
from nl2sql.checks.execution import check_query
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source


@pytest.mark.parametrize(
    ("sql", "is_doubted"),
    [
        ("SELECT 22800 > 670 AS heavier", True),
        ("VALUES (1)", True),
        ("SELECT * FROM (VALUES (1), (2)) v(n), range(2)", True),
        ("WITH stores AS (SELECT 3 AS n) SELECT n FROM stores", True),
        ("WITH unused AS (SELECT * FROM stores) SELECT 3", True),
        ("WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n FROM r) SELECT n FROM r", True),
        ("SELECT count(*) FROM stores", False),
        ("SELECT (SELECT count(*) FROM stores) > 2", False),
        ("SELECT 1 UNION SELECT count(*) FROM stores", False),
        ("WITH stores AS (SELECT * FROM stores) SELECT count(*) FROM stores", False),
        ("SUMMARIZE stores", False),
    ],
)
def test_an_answer_that_read_no_table_is_doubted(sql, is_doubted):
    with open_source([], load_settings()).connect() as connection:
        checked = check_query(connection, Catalog("duckdb", connection.tables(), {}), "?", sql)
    assert checked.result is not None
    assert ("no-table" in [verdict.rule for verdict in checked.verdicts]) == is_doubted
