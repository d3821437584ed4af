import pytest

from nl2sql.checks.explaining.clauses import how_computed


@pytest.mark.parametrize(
    ("sql", "told"),
    [
        (
            "SELECT s.city, sum(o.total) AS t FROM orders o LEFT JOIN stores s ON s.id = o.store_id "
            "WHERE o.status <> 'void' GROUP BY 1 HAVING count(*) > 2 ORDER BY t DESC LIMIT 3",
            [],
        ),
        ("SELECT name FROM a WHERE id NOT IN (SELECT a_id FROM b) UNION SELECT name FROM c", []),
        ("WITH big AS (SELECT * FROM a WHERE x BETWEEN 1 AND 2) SELECT DISTINCT y FROM big", []),
    ],
)
def test_every_step_is_told_in_words(sql, told):
    assert how_computed(sql, "duckdb") == told
