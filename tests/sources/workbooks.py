"""Write rows as each kind of workbook, in the working folder."""

import csv
from datetime import date
from pathlib import Path

import openpyxl
import xlwt
from odf import opendocument, table, text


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


def as_csv(sheets):
    """The only sheet, as a spreadsheet program saves it."""
    [rows] = sheets.values()
    width = max(map(len, rows))
    with Path("book.csv").open("w", newline="") as file:
        csv.writer(file).writerows([*row, *[None] * (width - len(row))] for row in rows)
    return "book.csv"
