import pytest

from nl2sql.catalog.catalog import build_catalog
from nl2sql.presentation.columns import styled
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source


@pytest.fixture
def shown():
    with open_source([], load_settings()).connect() as connection:
        catalog = build_catalog(connection, "duckdb")
        yield lambda sql: styled(connection.run(sql), sql, catalog)


@pytest.mark.parametrize(
    ("selected", "values", "written"),
    [
        ("x AS revenue", "1234567.891, 2.5, -0.125", ["1,234,567.89", "2.50", "-0.13"]),
        ("x AS units", "1200, 3", ["1,200", "3"]),
        ("x::DOUBLE AS units", "1200, 3", ["1,200", "3"]),
        ("x AS model_year", "2017, 2018", ["2017", "2018"]),
        ("x::DOUBLE AS year_built", "1850, 2018", ["1850", "2018"]),
        ("x AS customer_id", "10001", ["10001"]),
        ("x AS zipcode", "90210", ["90210"]),
        ("x / 8 AS share", "1, 7", ["12.5%", "87.5%"]),
        ("100.0 * x / 8 AS share_percent", "1, 7", ["12.5%", "87.5%"]),
        ("avg((x > 1)::INT) AS repeat_rate", "1, 2, 2, 2", ["75.0%"]),
        ("x / 8 AS weight", "1, 7", ["0.125", "0.875"]),
        ("x AS rate", "1.0825, 0.9", ["1.0825", "0.9000"]),
        ("x AS latitude", "48.85837, 2.1", ["48.85837", "2.10000"]),
        ("x::DOUBLE AS dose", "0.00012, 0.00034", ["0.00012", "0.00034"]),
        ("x::DOUBLE AS cost", "500, 600, 0.001, -0.001", ["500.00", "600.00", "<0.01", ">-0.01"]),
        ("x::DOUBLE AS mass", "1e20, 'inf'", ["1.000e+20", "Infinity"]),
        (
            "x AS total",
            "123456789012345678901234567890",
            ["123,456,789,012,345,678,901,234,567,890"],
        ),
        ("x AS total", "1" + "0" * 30 + ".25", ["1" + ",000" * 10 + ".25"]),
        ("x::TIMESTAMP AS month", "'2017-01-01'", ["2017-01-01"]),
        ("x::TIMESTAMP AS seen", "'2017-01-01 08:30'", ["2017-01-01 08:30:00"]),
    ],
)
def test_a_column_is_written_in_one_way(shown, selected, values, written):
    made = shown(f"SELECT {selected} FROM unnest([{values}]) t(x)")
    assert [made.styles[0].written(row[0]) for row in made.result.rows] == written


def test_a_key_is_left_alone_whatever_it_is_called(shown):
    [style] = shown("SELECT order_id AS latest FROM orders").styles
    assert style.written(12345) == "12345"


def test_what_has_no_name_gets_a_heading_in_words(shown):
    made = shown(
        "SELECT year(ordered_on), count(*), max(ordered_on), 1 AS a_b FROM orders GROUP BY 1"
    )
    headings = ["year of ordered_on", "number of orders", "highest ordered_on", "a_b"]
    assert [style.heading for style in made.styles] == headings
    assert made.styles[-1].title == "A b"
