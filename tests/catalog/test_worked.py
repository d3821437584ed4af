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
    assert [question.split()[0] for question in worked_on()] == ["What", "Show", "What", "How"]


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
