import pytest

SAILED = "ships s JOIN voyages v ON v.ship_id = s.ship_id"


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize(
    ("question", "sql", "misfit"),
    [
        (
            "What is the total tonnage per flag?",
            "SELECT flag, sum(tonnage) FROM ships GROUP BY 1",
            "",
        ),
        ("How many ships are from Malta?", "SELECT count(*) FROM ships WHERE flag = 'Malta'", ""),
        ("Which ships took grain?", f"SELECT ship_name FROM {SAILED} WHERE cargo = 'grain'", ""),
        ("How many ships are there?", "SELECT sum(tonnage) FROM ships", "reads ships.tonnage"),
        ("How many ships took coal?", "SELECT count(*) FROM ships", 'for "coal"'),
        ("What is the tonnage of each port?", "SELECT sum(tonnage) FROM ships", 'for "port"'),
        ("What was the tonnage in 2010?", "SELECT sum(tonnage) FROM ships", 'for "2010"'),
        ("What is the mean tonnage?", "SELECT sum(tonnage) FROM ships", 'for "mean"'),
        (
            "Which ship has the most tonnage for each flag?",
            "SELECT flag, ship_name FROM ships ORDER BY tonnage DESC LIMIT 1",
            'a row for "each flag"',
        ),
        (
            "Show the monthly tonnage by date built.",
            "SELECT substr(CAST(built AS TEXT), 1, 4) AS year, sum(tonnage) FROM ships GROUP BY 1",
            "is by year",
        ),
        (
            "Which ships have a flag?",
            "SELECT ship_name FROM ships WHERE flag = 'Malta'",
            "has flag",
        ),
        ("What is the tonnage?", "SELECT sum(tonnage) - 5 FROM ships", "has sum(tonnage) - 5"),
        (
            "What tonnage was built in July 2010?",
            "SELECT sum(tonnage) FROM ships WHERE CAST(built AS TEXT) LIKE '2010%'",
            'for "july"',
        ),
        (
            "How many ships are over 900 tonnage?",
            "SELECT count(*) FROM ships WHERE tonnage > 900",
            "all zero",
        ),
        ("Which ships are there?", "SELECT count(*) FROM ships", "names nothing"),
        ("Wie viele Schiffe gibt es?", "SELECT count(*) FROM ships", "Only a question in English"),
    ],
)
def test_a_query_fits_only_if_it_and_its_question_account_for_each_other(
    checker, dialect, question, sql, misfit
):
    found = checker(dialect)(sql, question).misfit
    assert misfit in found if misfit else found == ""
