import zipfile
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text

from nl2sql.errors import SourceError
from nl2sql.sources.files import workbook


def xlsx(sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save("book.xlsx")
    return "book.xlsx"


def xls(sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for top, row in enumerate(rows):
            for left, value in enumerate(row):
                style = xlwt.easyxf(num_format_str="D/M/YY" if isinstance(value, date) else "0")
                sheet.write(top, left, value, style)
    book.save("book.xls")
    return "book.xls"


def ods(sheets):
    def cell(value):
        if isinstance(value, date):
            return table.TableCell(valuetype="date", datevalue=value.isoformat())
        if isinstance(value, int | float):
            return table.TableCell(valuetype="float", value=value)
        made = table.TableCell(valuetype="string") if value else table.TableCell()
        made.addElement(text.P(text=value or ""))
        return made

    book = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(sheet := table.Table(name=name))
        for row in rows:
            sheet.addElement(line := table.TableRow())
            for value in row or [None]:
                line.addElement(cell(value))
    book.save("book.ods")
    return "book.ods"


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
