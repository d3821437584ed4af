import sqlite3
from contextlib import closing
from pathlib import Path

from nl2sql.catalog.catalog import build_catalog
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source


def keys(*names, **files):
    for name, content in files.items():
        Path(f"{name}.csv").write_text(content)
    source = open_source([*map(str, names), *(f"{name}.csv" for name in files)], load_settings())
    with source.connect() as connection:
        tables = build_catalog(connection, source.dialect).tables
    return {f"{t.name}.{c.name}": c.key for t in tables for c in t.columns if c.references}


def test_names_and_values_together_make_a_key():
    assert keys(
        categories="id,name\n1,Pans\n2,Pots\n",
        staff="staff_id,manager_id\n1,\n2,1\n",
        items="id,CategoryId,staff_id,quantity\n1,2,1,1\n2,2,2,2\n",
    ) == {
        "items.CategoryId": "→ categories.id (inferred)",
        "items.staff_id": "→ staff.staff_id (inferred)",
        "staff.manager_id": "→ staff.staff_id (inferred)",
    }


def test_a_name_alone_does_not():
    assert keys(shops="id\n1\n2\n", sales="shop_id\n1\n7\n") == {}
    assert keys(shops="id\n1\n1\n", sales="shop_id\n1\n1\n") == {}


def test_a_count_is_not_a_key():
    assert keys(shops="id\n1\n2\n", towns="name,shops,shop_count\nOslo,1,2\n") == {}


def test_declared_keys_stand_and_others_are_found_across_sources():
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript(
            "CREATE TABLE towns (id INTEGER PRIMARY KEY); INSERT INTO towns VALUES (1);"
            "CREATE TABLE shops (home INT REFERENCES towns, town_id INT, brand TEXT);"
            "INSERT INTO shops VALUES (1, 1, 'Acme')"
        )
    assert keys("shop.db", brand_facts="name,founded\nAcme,1901\n") == {
        "shops.home": "→ towns.id",
        "shops.brand": "→ brand_facts.name (inferred)",
    }


def test_the_bike_store_gets_its_eleven_keys(public_data):
    found = keys(public_data / "bikestore" / "csv")
    assert len(found) == 11
    assert found["order_items.product_id"] == "→ products.product_id (inferred)"
    assert found["staffs.manager_id"] == "→ staffs.staff_id (inferred)"
