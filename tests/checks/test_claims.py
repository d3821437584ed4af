from decimal import Decimal

import pytest

from nl2sql.catalog.values import ColumnValues, ValueIndex
from nl2sql.checks.summaries.claims import Claims
from nl2sql.checks.summaries.prose import tidied
from nl2sql.sources.rows.result import QueryResult

SALES = QueryResult.of(
    ["city", "total", "share"],
    [
        ["Lyon", Decimal("1234.567"), 0.752],
        ["Graz", Decimal(327), 0.199],
        ["Kraków", Decimal(80), 0.049],
    ],
)
MONTHS = QueryResult.of(
    ["month", "revenue"], [["2017-01", 285.6], ["2017-02", 312.9], ["2017-06", 378.8]]
)
ENGLISH, GERMAN = "What were the sales in 2025?", "Wie hoch ist der Umsatz je Stadt?"


def fault(summary, result=SALES, question=ENGLISH):
    values = ValueIndex()
    values.add(("stores", "city"), ColumnValues(["Paris"], ["paris"], True))
    return Claims(question, result, len(result.rows), values).fault_in(summary)


@pytest.mark.parametrize(
    "summary",
    [
        "Lyon sold 1,234.57 in 2025, and Kraków 80.",
        "The three cities are Lyon, Graz and Kraków. The first sold about 1235.",
        "Lyon had the highest sales, followed by Graz, and Kraków had the lowest.",
        "Lyon and Graz sold the most, with 1,234.57 and 327 respectively.",
        "Sales were 327 in Graz and 80 in Kraków.",
        "Lyon leads with 75.2%, compared with 4.9% in Kraków.",
        "Graz, with 327, was the second highest.",
        "Kraków, with 80, was the lowest.",
    ],
)
def test_a_true_summary_passes(summary):
    assert fault(summary) is None


@pytest.mark.parametrize(
    ("summary", "said"),
    [
        ("Lyon sold 1,234.60.", "says '1,234.60'"),
        ("Lyon sold most in 2024.", "says '2024'"),
        ("Oslo sold 80.", "says 'Oslo'"),
        ("There are four cities.", "says 'four'"),
        ("Graz sold 80.", "gives 80 to 'graz'"),
        ("Lyon sold 327, and Graz 1,234.57.", "gives 327 to 'lyon'"),
        ("Graz had the highest sales, at 327.", "calls 'graz' the highest"),
        ("Lyon sold the most and Graz the least.", "calls 'graz' the lowest"),
        ("The best city, with 80, is there.", "calls '80' the highest"),
    ],
)
def test_a_false_summary_is_caught(summary, said):
    assert said in fault(summary)


@pytest.mark.parametrize(
    ("summary", "said"),
    [
        ("June was the best month, with 378.8.", None),
        ("Revenue peaked in 2017-06 at 378.8, and was lowest in January 2017.", None),
        ("January was the best month, with 285.6.", "calls 'january' the highest"),
        ("January was the best month, with 378.8.", "gives 378.8 to 'january'"),
        ("March was the best month.", "says 'March'"),
    ],
)
def test_a_month_is_known_by_its_name(summary, said):
    found = fault(summary, MONTHS)
    assert said in found if said else found is None


@pytest.mark.parametrize(
    ("summary", "said"),
    [
        ("Es gibt 3 Städte. Lyon hat mit 1.234,57 den höchsten Umsatz.", None),
        ("Graz hat den höchsten Umsatz.", "calls 'graz' the highest"),
        ("Paris hat einen Umsatz von 80.", "says 'Paris'"),
    ],
)
def test_in_german_a_capital_marks_no_name(summary, said):
    found = fault(summary, question=GERMAN)
    assert said in found if said else found is None


def test_one_row_holding_a_count_does_not_support_a_count_of_one():
    assert "says '1'" in fault("There is 1 customer.", QueryResult.of(["n"], [[41]]))


def test_a_guessed_currency_and_sqls_escapes_are_dropped():
    said = "L''Isle sold $80, or €75."
    assert tidied(said, "Sales?", SALES) == "L'Isle sold 80, or 75."
    assert tidied(said, "Sales in €?", SALES) == "L'Isle sold 80, or €75."
