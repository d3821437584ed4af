"""A measure that nobody defined is proposed from the columns, and comes to the right figure."""

import sqlite3
from contextlib import closing

import pytest

from nl2sql.agent.intent.undefined import meaning_asked, proposal_for
from nl2sql.catalog.catalog import build_catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.semantics.definitions import bind_definitions
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source

PRODUCTS = {"products": "product_id,price,cost\n1,50,4\n2,70,6"}
LINES = "quantity,unit_price"


@pytest.fixture(params=["duckdb", "sqlite"])
def opened(request, tmp_path):
    """Open tables that are given as CSV, from files or from a database."""

    def source_of(tables):
        if request.param == "duckdb":
            for name, text in tables.items():
                (tmp_path / f"{name}.csv").write_text(text + "\n")
            return tmp_path
        with closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
            for name, text in tables.items():
                header, *rows = (line.split(",") for line in text.splitlines())
                columns = ", ".join(f'"{column}" INTEGER' for column in header)
                database.execute(f'CREATE TABLE "{name}" ({columns})')
                insert = f'INSERT INTO "{name}" VALUES ({", ".join("?" * len(header))})'
                database.executemany(insert, [[cell or None for cell in row] for row in rows])
        return tmp_path / "shop.db"

    return lambda tables: open_source([str(source_of(tables))], load_settings())


def computed(source, word):
    """Return what a word's proposal comes to, having checked that it binds as a measure."""
    with source.connect() as connection:
        catalog = build_catalog(connection, source.dialect)
        if (sql := proposal_for(word, catalog)) is None:
            return None
        [bound] = bind_definitions([Term(term=word, meaning=sql)], catalog).bound
        assert bound.kind == "measure"
        tables = " NATURAL JOIN ".join(catalog.table(name).sql_name for name in bound.tables)
        return float(connection.run(f"SELECT {sql} FROM {tables}").rows[0][0])


@pytest.mark.parametrize(
    ("lines", "revenue"),
    [
        (f"{LINES}\n2,10\n3,20", 80),
        (f"{LINES},discount\n2,10,0.5\n3,20,", 70),
        (f"{LINES},discount\n2,10,50\n3,20,0", 70),
        (f"{LINES},discount_pct\n2,10,0.5\n3,20,0", 70),
        (f"{LINES},discount_rate\n2,10,25\n3,20,0", 75),
        (f"{LINES},discount_amount\n2,10,5\n3,20,0", 75),
        (f"{LINES},discount\n2,100,150\n3,20,0", 110),
        (f"{LINES},discount\n2,10,1\n3,20,0", 80),  # It only says whether there was one.
        (f"{LINES},discount\n2,10,-5\n3,20,0", None),
        ("quantity,net_price,discount\n2,10,0.5\n3,20,0", 80),
        ("quantity,list_price,sale_price\n2,99,10\n3,99,20", 80),
        ("Units Sold,Unit Price,Unit Cost\n2,10,1\n3,20,1", 80),
        ("quantity,total_price,tax_amount\n2,20,4\n3,60,12", 80),
        ("product_id,quantity\n1,2\n2,3\n2,0", 310),
        (f"product_id,{LINES}\n1,2,10\n2,3,20", 80),
    ],
)
def test_revenue_follows_the_rows_own_price_and_discount(opened, lines, revenue):
    assert computed(opened({"order_lines": lines, **PRODUCTS}), "revenue") == revenue


def test_a_percentage_that_a_file_spells_out_is_not_divided_twice(tmp_path):
    (tmp_path / "lines.csv").write_text(f"{LINES},discount\n2,10,50%\n3,20,0%\n")
    assert computed(open_source([str(tmp_path)], load_settings()), "revenue") == 70


@pytest.mark.parametrize(
    ("word", "figure"),
    [
        ("gross revenue", 100),
        ("net sales", 80),
        ("earned", 80),
        ("profit", 46),
        ("profit margin", 57.5),
        ("net profit", None),
        ("net income", None),
        ("churn", None),
    ],
)
def test_each_measure_has_its_formula(opened, word, figure):
    lines = f"product_id,{LINES},discount\n1,4,10,0.5\n2,3,20,0\n2,0,20,0"
    assert computed(opened({"order_lines": lines, **PRODUCTS}), word) == figure


@pytest.mark.parametrize(
    ("tables", "word"),
    [
        ({"lines": f"{LINES},shipping_cost\n2,10,3"}, "profit"),
        ({"lines": f"{LINES}\n2,10"}, "margin"),
        ({"stock": "product_id,quantity\n1,2\n2,3", **PRODUCTS}, "revenue"),
        ({"products": "price,units_in_stock\n10,3"}, "revenue"),
        ({"medals": "gold,total\n1,3"}, "earned"),
    ],
)
def test_nothing_is_proposed_without_the_columns_for_it(opened, tables, word):
    assert computed(opened(tables), word) is None


def test_two_likely_tables_are_choices_and_no_proposal(opened):
    source = opened({"web": f"{LINES}\n2,10\n1,5", "till": f"{LINES}\n3,20"})
    with source.connect() as connection:
        choices = meaning_asked("revenue", build_catalog(connection, source.dialect)).choices
    assert choices == [f"the total of {t}.quantity * {t}.unit_price" for t in ("web", "till")]
    assert computed(source, "revenue") is None
