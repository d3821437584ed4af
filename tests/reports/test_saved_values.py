import json

import pytest

IN_2017 = "sold_on >= '2017-01-01' AND sold_on < '2018-01-01'"
TOTAL = "SELECT sum(amount) FROM sales WHERE "


@pytest.fixture
def again(cli, asked, fake_ollama, sales):
    """Save one question, ask another, and return its answer and whether the model was called."""

    def ask(saved, sql, question):
        asked(saved, sql)
        cli("mark", "last", "right")
        server = fake_ollama(*["SELECT count(*) FROM sales"] * 5)
        ran = cli("ask", question, "-s", sales, "--format", "json", "--effort", "fast", "--assume")
        return json.loads(ran.out), bool(server.chats)

    return ask


@pytest.mark.parametrize(
    ("saved", "sql", "question", "rows", "said"),
    [
        ("Amount in 2017", TOTAL + IN_2017, "amount in 2016?", [[150.5]], "2016 in place of 2017"),
        (
            "Amount of Trek",
            TOTAL + "brand = 'Trek'",
            "Amount of o'neil",
            [[250]],
            "O'Neil in place",
        ),
        (
            "Amount in March 2017",
            TOTAL + "year(sold_on) = 2017 AND month(sold_on) = 3",
            "Amount in July 2016",
            [[50]],
            "in place of 2017-03",
        ),
        (
            "Top 3 amounts of Surly in 2016",
            "SELECT amount FROM sales WHERE brand = 'Surly' AND year(sold_on) = 2016 "
            "ORDER BY 1 DESC LIMIT 3",
            "Top two amounts of Trek in 2017",
            [[2000], [1000.25]],
            "2 in place of 3, Trek in place of Surly and 2017 in place of 2016",
        ),
    ],
)
def test_another_value_runs_the_saved_sql_and_says_so(again, saved, sql, question, rows, said):
    answer, called = again(saved, sql, question)
    assert [[float(cell) for cell in row] for row in answer["rows"]] == rows
    assert answer["saved"] and not called and said in answer["assumptions"][0]


@pytest.mark.parametrize(
    ("saved", "sql", "question"),
    [
        ("Amount in 2017", TOTAL + IN_2017, "Amount before 2016"),
        ("Amount in 2017", TOTAL + IN_2017, "Amount in March 2016"),
        ("Amount in 2017", TOTAL + IN_2017, "Amount in 2016 and 2017"),
        ("Amount in 2017", TOTAL + "year(sold_on) IN (2016, 2017)", "Amount in 2018"),
        ("Amount of Trek", TOTAL + "brand = 'Trek'", "Amount of Giant"),
        ("Amount of Trek", TOTAL + "brand = 'Trek'", "Amount of Trek and Surly"),
        ("Amount of Trek", TOTAL + "brand = 'Trek' OR brand <> 'Trek'", "Amount of Surly"),
        ("Amount of Trek", TOTAL + "brand = 'Trek' OR brand = 'Trek Kids'", "Amount of Surly"),
        ("Top 3 amounts", "SELECT amount FROM sales WHERE amount > 3 LIMIT 3", "Top 4 amounts"),
    ],
)
def test_anything_else_goes_to_the_model(again, saved, sql, question):
    answer, called = again(saved, sql, question)
    assert called and not answer["saved"]


def test_its_step_says_saved_and_asking_again_reaches_the_model(again, cli, sales):
    again("Amount in 2017", TOTAL + IN_2017, "Amount in 2016")
    steps = cli("trace", "show", "last").out
    assert "SAVED candidate 1" in steps and "EDITED" not in steps
    ran = cli("ask", "Amount in 2016", "--continue", "last", "--format", "json", "--effort", "fast")
    assert not json.loads(ran.out)["saved"]
