import pytest


def column(cells):
    return "row;v\n" + "".join(f"r{n};{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,50", "7"], [1234.5, 7]),
        (["1,234.50", "1,000"], [1234.5, 1000]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["1\u00a0234,5", "3"], [1234.5, 3]),
        (["12,34,567.5", "3"], [1234567.5, 3]),
        (["$1,234", "-$5.50", "($7.00)", "$-2"], [1234, -5.5, -7, -2]),
        ([" $ 1,234.50 ", " $ -   ", " $ (0.50)"], [1234.5, 0, -0.5]),
        (['="01234"', '="10115"'], ["01234", "10115"]),
        (["1.234,50 €", "3 €"], [1234.5, 3]),
        (["kr. 12,50", "kr. 3"], [12.5, 3]),
        (["12.5%", "7%", "-0.1 %"], [0.125, 0.07, -0.001]),
        (["−3", "4-", "5"], [-3, -4, 5]),
        (["1.5E+03", "5E-01"], [1500, 0.5]),
        (["1", "NULL", "N/A", "#DIV/0!", "-", ""], [1, None, None, None, None, None]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["123456789012345678901234567890", "1"], [123456789012345678901234567890, 1]),
        (["9007199254740993", "0.5"], ["9007199254740993.0000000000", "0.5000000000"]),
        (["TRUE", "false"], [True, False]),
        (["01/02/2026", "13/02/2026"], ["2026-02-01", "2026-02-13"]),
        (["1/2/26", "2/13/26"], ["2026-01-02", "2026-02-13"]),
        (["01/01/2026", "02/02/2026"], ["2026-01-01", "2026-02-02"]),
        (["01.02.2026", "N/A"], ["2026-02-01", None]),
        (["Jan 5, 2026", "March 7, 2026"], ["2026-01-05", "2026-03-07"]),
        (["1/13/2026 1:05 PM", "1/2/2026"], ["2026-01-13T13:05:00", "2026-01-02T00:00:00"]),
        (["2026-01-31T23:00:00-05:00"], ["2026-02-01T04:00:00"]),
    ],
)
def test_spellings_of_values(read, cells, values):
    found = [value for _, value in read(column(cells)).rows]
    assert found == values


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "10115", "90210"],
        ["NA", "DE"],
        ["NA", "NA"],
        ["F", "F"],
        ["+4915112345678", "+4712345678"],
        ["12E3", "4E10"],
        ["1.2.10", "1.3.11"],
        ["Null", "None", "N/A", "Ann"],
    ],
)
def test_codes_stay_as_they_are(read, cells):
    found = read(column(cells))
    assert ([value for _, value in found.rows], found.told) == (cells, "")


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        (["1", "2", "about 3"], "about 3"),
        (["$1", "$2", "€3"], "€3"),
        (["1.5", "2.5", "3,5"], "3,5"),
        (["5%", "6%", "7.5"], "7.5"),
        (["13/01/2026", "14/01/2026", "01/15/2026"], "01/15/2026"),
        (["2026-01-05", "2026-02-30"], "2026-02-30"),
        ([*map(str, range(400)), "many"], "many"),
    ],
)
def test_a_stray_value_keeps_the_column_as_text_and_is_named(read, cells, stray):
    found = read(column(cells))
    assert [value for _, value in found.rows] == cells
    assert f"column 'v' is kept as text, since '{stray}'" in found.told


def test_a_column_that_starts_empty_gets_its_type_later(read):
    assert read(column([""] * 400 + ["2,5"])).run("SELECT sum(v) FROM data") == [[2.5]]


def test_one_column_settles_another(read):
    found = read("a;b;c;d\n1.234;2,5;01/02/2026;02/13/2026\n")
    assert found.rows == [[1234, 2.5, "2026-01-02", "2026-02-13"]]


def test_dates_that_lost_their_format_are_pointed_out(read):
    found = read("order_date,candidates\n42370,42370\n")
    assert [bool(column.note) for column in found.table.columns] == [True, False]
    assert "column 'order_date' is read as numbers" in found.told
    formula = found.told.rpartition(" is ")[2].replace("n::INT.", "order_date::INT")
    assert found.run(f"SELECT {formula} FROM data") == [["2016-01-01"]]


def test_what_is_read_as_missing_is_said(read):
    read_as = read("who,n,later\nNULL,N/A,\nAnn,1,\n").table.read_as
    assert read_as.endswith("who: 'NULL' as missing; n: 'N/A' as missing; no values in later")


def test_the_schema_says_how_a_file_was_read(cli, write):
    path = write("sales.csv", "Sales\nday;price\n13/01/2026;2,50 €\n".encode("cp1252"))
    assert (
        "1 row; CSV with semicolons; Windows-1252; header on line 2; day: day first; "
        "price: decimal comma, in €"
    ) in cli("schema", "-s", path).out
