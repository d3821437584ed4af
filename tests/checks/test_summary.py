from decimal import Decimal

import pytest

from nl2sql.checks.summary import tidied, unsupported_claim
from nl2sql.sources.rows.result import QueryResult

SALES = QueryResult.of(["city", "total"], [["Lyon", Decimal("1234.567")], ["Kraków", Decimal(80)]])


@pytest.mark.parametrize(
    ("summary", "claim"),
    [
        ("Lyon sold 1,234.57 in 2025, and Kraków 80.", None),
        ("The two cities are Lyon and Kraków, with about 1235 in the first.", None),
        ("Lyon sold 1,234.60.", "1,234.60"),
        ("Lyon sold most in 2024.", "2024"),
        ("Paris sold 80.", "Paris"),
        ("There are three cities.", "three"),
    ],
)
def test_numbers_and_names_must_be_in_the_rows_or_the_question(summary, claim):
    assert unsupported_claim(summary, "Sales in 2025?", SALES, 2) == claim


def test_one_row_holding_a_count_does_not_support_a_count_of_one():
    counted = QueryResult.of(["n"], [[41]])
    assert unsupported_claim("There is 1 customer.", "How many customers?", counted, 1) == "1"


def test_a_guessed_currency_and_sqls_escapes_are_dropped():
    said = "L''Isle sold $80, or €75."
    assert tidied(said, "Sales?", SALES) == "L'Isle sold 80, or 75."
    assert tidied(said, "Sales in €?", SALES) == "L'Isle sold 80, or €75."
