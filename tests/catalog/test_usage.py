import pytest

from nl2sql.catalog.usage import names_used
from nl2sql.sources.schema import Column, Table

TABLES = [
    Table(name=name, columns=tuple(Column(name=column, type="int") for column in columns))
    for name, columns in {"t": "xy", "u": "xz"}.items()
]


@pytest.mark.parametrize(
    ("sql", "used"),
    [
        ("SELECT count(*) FROM t", "t"),
        ("SELECT a.* FROM t a JOIN u USING (x)", "t t.x t.y u u.x"),
        ("SELECT 1 FROM (t a JOIN u b ON a.y = b.z)", "t t.y u u.z"),
        ("SELECT x AS y FROM t ORDER BY y", "t t.x"),
        ("SELECT x FROM t GROUP BY x HAVING sum(y) > 1", "t t.x t.y"),
        ("SELECT 1 FROM t a WHERE EXISTS (SELECT 1 FROM u WHERE z = a.y)", "t t.y u u.z"),
        ("SELECT 1 FROM t a WHERE 1 IN (SELECT a.x FROM u a)", "t u u.x"),
        ("WITH t AS (SELECT x FROM u) SELECT x FROM t", "u u.x"),
        ("SELECT FROM WHERE (", ""),
    ],
)
def test_the_tables_and_columns_of_a_query_are_found(sql, used):
    found = names_used(sql, "duckdb", TABLES)
    assert sorted(".".join(filter(None, use)) for use in found) == used.split()
