"""Compiled SQL reads as an analyst would write it, with no idle join, subquery or cast."""

from dataclasses import replace

import pytest

from nl2sql.catalog.catalog import build_catalog
from nl2sql.semantics.compiler.expand import expand
from nl2sql.semantics.view import FlatView
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source


@pytest.fixture(scope="module")
def catalog(demo_file):
    with open_source([str(demo_file)], load_settings()).connect() as connection:
        return build_catalog(connection, "duckdb")


@pytest.mark.parametrize(
    ("dialect", "flat", "sql"),
    [
        (
            "duckdb",
            "SELECT COUNT(DISTINCT customer_id) AS n FROM data WHERE (NOT (shipped_on) IS NULL)",
            "SELECT COUNT(DISTINCT customer_id) AS n FROM orders WHERE shipped_on IS NOT NULL",
        ),
        (
            "duckdb",
            "SELECT SUM(quantity) AS a, SUM(quantity * price) AS b FROM data",
            "SELECT SUM(order_lines.quantity) AS a, SUM(order_lines.quantity * products.price) AS b"
            " FROM order_lines LEFT JOIN products ON order_lines.product_id = products.product_id",
        ),
        (
            "duckdb",
            "SELECT status FROM data GROUP BY 1 HAVING COUNT(order_id) < 2",
            "SELECT status FROM orders GROUP BY status HAVING COUNT(order_id) < 2",
        ),
        (
            "duckdb",
            "SELECT product_name FROM data WHERE order_id IS NULL",
            "SELECT products.product_name FROM products WHERE NOT EXISTS("
            "SELECT 1 FROM order_lines WHERE order_lines.product_id = products.product_id)",
        ),
        (
            "postgres",
            "SELECT SUM(unit_price) / SUM(quantity) AS a, SUM(quantity) / 7 AS b FROM data",
            "SELECT SUM(unit_price) / NULLIF(SUM(quantity), 0) AS a, "
            "CAST(SUM(quantity) AS DECIMAL) / 7 AS b FROM order_lines",
        ),
        (
            "postgres",
            "SELECT AVG(DAYS(ordered_on, shipped_on)) AS wait FROM data",
            "SELECT AVG(shipped_on - ordered_on) AS wait FROM orders",
        ),
        (
            "trino",
            "SELECT 1.0 * COUNT(order_id) / 7 AS n FROM data WHERE ordered_on < '2024-01-01'",
            "SELECT CAST(1.0 * COUNT(order_id) AS DOUBLE) / 7 AS n FROM orders "
            "WHERE ordered_on < CAST('2024-01-01' AS DATE)",
        ),
    ],
)
def test_a_query_is_written_plainly(catalog, dialect, flat, sql):
    assert expand(flat, FlatView(replace(catalog, dialect=dialect))).sql == sql
