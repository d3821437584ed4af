"""Run the examples with which the file of every mend, doubt and note on the data opens.

Each paragraph after a docstring's first sentence is one example. Its lines are `Label: text`, and
an indented line continues the one before it.
"""

import inspect
import re
from datetime import date

import pytest

from nl2sql.checks.data_notes import DATA_NOTES
from nl2sql.checks.doubts import DOUBTS
from nl2sql.checks.mends import MENDS

MEND_LAYOUT = r"(Engine )?(Question )?Before After"
DOUBT_LAYOUT = r"(Engine )?(Today )?(Question )?SQL Doubt"
# A doubt is named after its function, but this one has a second name too.
OTHER_NAMES = {"value-elsewhere": "value-not-stored"}


def examples_of(rule):
    """Return a rule's examples, each as its texts by their labels."""
    _, *paragraphs = inspect.getdoc(inspect.getmodule(rule)).split("\n\n")
    unwrapped = (re.sub(r"\n +", " ", paragraph) for paragraph in paragraphs)
    return [
        dict(re.split(r": +|$", line, maxsplit=1) for line in each.splitlines())
        for each in unwrapped
    ]


def cases(rules):
    return [
        pytest.param(name, example, engine, id=f"{name}-{number}-{engine}")
        for name, rule in ((rule.__name__.replace("_", "-"), rule) for rule in rules)
        for number, example in enumerate(examples_of(rule))
        for engine in ([example["Engine"]] if "Engine" in example else ["sqlite", "duckdb"])
    ]


@pytest.mark.parametrize(
    ("rules", "layout"),
    [([mend for mend, _ in MENDS], MEND_LAYOUT), (DOUBTS, DOUBT_LAYOUT), (DATA_NOTES, "SQL Note")],
    ids=["mends", "doubts", "notes"],
)
def test_every_rule_opens_with_an_example_in_the_one_layout(rules, layout):
    for rule in rules:
        examples = examples_of(rule)
        assert examples, rule.__name__
        assert all(re.fullmatch(layout, " ".join(each)) for each in examples), rule.__name__


@pytest.mark.parametrize(("name", "example", "engine"), cases(mend for mend, _ in MENDS))
def test_a_mend_does_what_its_example_shows(checker, name, example, engine):
    checked = checker(engine)(example["Before"], example.get("Question", ""), doubts=False)
    assert checked.sql == example["After"]
    assert [verdict.rule for verdict in checked.verdicts] == [name, "run"]
    assert checked.result.rows


@pytest.mark.parametrize(("name", "example", "engine"), cases(DOUBTS))
def test_a_doubt_says_what_its_example_shows(checker, name, example, engine):
    today = date.fromisoformat(example["Today"]) if "Today" in example else date.today()
    checked = checker(engine)(example["SQL"], example.get("Question", ""), today=today)
    assert checked.sql == example["SQL"]
    said = [v.message for v in checked.verdicts if OTHER_NAMES.get(v.rule, v.rule) == name]
    assert said == [example["Doubt"]]


@pytest.mark.parametrize(("name", "example", "engine"), cases(DATA_NOTES))
def test_a_note_says_what_its_example_shows(checker, name, example, engine):
    assert checker(engine)(example["SQL"]).data_notes == [example["Note"]]
