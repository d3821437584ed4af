import sqlite3
from contextlib import closing

import pytest

from nl2sql.catalog.catalog import build_catalog
from nl2sql.catalog.examples.worked import worked_examples
from nl2sql.catalog.mentions import named_columns
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source


def worked_on(*names):
    source = open_source(names, load_settings())
    with source.connect() as connection:
        examples = worked_examples(build_catalog(connection, source.dialect))
        return {each.question: connection.run(each.sql).rows for each in examples}


def test_the_demo_gets_every_kind_and_each_runs():
    assert list(worked_on()) == [
        "What is the product name of the product with the highest price?",
        "Show the store name of each store and its number of employees.",
        "What is the customer name of the customers without any review?",
        "Who or what is the manager of each employee?",
        "How many suppliers are there?",
    ]


def test_a_self_join_is_right_whatever_the_names(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as database:
        database.executescript(
            """CREATE TABLE "the crew" (id INTEGER PRIMARY KEY, name TEXT,
                "Group" INTEGER REFERENCES "the crew"(id));
            INSERT INTO "the crew" VALUES (1, 'Ann', NULL), (2, 'Bo', 1);
            """
        )
    worked = worked_on(str(tmp_path / "t.db"))
    assert worked["Who or what is the group of each the crew?"] == [["Bo", "Ann"]]


def test_awkward_names_are_quoted(tmp_path):
    (tmp_path / "My Boxes.csv").write_text("order,Unit Price\nsmall,2\nlarge,9\n")
    assert worked_on(str(tmp_path)) == {
        "What is the order of the my box with the highest unit price?": [["large"]],
        "How many my boxes are there?": [[2]],
    }


def test_words_that_only_look_plural_are_left_whole(tmp_path):
    (tmp_path / "has_boxes.csv").write_text("status,mass\nopen,2\n")
    assert next(iter(worked_on(str(tmp_path)))) == (
        "What is the status of the has box with the highest mass?"
    )


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("Which job titles were hired?", ["job_title", "hired_on"]),
        ("How many stars?", ["stars"]),
        ("What is on top?", []),
    ],
)
def test_columns_that_a_question_names(question, named):
    with open_source([], load_settings()).connect() as connection:
        catalog = build_catalog(connection, "duckdb")
    assert [column.name for _, column in named_columns(question, catalog)] == named
