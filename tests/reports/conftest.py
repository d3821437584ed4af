from pathlib import Path

import pytest

SALES = """sold_on,brand,amount
2016-03-01,Trek,100.5
2016-07-01,Surly,50
2017-01-15,Trek,1000.25
2017-02-15,Trek,2000
2017-02-20,Surly,500
2017-03-31,O'Neil,250
"""
BY_BRAND = (
    "SELECT brand, sum(amount) AS sales_2017 FROM sales WHERE year(sold_on) = 2017 "
    "GROUP BY 1 ORDER BY 2 DESC LIMIT 3"
)


@pytest.fixture
def sales():
    Path("sales.csv").write_text(SALES)
    return Path("sales.csv").absolute()


@pytest.fixture
def asked(cli, fake_ollama, sales):
    """Have a scripted model answer a question with this SQL."""

    def ask(question, sql, *flags):
        fake_ollama(*[sql] * 5)
        ran = cli("ask", question, "-s", sales, "--effort", "fast", *flags)
        assert ran.code == 0, ran.err
        return ran

    return ask


@pytest.fixture
def review(cli, asked):
    asked("Top 3 brands by amount in 2017", BY_BRAND)
    assert cli("pin", "last", "--to", "review.toml", "--note", "Good year.").code == 0
    return Path("review.toml")
