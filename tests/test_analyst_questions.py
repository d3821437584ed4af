"""The analyst questions' gold queries give what is expected, and the scorer keeps to its rule."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from benchmarks.analyst import is_right, main, read_lines

FOLDER = Path(__file__).parents[1] / "benchmarks" / "analyst"
FILES = {
    "chinook": "chinook/Chinook_Sqlite.sqlite",
    "car_retails": "bird/database/car_retails/car_retails.sqlite",
    "sakila": "spider/database/sakila_1/sakila_1.sqlite",
}
SETS = {name: read_lines(FOLDER / f"{name}.jsonl") for name in ("demo", *FILES)}
QUESTIONS = [question for questions in SETS.values() for question in questions]


@pytest.fixture
def rows_of(request):
    def run(name, sql):
        if name not in FILES:  # The demo's questions name no `db`, so that `eval` needs no source.
            db = duckdb.connect(request.getfixturevalue("demo_file"), read_only=True)
        else:
            path = request.getfixturevalue("public_data") / FILES[name]
            db = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
        with closing(db):
            return db.execute(sql).fetchall()

    return run


def in_order(cells):
    kept = [float(cell) if isinstance(cell, Decimal) else cell for cell in cells]
    return sorted(cell for cell in kept if cell is not None)


@pytest.mark.parametrize(
    ("expect", "rows"),
    [
        pytest.param([[1, 2]], [["b", 2], ["a", 1]], id="other order and an extra column"),
        pytest.param([[3, 0]], [[None], [3], [0], [0]], id="nulls and zeros"),
        pytest.param([[3]], [[3.0]], id="a whole number as a float"),
        pytest.param([[12.3456]], [[12.35]], id="two decimal places"),
        pytest.param([[18447.9]], [["18,448"]], id="a large sum, rounded, as text"),
        pytest.param([[0.2836, -0.05]], [["28.4%"], ["-5%"]], id="percentages"),
        pytest.param([["Roux", "Roux"]], [["Ada Roux"], ["Jonas Roux"]], id="text within cells"),
        pytest.param([[1, 2], [5.5, 6.5]], [[5.5, 1], [6.5, 2]], id="two facts"),
    ],
)
def test_a_right_answer_passes(expect, rows):
    assert is_right(expect, rows)


@pytest.mark.parametrize(
    ("expect", "rows"),
    [
        pytest.param([[1]], None, id="no answer"),
        pytest.param([[1]], [], id="no rows"),
        pytest.param([[1, 2]], [[1]], id="a row missing"),
        pytest.param([[1.5]], [[1.5], [2.5]], id="a row too many"),
        pytest.param([[1, 2]], [[1, 2]], id="a row for a column"),
        pytest.param([[100000]], [[100001]], id="a count off by one"),
        pytest.param([[3]], [[300]], id="a count as a percentage"),
        pytest.param([[12.5]], [[1250]], id="an amount as a percentage"),
        pytest.param([[12.3456]], [[12.3]], id="rounded too far"),
        pytest.param([[0.2836]], [[28]], id="a percentage rounded too far"),
        pytest.param([[-0.05]], [[0.05]], id="the wrong sign"),
        pytest.param([[3]], [["three"]], id="text for a number"),
        pytest.param([["Ada"]], [["Ada"], ["Luc"]], id="a name too many"),
        pytest.param([["Ada", "Ada"]], [["Ada"], ["Luc"]], id="a repeat missing"),
        pytest.param([[1], [2]], [[1]], id="one fact of two"),
    ],
)
def test_a_wrong_answer_fails(expect, rows):
    assert not is_right(expect, rows)


def test_the_scorer_counts_by_kind_and_in_all(capsys):
    first, second, *_, last = SETS["demo"]
    results = [
        {"id": first["id"], "rows": first["expect"]},
        {"id": second["id"]},
        {"id": last["id"], "rows": last["expect"]},
    ]
    Path("results.jsonl").write_text("\n".join(map(json.dumps, results)))
    main([str(FOLDER / "demo.jsonl"), "results.jsonl"])
    assert capsys.readouterr().out == "total: 1 of 2\nlist: 1 of 1\n2 of 3 right\n"


def test_the_scorer_refuses_the_results_of_other_questions(capsys):
    Path("results.jsonl").write_text('{"id": "demo-a00", "rows": []}')
    with pytest.raises(SystemExit):
        main([str(FOLDER / "chinook.jsonl"), "results.jsonl"])
    assert "has no question 'demo-a00'" in capsys.readouterr().err


def test_the_sets_have_forty_questions_of_the_same_kinds():
    demo, *others = (Counter(question["kind"] for question in each) for each in SETS.values())
    assert others == [demo] * 3
    assert (len(demo), demo.total()) == (12, 40)
    assert len({question["id"] for question in QUESTIONS}) == 160


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question["id"])
def test_the_gold_query_gives_what_is_expected(question, rows_of):
    """The expected columns are the query's last ones, to four decimal places."""
    rows, expect = rows_of(question["db"], question["gold_sql"]), question["expect"]
    assert 0 < len(rows) <= 200
    assert is_right(expect, rows)
    for column, values in zip([*zip(*rows, strict=True)][-len(expect) :], expect, strict=True):
        assert any(values)
        assert in_order(column) == pytest.approx(sorted(values), abs=1e-4)


@pytest.mark.parametrize(
    "question", [q for q in QUESTIONS if q["kind"] == "top"], ids=lambda question: question["id"]
)
def test_no_tie_decides_a_ranking(question, rows_of):
    one_way, other_way = (
        rows_of(question["db"], question["gold_sql"].replace(" LIMIT", f", 1 {way} LIMIT"))
        for way in ("ASC", "DESC")
    )
    assert set(one_way) == set(other_way)


@pytest.mark.parametrize("name", SETS)
def test_the_terms_in_the_notes_run(name, rows_of):
    terms = re.findall(r"^- \*\*.+\*\*: `(.+)`$", (FOLDER / f"{name}.md").read_text(), re.M)
    assert len(terms) >= 4
    for term in terms:
        tables = " NATURAL JOIN ".join(dict.fromkeys(re.findall(r"(\w+)\.", term)))
        assert any(value for (value,) in rows_of(name, f"SELECT {term} FROM {tables}"))
