import pytest

from nl2sql.checks.describe import how_computed


@pytest.mark.parametrize(
    ("sql", "told"),
    [
        (
            "SELECT s.city, sum(o.total) AS t FROM orders o LEFT JOIN stores s "
            "ON s.id = o.store_id WHERE o.status <> 'void' GROUP BY 1 HAVING count(*) > 2 "
            "ORDER BY t DESC LIMIT 3",
            [
                "Start from orders.",
                "Match stores where stores.id is orders.store_id, "
                "keeping the rows that have no match in it.",
                "Keep the rows where orders.status is not 'void'.",
                "Group by stores.city.",
                "Keep the groups where the number of rows is over 2.",
                "Show stores.city and the total of orders.total.",
                "Sort by the total of orders.total, highest first.",
                "Keep the first 3.",
            ],
        ),
        (
            "SELECT name FROM a WHERE id NOT IN (SELECT a_id FROM b) UNION SELECT name FROM c",
            [
                "Start from a.",
                "Keep the rows where id is not among [start from b; show a_id].",
                "Show name.",
                "Add the rows of [start from c; show name], without repeats.",
            ],
        ),
        (
            "WITH big AS (SELECT * FROM a WHERE x BETWEEN 1 AND 2) SELECT DISTINCT y FROM big",
            [
                "Work out big: start from a; keep the rows where x is from 1 to 2; "
                "show every column.",
                "Start from big.",
                "Show y, without repeats.",
            ],
        ),
    ],
)
def test_every_step_is_told_in_words(sql, told):
    assert how_computed(sql, "duckdb") == told


def test_sqlites_way_to_take_a_year_is_told_in_words():
    sql = "SELECT a FROM t WHERE CAST(STRFTIME('%Y', sold) AS INTEGER) = 2025"
    assert how_computed(sql, "sqlite")[1] == "Keep the rows where the year of sold is 2025."
