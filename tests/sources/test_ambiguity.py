import json

import pytest

from nl2sql.errors import SourceError
from nl2sql.settings import load_settings
from nl2sql.sources.files.ambiguity import AmbiguousSource, answers_file, remember

DATES = "day,n\n01/02/2026,1\n"
CASES = [
    (DATES, "column 'day' holds '01/02/2026'", "--date-order",
     {"dmy": [["2026-02-01", 1]], "mdy": [["2026-01-02", 1]]}),
    ("a;n\nx;1.234\n", "column 'n' holds '1.234'", "--decimal-mark",
     {"point": [["x", 1.234]], "comma": [["x", 1234]]}),
    ("a,n\nx,1\ny,2,3\n", "line 3", "--ragged-rows",
     {"skip": [["x", 1]], "keep": [["x", 1, None], ["y", 2, 3]]}),
    ("a,b,n\nx,y,1\nz,2\n", "line 3", "--ragged-rows", {"skip": [["x", "y", 1]]}),
    ("id,n\n1,5\n2,6\nTotal,11\n", "line 4 ('Total, 11')", "--total-row",
     {"drop": [[1, 5], [2, 6]], "keep": [["1", 5], ["2", 6], ["Total", 11]]}),
    ("a,n\nx,5\ny,6\n,11\n", "data row 3, with 11 in column 'n'", "--total-row",
     {"drop": [["x", 5], ["y", 6]], "keep": [["x", 5], ["y", 6], [None, 11]]}),
    ("a,n,mean\nx,5.01,1\ny,6.01,3\n,11.03,2\n", "data row 3, with 11.03", "--total-row",
     {"drop": [["x", 5.01, 1], ["y", 6.01, 3]]}),
    ("36,38\n5,2\n", "line 1", "--header-row", {"1": [[5, 2]], "0": [[36, 38], [5, 2]]}),
]  # fmt: skip


@pytest.mark.parametrize(("content", "place", "flag", "readings"), CASES)
def test_the_command_stops_and_its_flag_settles_it(cli, write, content, place, flag, readings):
    command = ["sql", "FROM data", "--format", "json", "-s", write("data.csv", content)]
    stopped = cli(*command)
    assert (stopped.code, stopped.out) == (2, "")
    assert all(part in stopped.err for part in ("data.csv is ambiguous", place, flag))
    for value, rows in readings.items():
        assert json.loads(cli(*command, flag, value).out)["rows"] == rows


def test_a_flag_does_not_overrule_what_the_file_shows(read):
    assert read("day\n13/02/2026\n", date_order="mdy").rows == [["2026-02-13"]]


@pytest.mark.parametrize(
    ("cell", "usual", "order", "rare"),
    [
        ("01.02.2026", "2026-02-01", "mdy", "2026-01-02"),
        ("26/01/05", "2005-01-26", "ymd", "2026-01-05"),
    ],
)
def test_a_rare_date_order_is_offered_and_not_asked_about(read, cell, usual, order, rare):
    found = read(f"day\n{cell}\n")
    assert found.rows == [[usual]]
    assert f"--date-order {order}" in found.told
    assert read(f"day\n{cell}\n", date_order=order).rows == [[rare]]


def test_rows_left_out_are_told_each_time(read, opened):
    read("a,n\nx,1\ny,2,3\n", ragged_rows="skip")
    assert "left out (line 3)" in opened("data.csv", ragged_rows="skip").told


def test_an_answer_is_remembered_for_that_file_alone(read, opened, write):
    with pytest.raises(AmbiguousSource) as stopped:
        read(DATES)
    [ambiguity] = stopped.value.ambiguities
    labels = [choice.label for choice in ambiguity.choices]
    assert labels == ["day first: 2026-02-01", "month first: 2026-01-02"]
    remember(load_settings(), ambiguity, ambiguity.choices[1])
    assert read(DATES + "03/04/2026,2\n").rows == [["2026-01-02", 1], ["2026-03-04", 2]]
    assert opened("data.csv", date_order="dmy").rows[0] == ["2026-02-01", 1]
    with pytest.raises(AmbiguousSource):
        read(DATES, "other.csv")


def test_in_a_folder_the_others_open_until_it_is_settled(opened, write):
    write("shop/clear.csv", "n\n1\n")
    write("shop/days.csv", DATES)
    found = opened("shop")
    assert list(found.tables) == ["clear"]
    assert "Left out: shop/days.csv is ambiguous" in found.told
    before = found.source.fingerprint()
    [ambiguity] = found.source.ambiguities
    remember(load_settings(), ambiguity, ambiguity.choices[0])
    assert found.source.fingerprint() != before
    assert opened("shop").run("FROM days") == [["2026-02-01", 1]]


def test_answers_of_another_version_are_not_guessed_at(read, write):
    write(answers_file(load_settings(), write("data.csv", "")), '{"version": 2, "answers": {}}')
    with pytest.raises(SourceError, match="version 1"):
        read(DATES)
