import json
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nl2sql.catalog.catalog import build_catalog
from nl2sql.sources.query_error import QueryError
from tests.support.servers import rows

ITEMS = """
    CREATE TABLE items (id int, name varchar(9), price decimal(6, 2), day date);
    INSERT INTO items VALUES (1, 'ab', 1.50, '2024-01-01'), (2, 'AB', 2.00, '2024-01-02'),
        (3, '05', NULL, NULL), (4, NULL, 4.25, '2024-02-01'), (NULL, 'it''s', 2.00, '2024-01-02');
"""
MARKS = "id,label\n1,ab\n3,zz\n7,AB\n"


@pytest.fixture(autouse=True)
def files():
    Path("picked.csv").write_text("event_id,why\n7,odd\n299999,rare\n")
    Path("marks.csv").write_text(MARKS)


@pytest.mark.parametrize(
    ("sql", "wanted"),
    [
        ("SELECT kind FROM picked JOIN events ON id = event_id ORDER BY id", [["click"], ["rare"]]),
        ("SELECT count(kind) FROM marks LEFT JOIN events USING (id)", [[3]]),
        ("SELECT count(*) FROM events WHERE id IN (SELECT event_id FROM picked)", [[2]]),
        (
            "SELECT why FROM events e, picked WHERE e.kind = 'rare' AND id >= event_id + 9",
            [["odd"]],
        ),
        ("SELECT count(*) FROM events WHERE id BETWEEN 5 AND 3 + 4 OR kind LIKE 'ra%'", [[4]]),
        ("SELECT count(*) FROM (SELECT * FROM events LIMIT 9)", [[9]]),
        ("SELECT sum(total) FROM orders WHERE placed > DATE '2024-02-02' - 2", [["103.25"]]),
    ],
)
def test_only_the_part_that_a_query_needs_is_copied(shop, sql, wanted):
    assert rows(shop.open("picked.csv", "marks.csv", copy_limit=10), sql) == wanted


def test_past_the_bound_it_is_refused_with_the_reason(shop, cli):
    sql = "SELECT count(*) FROM events, picked WHERE kind = 'view'"
    answer = json.loads(cli("sql", sql, "-s", shop.url, "-s", "picked.csv", "--format", "json").out)
    assert answer["status"] == "refused"
    assert "over 100,000 of its rows pass the filter" in answer["error"]
    with pytest.raises(QueryError, match="would be needed"):
        rows(shop.open("picked.csv"), "SELECT max(id) FROM events LIMIT 1")


def test_names_are_kept_apart_and_keys_inferred_across(shop):
    Path("crm").mkdir()
    Path("crm/orders.csv").write_text("customer_id,note\n1,a\n3,b\n")
    source = shop.open("crm/orders.csv")
    with source.connect() as connection:
        catalog = build_catalog(connection, source.dialect)
    assert catalog.table("crm_orders").column("customer_id").key == "→ customers.id (inferred)"
    assert catalog.table(f"{shop.name}_orders").column("customer_id").key == "→ customers.id"
    assert catalog.samples["customers", "city"] == ["Lyon", "Oslo"]
    assert shop.password not in repr(source.names)


def test_hidden_columns_stay_hidden_and_filters_still_reach_the_server(shop):
    source = shop.open("picked.csv", exclude=["events.kind"], copy_limit=10)
    assert rows(source, "SELECT e.* FROM events e WHERE id = 7") == [[7, 2]]


def test_each_servers_types_arrive(new_database):
    postgres = new_database(
        "postgres",
        """CREATE TYPE size AS ENUM ('S'); CREATE TABLE a (
            code char(4), size size, at timestamptz, day date, facts jsonb, ok bool, n numeric);
        INSERT INTO a VALUES ('ab', 'S', '2024-01-01 12:00+02', 'infinity', '{"k": 1}',
            true, 1.5)""",
    )
    mysql = new_database(
        "mysql",
        "SET sql_mode = ''; CREATE TABLE b (name text, day date, n bigint unsigned);"
        "INSERT INTO b VALUES ('🍣', '0000-00-00', 18446744073709551615)",
    )
    assert rows(
        postgres.open(mysql.url),
        "SELECT a.day, facts ->> 'k', a.n, b.* FROM a, b WHERE code = 'ab' AND size IN ('S', 'XL') "
        "AND ok = true AND \"at\" = TIMESTAMPTZ '2024-01-01 10:00:00+00'",
    ) == [["infinity", "1", 1.5, "🍣", None, 18446744073709551615]]


@pytest.fixture(scope="module", params=["postgres", "mysql"])
def items(request, new_database):
    return new_database(request.param, ITEMS)


TESTS = st.recursive(
    st.sampled_from(
        [
            "i.id = m.id",
            " i.id > 1.5",
            " 2 >= i.id",
            " i.id <> 2",
            " i.id IS NULL",
            " name = 'ab'",
            " name <> 'ab'",
            "\n        name > 'Z'",
            " name = label",
            " name LIKE 'a%'",
            " name NOT LIKE 'a%'",
            " name IN ('it''s', NULL)",
            "\n        i.id NOT IN (1)",
            " price = 2",
            " price < 1.505",
            " day < TIMESTAMP '2024-01-02 10:00:00'",
            "\n        day BETWEEN '2024-01-02' AND '2024-03-01'",
            " m.id = 1",
            " i.id IN (SELECT id FROM marks)",
            "\n        i.id IN (SELECT id FROM marks WHERE label = name)",
        ]
    ),
    lambda inner: st.tuples(inner, st.sampled_from(["AND", "OR", "AND NOT"]), inner).map(
        lambda parts: f"({' '.join(parts)})"
    ),
    max_leaves=3,
)


@settings(max_examples=40)
@given(
    sides=st.permutations(["items i", "marks m"]),
    join=st.sampled_from(["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]),
    on=TESTS.filter(lambda test: "SELECT" not in test),
    where=st.just("true") | TESTS,
)
def test_a_filtered_copy_gives_the_rows_of_a_whole_one(items, sides, join, on, where):
    joined = f"{sides[0]} {join} {sides[1]} ON {on}"
    sql = f"SELECT i.id, name, m.id FROM {joined} WHERE {where} ORDER BY ALL"
    with duckdb.connect() as whole:
        whole.execute(f"{ITEMS}; CREATE TABLE marks AS FROM 'marks.csv'")
        wanted = [list(row) for row in whole.execute(sql).fetchall()]
    assert rows(items.open("marks.csv"), sql) == wanted
