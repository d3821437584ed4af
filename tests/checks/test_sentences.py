import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.catalog.catalog import Catalog, build_catalog
from nl2sql.checks.summaries.claims import Claims
from nl2sql.checks.summaries.sentence import summary_of
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.rows.result import QueryResult

SALES = """sale_id,day,city,price,weight_kg
1,2025-01-05,Lyon,"€1,200.50",2
2,2025-02-07,Lyon,€300.00,4
3,2025-02-09,Porto,€400.00,3
4,2025-03-01,Graz,€99.50,3
"""
BY_CITY = "SELECT city, sum(price) AS revenue FROM sales GROUP BY 1"


@pytest.fixture(scope="module")
def sentence(tmp_path_factory):
    file = tmp_path_factory.mktemp("sentences") / "sales.csv"
    file.write_text(SALES, encoding="utf-8")
    with open_source([str(file)], load_settings(home=file.parent / "home")).connect() as connection:
        catalog = build_catalog(connection, "duckdb")
        yield lambda sql: summary_of(connection.run(sql), sql, catalog)


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT count(*) AS n FROM sales", "The number of sales is 4."),
        ("SELECT sum(price) FROM sales", "The total price is 2,000 €."),
        ("SELECT avg(weight_kg) AS typical FROM sales", "The typical is 3 kg."),
        ("SELECT sum(price) / count(*) / 3 AS ratio FROM sales", "The ratio is 166.67."),
        ("SELECT 100.0 * 1 / count(*) FROM sales", "The result is 25%."),
        ("SELECT 1 / count(*) AS lyon_share FROM sales", "The lyon share is 25%."),
        (f"{BY_CITY} ORDER BY 2 DESC LIMIT 1", "For Lyon, the revenue is 1,500.50 €."),
        (
            BY_CITY,
            "Of 3 rows, Lyon has the highest revenue, 1,500.50 €, which is 75.0% of their total.",
        ),
        (
            f"WITH t AS ({BY_CITY}) SELECT city, revenue FROM t ORDER BY revenue LIMIT 2",
            "Of these 2 rows, Graz has the lowest revenue, 99.50 €, which is 19.9% of their total.",
        ),
        (
            "SELECT city, avg(price) FROM sales GROUP BY 1",
            "Of 3 rows, Lyon has the highest average price, 750.25 €.",
        ),
        (
            "SELECT city, min(weight_kg) AS least FROM sales GROUP BY 1 ORDER BY 1",
            "Of 3 rows, Graz and Porto have the highest least, 3 kg each.",
        ),
        (
            "SELECT strftime(day, '%Y-%m'), sum(price) AS revenue FROM sales GROUP BY 1",
            "Over 3 months, the revenue is highest in January 2025 (1,200.50 €) and lowest in "
            "March 2025 (99.50 €).",
        ),
        (
            "SELECT sale_id, price FROM sales ORDER BY price DESC",
            "Of 4 sales, sale id 1 has the highest price, 1,200.50 €.",
        ),
        (
            "SELECT city, count(*) AS orders FROM sales GROUP BY 1",
            "Of 3 rows, Lyon has the most orders, 2, which is 50.0% of their total.",
        ),
        (
            "SELECT city, count(DISTINCT weight_kg) AS sizes FROM sales GROUP BY 1",
            "Of 3 rows, Lyon has the most sizes, 2.",
        ),
        ("SELECT DISTINCT city FROM sales ORDER BY 1", "3 rows: Graz, Lyon and Porto."),
        ("SELECT min(day) FROM sales", "The answer is 2025-01-05."),
        (
            "SELECT sum(price) AS takings FROM sales WHERE false",
            "There is no takings figure: it is NULL, as when no rows go into it.",
        ),
        ("SELECT city FROM sales WHERE false", "The query returned no rows."),
        (
            "SELECT city, 0 * count(*) AS n FROM sales GROUP BY 1",
            "In all 3 rows, the result is 0.",
        ),
        (
            "SELECT city, -(city = 'Graz')::INT AS gap FROM sales GROUP BY 1 ORDER BY 1",
            "Of 3 rows, Lyon and Porto have the highest gap, 0 each.",
        ),
    ],
)
def test_the_usual_sentence_is_built_from_the_rows(sentence, sql, said):
    assert sentence(sql) == said


COLUMNS = [
    st.integers(-2, 13) | st.integers(),
    st.integers(1999, 2003),
    st.floats(),
    st.decimals(allow_nan=False),
    st.dates(),
    st.text(max_size=5),
    st.sampled_from(["2024-01", "2024-Q3", "2024-13-01", "2024-04-01", "Lyon", "(", ""]),
    st.booleans(),
    st.lists(st.integers(), max_size=2),
]


@given(st.data())
def test_any_result_gets_a_printable_sentence_and_any_summary_a_verdict(data):
    kinds = data.draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=3))
    rows = data.draw(st.lists(st.tuples(*(kind | st.none() for kind in kinds)), max_size=4))
    names = data.draw(st.permutations(["year", "month", "share", "total", "n"]))[: len(kinds)]
    result, catalog = QueryResult.of(names, rows), Catalog("duckdb", [], {})
    sql = f"SELECT {', '.join(f'sum(x) AS {name}' for name in names)} FROM t"
    said = summary_of(result, sql, catalog)
    assert said.endswith(".") and said.isprintable()
    claims = Claims("What is it?", result, len(rows), catalog.values)
    assert claims.fault_in(f"{said} It is Zanzibar.")
    assert claims.fault_in(data.draw(st.text("0123456789,. %", max_size=12)) + " Zanzibar")
