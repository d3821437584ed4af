from datetime import datetime

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from nl2sql.catalog.catalog import build_catalog
from nl2sql.checks.execution import check_query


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
        (["1", "..", ":", "***", "...", "(X)"], [1, None, None, None, None, None]),
        (["+$5.50", "- $1,200.00", "+ $3", "$+2", "–$1"], [5.5, -1200, 3, 2, -1]),
        (["+5,50 €", "- 1.200,00 €"], [5.5, -1200]),
        (["+1,234.50", "-2.25"], [1234.5, -2.25]),
        (["4.5", "4.50", "3.25"], [4.5, 4.5, 3.25]),
        (["1.10", "2.10", "1.20"], [1.1, 2.1, 1.2]),
        (["6:00:00", "17:30:05"], ["06:00:00", "17:30:05"]),
        (
            ["9:05AM", "12:00 am", "12:30 p.m.", "1 PM"],
            ["09:05:00", "00:00:00", "12:30:00", "13:00:00"],
        ),
        (["30:00:00", "9:00:00", "-0:30:00"], ["30:00:00", "09:00:00", "-00:30:00"]),
        (["1 day, 6:00:00", "0 days 09:00:00", "2:00:00"], ["30:00:00", "09:00:00", "02:00:00"]),
        (["1h 30m", "45m", "2d3h"], ["01:30:00", "00:45:00", "51:00:00"]),
        (['="007"', "A12"], ["007", "A12"]),
    ],
)
def test_spellings_of_values(read, cells, values):
    found = [value for _, value in read(column(cells)).rows]
    assert found == values


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2026.03.14.", "2026-03-14"),
        ("2026. 3. 14.", "2026-03-14"),
        ("14. 3. 2026", "2026-03-14"),
        ("14.03.2026.", "2026-03-14"),
        ("2026年3月14日", "2026-03-14"),
        ("Saturday, March 14th, 2026", "2026-03-14"),
        ("14 Sept. 2026", "2026-09-14"),
        ("14MAR2026", "2026-03-14"),
        ("2026-Mar-14", "2026-03-14"),
        ("3/14/2026 9:05AM", "2026-03-14T09:05:00"),
        ("3/14/26, 12:05:07\u202fAM", "2026-03-14T00:05:07"),
        ("14/03/2026 9:05:07.25 pm", "2026-03-14T21:05:07.250000"),
        ("2026-03-14 9:05 PM", "2026-03-14T21:05:00"),
        ("2026.03.14. 6:00:00", "2026-03-14T06:00:00"),
        ("14.03.2026, 21:05", "2026-03-14T21:05:00"),
        ("Mar 14, 2026 at 9:05 PM", "2026-03-14T21:05:00"),
        ("2026-03-31T23:00:00Z", "2026-03-31T23:00:00"),
        ("2026-03-31T23:00:00-05:00", "2026-03-31T23:00:00"),
        ("2026-04-01 00:30:00.5 +0900", "2026-04-01T00:30:00.500000"),
        ("2026/03/31 11:00:00 PM GMT-5", "2026-03-31T23:00:00"),
        ("Mar 31, 2026 11:00:00 PM PDT", "2026-03-31T23:00:00"),
        ("Tue, 31 Mar 2026 23:00:00 -0500", "2026-03-31T23:00:00"),
        ("31/Mar/2026:23:00:00 -0500", "2026-03-31T23:00:00"),
    ],
)
def test_spellings_of_a_day_and_its_time(read, written, value):
    assert read(column([written, ".."])).rows == [["r0", value], ["r1", None]]


@settings(max_examples=25, phases=[Phase.generate])
@given(
    moments=st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)), max_size=5),
    day=st.sampled_from(["%Y.%m.%d.", "%d. %m. %Y", "%m/%d/%y", "%a, %d %B %Y", "%b. %d, %Y"]),
    clock=st.sampled_from([" %H:%M:%S", ", %I:%M:%S%p", "T%H:%M:%S", " at %I:%M:%S %p"]),
    zone=st.sampled_from(["", " -0800", "+13:00", " CEST"]),
)
def test_a_moment_in_any_spelling_reads_back_as_written(read, moments, day, clock, zone):
    moments = [each.replace(microsecond=0) for each in (*moments, datetime(2026, 1, 31))]
    found = read(column(each.strftime(day + clock) + zone for each in moments))
    assert [value for _, value in found.rows] == [each.isoformat() for each in moments]


def test_times_with_different_offsets_keep_their_days_and_get_a_notice(read):
    assert read(column(["2026-03-01T23:00-05:00", "2026-03-02T23:00-05:00"])).told == ""
    found = read(column(["2026-03-01T23:00-05:00", "2026-03-31T23:00-04:00"]))
    assert found.run("SELECT max(v) FROM data") == [["2026-03-31T23:00:00"]]
    assert "different offsets, such as -04:00 and -05:00" in found.told


@pytest.mark.parametrize(
    "cells",
    [
        ["14 juin 2026", "2 août 2026"],
        ["14. März 2026", "2. Dez. 2026"],
        ["Sat Mar 14 09:05:00 2026", "Sun Mar 15 09:05:00 2026"],
        ["2026-03-14", "14/03/2026", "March 14, 2026"],
        ["2026_03_14 09h05", "2026_03_15 10h00"],
    ],
)
def test_dates_that_stay_text_get_a_notice(read, cells):
    found = read(column(cells))
    assert [value for _, value in found.rows] == cells
    assert "column 'v' is kept as text, since its dates" in found.told


def test_hours_and_minutes_are_a_time_where_the_name_says_so(read):
    assert read("start,score\n9:05,3:10\n13:30,10:12\n").rows[0] == ["09:05:00", "3:10"]


def test_durations_can_be_added_up_as_their_note_says(read):
    found = read(column(["30:00:00", "0:30:00"]))
    assert "epoch(value)" in found.table.columns[1].note
    assert found.run("SELECT sum(epoch(v)) / 3600 FROM data") == [[30.5]]


@pytest.mark.parametrize(("longer", "total"), [("30:00:00", "30:30:00"), ("9:00:00", "09:30:00")])
def test_a_models_plain_sum_of_durations_is_mended(read, longer, total):
    with read(f"n,worked\n1,{longer}\n2,0:30:00\n").source.connect() as connection:
        catalog = build_catalog(connection, "duckdb")
        checked = check_query(
            connection, catalog, "How long?", "SELECT SUM(n), SUM(worked) FROM data"
        )
        assert checked.result.rows == [[3, total]]
        assert check_query(connection, catalog, "Hours?", "SELECT SUM(worked) / 60 FROM data").error


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("python", ["3.1", "3.9", "3.10", "3.11"]),
        ("appVersion", ["3.9", "3.10"]),
        ("ICD9 code", ["250.0", "250.00", "401.9"]),
        ("topic", [*["1.1"] * 400, "1.10"]),
    ],
)
def test_dotted_codes_stay_apart(read, name, cells):
    found = read(column(cells).replace(";v", f";{name}"))
    assert [value for _, value in found.rows] == cells
    assert "looks like a code" in found.told


def test_a_price_is_a_number_however_it_is_padded(read):
    assert read("n,price\n1,1.1\n2,1.10\n").rows == [[1, 1.1], [2, 1.1]]


def test_a_flag_names_further_marks_of_a_missing_value(cli, write):
    command = ["sql", "SELECT sum(a), count(b) FROM t", "--format", "csv", "-s"]
    path = write("t.csv", "k,a,b\np,1.5,-999\nq,X,2\nr,2.5,3\n")
    assert "name it with `--missing`" in cli(*command, path).err
    assert cli(*command, path, "--missing", "x", "--missing", "-999").out.split()[-1] == "4.0,2"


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
        ["*", "***", "**"],
        ["09:05", "13:30"],
        ["100m", "200m", "5 days"],
        ["INV-2026-03-14", "INV-2026-03-15"],
        ["10.1.2.2026", "555-12-2026-1"],
        ["Mark 5 2026 x", "Ann", "Bo"],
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
