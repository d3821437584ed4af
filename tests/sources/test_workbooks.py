import zipfile
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
import xlsxwriter
from odf import opendocument, style, table, text
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from nl2sql.errors import SourceError
from nl2sql.sources.files import workbook
from tests.sources.workbooks import ods, xls, xlsx


@pytest.mark.parametrize("save", [xlsx, xls, ods])
def test_a_table_a_sheet(opened, save):
    orders = [
        [],
        [None, "Orders"],
        [None, "zip", "day", "kilos", "units", 2026],
        [None, "01234", date(2026, 2, 1), 1.234, 3, "1.234,5"],
        [],
        [None, "10115", date(2026, 3, 4), 2.345, "N/A", 2.5],
    ]
    found = opened(save({"Orders": orders, "Blank": [], "Our shops": [["name"], ["Oslo"]]}))
    assert list(found.tables) == ["Orders", "Our shops"]
    assert [c.type for c in found.tables["Orders"].columns][2:4] == ["DOUBLE", "BIGINT"]
    assert found.run('SELECT zip, day, kilos, units, "2026" FROM orders') == [
        ["01234", "2026-02-01", 1.234, 3, 1234.5],
        ["10115", "2026-03-04", 2.345, None, 2.5],
    ]
    assert "header on line 3" in found.tables["Orders"].read_as


def test_a_lone_sheet_is_named_by_its_file_whatever_the_ending(opened):
    Path(xlsx({"Sheet1": [["at"], [datetime(2026, 1, 2, 3, 4)]]})).rename("Visits.XLS")
    assert opened("Visits.XLS").run("FROM visits") == [["2026-01-02T03:04:00"]]


def test_a_merged_label_is_on_each_row_and_a_merged_figure_on_one(opened):
    def merge(book):
        book["S"].merge_cells("B3:B4")
        book["S"].merge_cells("D3:D4")

    rows = [[], [None, "land", "town", "rent"], [None, "NO", "Oslo", 9], [None, None, "Moss"]]
    assert opened(xlsx({"S": rows}, merge)).rows == [["NO", "Oslo", 9], ["NO", "Moss", None]]


def test_an_ambiguous_sheet_leaves_the_others_open(opened):
    found = opened(xlsx({"A": [["n"], [1]], "B": [["k", "n"], ["x", 1], ["Total", 1]]}))
    assert list(found.tables) == ["A"]
    assert "book.xlsx ('B') is ambiguous: line 3" in found.source.ambiguities[0].question


def test_a_far_cell_is_refused_and_far_formatting_is_not(opened):
    def format_far(book):
        book["S"]["XFD1048576"].number_format = "0.00"

    def fill_far(book):
        book["S"]["XFD1048576"] = 1

    assert opened(xlsx({"S": [["n"], [1]]}, format_far)).rows == [[1]]
    with pytest.raises(SourceError, match="50,000,000 cells"):
        opened(xlsx({"S": [["n"], [1]]}, fill_far))


def test_a_far_cell_is_refused_where_the_sheet_understates_its_size(opened):
    def fill_far(book):
        book["S"]["XFD1048576"] = 1
        book["S"].calculate_dimension = lambda: "A1"

    with pytest.raises(SourceError, match="50,000,000 cells"):
        opened(xlsx({"S": [["n"], [1]]}, fill_far))


def test_the_unpacked_size_is_limited(opened, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_MB", 1)
    with zipfile.ZipFile(xlsx({"S": [["n"], [1]]}), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/media/large", bytes(2 << 20))
    with pytest.raises(SourceError, match="unpacks to more than the limit"):
        opened("book.xlsx")


def test_a_damaged_workbook_is_named(read):
    with pytest.raises(SourceError, match=r"cut\.xlsx cannot be read: it is not a sound workbook"):
        read(Path(xlsx({"S": [["n"], [1]]})).read_bytes()[:900], "cut.xlsx")


def raised(plain, mark):
    return CellRichText(plain, TextBlock(InlineFont(vertAlign="superscript"), mark))


def test_a_raised_mark_never_joins_a_number(opened):
    rows = [
        ["place", raised("area m", "2"), raised("2025", "1"), "dose"],
        [raised("1", "st"), raised("340", "2"), raised("1,200.5", " a)"), raised("10", "6")],
        [raised("Route 6", "3"), "3402", 7, 5],
    ]
    found = opened(xlsx({"S": rows}))
    assert found.names == ["place", "area m2", "2025", "dose"]
    assert found.rows == [["1st", 340, 1200.5, "10⁶"], ["Route 6³", 3402, 7, "5"]]
    assert "raised footnote marks are left out of figures" in found.told


def test_a_raised_mark_joins_no_number_in_an_opendocument_file(opened):
    book = opendocument.load(ods({"S": [["town", "visits"], ["Aby", "340"]]}))
    book.automaticstyles.addElement(small := style.Style(name="T1", family="text"))
    small.addElement(style.TextProperties(textposition="super 58%"))
    cell = book.spreadsheet.getElementsByType(table.TableCell)[-1]
    cell.firstChild.addElement(text.Span(stylename=small, text="2"))
    book.save("book.ods")
    assert opened("book.ods").rows == [["Aby", 340]]


def test_formulas_with_no_result_are_named_by_their_sheet(opened):
    sheets = {"Plain": [["n"], [1]], "Bill": [["n", "twice"], [1, "=A2*2"]], "Sums": [["=1+1"]]}
    told = opened(xlsx(sheets)).source.notices
    assert len(told) == 2
    assert "('Sums') has no values: no result is stored for 1 of its formulas" in told[0]
    assert "('Bill'): no result is stored for 1 of its formulas, from cell B2" in told[1]


@pytest.mark.parametrize(("result", "is_told"), [(0, True), (2, False)])
def test_formulas_that_were_all_stored_as_zero_get_a_notice(opened, result, is_told):
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["n", "twice"])
        sheet.write(1, 0, 1)
        sheet.write_formula(1, 1, "=A2*2", value=result)
    assert ("never worked out" in opened("book.xlsx").told) == is_told


def test_durations_may_pass_a_day(opened):
    rows = [["who", "worked"], ["a", timedelta(hours=100)], ["b", timedelta(minutes=90)]]
    assert opened(xlsx({"S": rows})).rows == [["a", "100:00:00"], ["b", "01:30:00"]]
