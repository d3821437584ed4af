"""Whatever a model writes, the compiler gives SQL that the guard passes, or says why it cannot.

SEEDS=100:200 runs other seeds than the usual ones.
"""

import os
import re
from dataclasses import replace
from random import Random

import pytest
from sqlglot import exp

from nl2sql.catalog.catalog import build_catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.semantics.compiler.expand import expand
from nl2sql.semantics.definitions import bind_definitions
from nl2sql.semantics.things import NotExpressibleError
from nl2sql.semantics.view import FlatView
from nl2sql.settings import load_settings
from nl2sql.sources.dialects import dialects
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.schema import literal, quote

SEEDS = range(*map(int, os.environ.get("SEEDS", "0:1").split(":")))
DIALECTS = [dialect.name for dialect in dialects()]
TERMS = {
    "sales": "sum(order_lines.quantity * order_lines.unit_price)",
    "rating": "avg(reviews.stars)",
    "basket": "sum(order_lines.quantity) / count(DISTINCT orders.order_id)",
    "lost order": "orders.status IN ('cancelled', 'returned')",
    "wait": "orders.shipped_on - orders.ordered_on",
}
QUESTIONS = [
    *("", "How many orders?", "Average sales per order in each store", "List the customers"),
    *("Products never ordered", "monthly (sales [ \\ *", "The top product of each category"),
    *("What share of orders shipped in March 2025", "Customers with more than one order in 2024"),
]
# Each <name> is filled with one of its choices, until none is left.
GRAMMAR = {
    "query": [
        *["<select>"] * 12,
        *("<select> UNION ALL <select>", "(<select>) EXCEPT (<select>) ORDER BY <e>", "(<select>)"),
        *("WITH <name> AS (<select>) <select>", "WITH RECURSIVE t(a) AS (<query>) <select>"),
    ],
    "select": ["SELECT <distinct><items> <from> <where> <group> <having> <order> <limit>"],
    "distinct": [*[""] * 8, "DISTINCT ", "DISTINCT ON (<e>) "],
    "items": ["<item>", "<item>, <item>", "<column>, <total>", "<column>, <column>, <item>"],
    "item": [*["<e>", "<total>"] * 4, "<e> AS <name>", "<total> AS <name>", "*", "<name>.*"],
    "from": [
        *["FROM data"] * 25,
        *("", "FROM <name>", "FROM data AS <name>", "FROM (<select>) AS <name>", "FROM data, t"),
        *("FROM t JOIN data ON <test>", "FROM (data)", "FROM range(3)", "FROM (VALUES (1)) AS t"),
    ],
    "where": ["", "", "WHERE <test>", "WHERE <test> AND <test>"],
    "group": [*[""] * 4, *["GROUP BY <column>"] * 3, "GROUP BY <e>, <e>", "GROUP BY ALL"],
    "having": [*[""] * 8, "HAVING <test>", "HAVING <total> < 2", "QUALIFY <test>"],
    "order": ["", "", "", "ORDER BY <e>", "ORDER BY <total> DESC, <e>"],
    "limit": [*[""] * 8, "LIMIT 3", "LIMIT 1 BY <e>", "LIMIT <e> OFFSET 1", "FETCH FIRST ROW ONLY"],
    "name": ["t", "a", "data", "orders", "products", "sales", "manager", '"a b"', "totals"],
    "column": [
        *("store_name", "product_name", "product_id", "order_id", "customer_name", "manager_name"),
        *("quantity", "price", "stars", "status", "ordered_on", "ordered_year", "ordered_month"),
        *("sales", "sales", "rating", "basket", "is_lost_order", "wait", "review_id", "year"),
    ],
    "e": [
        *["<column>"] * 16,
        *("<total>", "<total>", "<name>", "<name>.<column>", "1", "0", "2.5", "-1", "NULL", "''"),
        *(
            "'Q1'",
            "(<e>)",
            "<e> / <e>",
            "<e> * 100",
            "(<select>)",
            "<test>",
            "<function>(<arguments>)",
        ),
        *("CASE WHEN <test> THEN <e> END", "CAST(<e> AS INT)", "DAYS(<arguments>)", "<window>"),
    ],
    "arguments": [*["<e>"] * 6, "", "*", "DISTINCT <e>", "<e>, <e>", "<e> ORDER BY <e>"],
    "total": [
        *["SUM(<column>)", "COUNT(*)", "<aggregate>(<arguments>)"] * 3,
        *("<short>(<arguments>)", "<short>(<total>)", "<short>(<total>, <test>)"),
        *("<short>(<total>, <test>, <test>)", "<short>(<e>, <e>, <e>, <e>)", "<total> / <total>"),
        *("<total> FILTER (WHERE <test>)", "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY <e>)"),
    ],
    "aggregate": ["SUM", "COUNT", "AVG", "MAX", "MIN", "MEDIAN", "STRING_AGG", "CORR", "LAG"],
    "function": [
        "YEAR",
        "YEAR",
        "MONTH",
        "ROUND",
        "DATE_TRUNC",
        "DATEDIFF",
        "STRFTIME",
        "IF",
        "LOG",
    ],
    "short": ["SHARE", "GROWTH", "CHANGE", "RUNNING"],
    "window": ["<total> OVER ()", "RANK() OVER (PARTITION BY <e> ORDER BY <e>)", "LAG(<e>) OVER w"],
    "test": [
        *("<e> = <e>", "<e> > 1", "<column> IS NULL", "ordered_year = 2024", "is_lost_order"),
        *("<e> IN (<arguments>)", "<e> NOT IN (<select>)", "NOT <test>", "<test> OR <test>"),
        *("EXISTS (<select>)", "<e> BETWEEN <e> AND <e>", "<column> = 'March'", "<column>"),
    ],
}


@pytest.fixture(scope="module")
def shop(demo_file):
    with open_source([str(demo_file)], load_settings()).connect() as connection:
        yield connection, build_catalog(connection, "duckdb")


def view_of(catalog, dialect="duckdb"):
    catalog = replace(catalog, dialect=dialect)
    terms = [Term(term=term, meaning=meaning) for term, meaning in TERMS.items()]
    return FlatView(catalog, bind_definitions(terms, catalog).bound)


def odd_query(random):
    sql = "<query>"
    while "<" in re.sub("< ", "", sql):
        sql = re.sub(r"<(\w+)>", lambda found: random.choice(GRAMMAR[found[1]]), sql)
        sql = "<query>" if len(sql) > 600 else sql
    words = re.findall(r"'[^']*'|\"[^\"]*\"|[\w.]+|\S", sql)
    if random.random() < 0.25:  # A reply may be cut short, or lose or repeat a word.
        place = random.randrange(len(words))
        words[place : place + random.choice([0, 1, 1, 99])] = random.sample(words, place % 2)
    return " ".join(words).replace(" (", "(")


def compiled(sql, view, question=""):
    try:
        return expand(sql, view, question).sql
    except NotExpressibleError:
        return None
    except Exception as error:
        error.add_note(f"{sql} -- {question}")
        raise


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_odd_query_is_compiled_or_turned_down(shop, dialect, seed):
    view, random = view_of(shop[1], dialect), Random(f"{dialect} {seed}")
    outcomes = [compiled(odd_query(random), view, random.choice(QUESTIONS)) for _ in range(200)]
    for sql in filter(None, outcomes):
        assert isinstance(guard(sql, dialect), exp.Query)
        assert "\0" not in sql
    assert 30 < outcomes.count(None) < 170


def nested(pattern, innermost, depth):
    return pattern.format(nested(pattern, innermost, depth - 1)) if depth else innermost


@pytest.mark.parametrize(
    "sql",
    [
        *("", ";", "SELECT", "SELECT FROM data", "DELETE FROM data", "SELECT 1; SELECT 2"),
        *("SELECT price INTO t FROM data", "SELECT price FROM data FOR UPDATE", "SELECT 'a"),
        *("SELECT * FROM read_csv('prices.csv')", "SELECT nextval('s') FROM data", "SELECT ?"),
        'SELECT "\0x".price FROM data AS "\0x"',
        # Each of these doubles its work at every level.
        f"SELECT {nested('date({})', 'ordered_on', 29)} FROM data AS a JOIN b JOIN c",
        f"SELECT ordered_year, {nested('GROWTH({})', 'sales', 25)} FROM data GROUP BY 1",
        f"SELECT {nested('SHARE({}, is_lost_order)', 'sales', 25)} FROM data",
        "SELECT price AS a0, " + ", ".join(f"a{n} + a{n} AS a{n + 1}" for n in range(60)),
        nested("SELECT SUM(price) + SUM(quantity) FROM data WHERE price > ({})", "SELECT 1", 25),
        nested(
            "SELECT store_name, SHARE(COUNT(*)) FROM orders WHERE 1 IN ({}) GROUP BY 1", "1", 25
        ),
        "SELECT " + " + ".join(["price"] * 5000) + " FROM data",
    ],
    ids=lambda sql: sql[:40].replace("\0", ""),
)
def test_what_is_no_query_or_would_grow_without_bound_is_turned_down(shop, sql):
    with pytest.raises(NotExpressibleError):
        expand(sql, view_of(shop[1]))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "text",
    ["O'Hara", "'; DROP TABLE orders; --", "\\", "\\' OR 1 = 1", '"`*/ --', "%s {0} $1 ?", "a\nb"],
)
def test_a_users_text_stays_text(shop, dialect, text):
    value, name = literal(text, dialect), quote(text, dialect)
    sql = (
        f"SELECT store_name, SUM(sales) AS {name}, SHARE(SUM(price), status = {value}) FROM data "
        f"WHERE product_name <> {value} GROUP BY 1 ORDER BY 2 LIMIT 1 BY store_name -- */ DROP"
    )
    tree = guard(expand(sql, view_of(shop[1], dialect), text).sql, dialect)
    assert {each.name for each in tree.find_all(exp.Literal) if each.is_string} == {text}
    assert tree.named_selects[1] == text
    assert not any(node.comments for node in tree.walk())


@pytest.mark.parametrize(
    ("flat", "real"),
    [
        (
            "WITH orders AS (SELECT order_id FROM data WHERE status = 'returned') "
            "SELECT COUNT(*), (SELECT COUNT(order_id) FROM data) FROM orders",
            "SELECT COUNT(*) FILTER (status = 'returned'), COUNT(*) FROM orders",
        ),
        (
            "WITH data AS (SELECT price FROM data) SELECT MAX(data.price) FROM data",
            "SELECT MAX(price) FROM products",
        ),
        ("(SELECT SUM(price) FROM data)", "SELECT SUM(price) FROM products"),
        (
            "SELECT PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY price) FROM data WHERE stars = 1",
            "SELECT MEDIAN(price) FROM products WHERE product_id IN "
            "(SELECT product_id FROM reviews WHERE stars = 1)",
        ),
        (
            "SELECT STRING_AGG(store_name, '/' ORDER BY store_name) FROM data WHERE quantity > 1",
            "SELECT STRING_AGG(store_name, '/' ORDER BY store_name) FROM stores WHERE store_id IN "
            "(SELECT store_id FROM orders JOIN order_lines USING (order_id) WHERE quantity > 1)",
        ),
        (
            "SELECT product_name FROM data AS a WHERE price > "
            "(SELECT AVG(price) FROM data AS b WHERE b.category_id = a.category_id)",
            "SELECT product_name FROM products "
            "QUALIFY price > AVG(price) OVER (PARTITION BY category_id)",
        ),
        (
            "SELECT store_name AS a FROM data UNION SELECT category_name FROM data ORDER BY a",
            "SELECT store_name FROM stores UNION SELECT category_name FROM categories",
        ),
        (
            "SELECT store_name, RANK() OVER (ORDER BY SUM(quantity) DESC) FROM data GROUP BY 1",
            "SELECT store_name, RANK() OVER (ORDER BY SUM(quantity) DESC) FROM order_lines "
            "JOIN orders USING (order_id) JOIN stores USING (store_id) GROUP BY 1",
        ),
        (
            "SELECT COUNT(DISTINCT manager_id) FROM data",
            "SELECT COUNT(DISTINCT manager_id) FROM employees",
        ),
        (
            "SELECT hired_year / 10 * 10, SUM(1) / 0 FROM employees GROUP BY 1",
            "SELECT DISTINCT YEAR(hired_on) // 10 * 10, NULL FROM employees",
        ),
    ],
)
def test_an_uncommon_query_gives_the_rows_of_its_plain_sql(shop, flat, real):
    connection, catalog = shop
    rows = connection.run(expand(flat, view_of(catalog)).sql).rows
    expected = connection.run(real).rows
    assert sorted(rows) == sorted(expected) != []
