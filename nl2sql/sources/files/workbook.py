"""Read Excel and OpenDocument workbooks, in which each sheet holds one table or several."""

import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetMetadata
from python_calamine import SheetTypeEnum as SheetType
from python_calamine import SheetVisibleEnum as Visibility

from nl2sql.errors import SourceError
from nl2sql.sources.files.data_file import MAX_SHEET_CELLS, MAX_UNPACKED_MB, DataFile
from nl2sql.sources.files.grid import STORED_NUMBER, Grid, Parts, cell_text
from nl2sql.sources.files.header import Row, kind_of_cell
from nl2sql.sources.files.kinds import ZIP_ERRORS, is_markup
from nl2sql.sources.files.layout import NoRows
from nl2sql.sources.files.page import Page
from nl2sql.sources.files.tall_header import Merges
from nl2sql.sources.files.workbook_markup import SHEET, Markup, read_markup

_SAVE_AGAIN = "Save it again, without a password, from the program that made it"
_CHUNK_BYTES = 1 << 20
_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_workbook(file: DataFile) -> Parts:
    if not file.path.stat().st_size:
        raise NoRows
    markup = Markup()
    try:
        if zipfile.is_zipfile(file.path):
            with zipfile.ZipFile(file.path) as archive:
                _check_size(file, archive)
                markup = read_markup(archive)
        # From an open file, since by path the library trusts the extension.
        with file.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(markup.mended or stream)
    except (CalamineError, *ZIP_ERRORS) as error:
        if is_markup(file.path):
            cause = "it is a web page or XML with a workbook's name"
            raise file.refusal(
                cause, "Open it in a spreadsheet program, and save it as .xlsx"
            ) from None
        raise file.refusal(f"it is not a sound workbook ({error})", _SAVE_AGAIN) from None
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetType.WorkSheet]
    return {sheet.name: partial(_grid, book, sheet, markup) for sheet in sheets}


def _check_size(file: DataFile, archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that would not fit in memory.

    The library holds a sheet as one rectangle, out to its farthest cell.
    """
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_MB << 20:
        cause = f"it unpacks to more than the limit of {MAX_UNPACKED_MB:,} MB"
        raise file.refusal(cause, "Save its sheets as CSV")
    for name in filter(SHEET.fullmatch, archive.namelist()):
        with archive.open(name) as sheet:
            if _is_too_wide(sheet):
                cause = f"a sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells"
                raise file.refusal(cause, "Clear the cells far from its table, or save as CSV")


def _is_too_wide(sheet: IO[bytes]) -> bool:
    text = sheet.read(_CHUNK_BYTES)
    # The stated size counts cells that are only formatted. Some programs state none, or A1.
    if 1 < math.prod(_extent(_DIMENSION.findall(text))) <= MAX_SHEET_CELLS:
        return False
    width = height = 0
    while text:
        columns, rows = _extent(_FILLED_CELL.findall(text))
        width, height = max(width, columns), max(height, rows)
        if width * height > MAX_SHEET_CELLS:
            return True
        more = sheet.read(_CHUNK_BYTES)
        text = more and text[-200:] + more  # A cell's tag may lie across two chunks.
    return False


def _extent(cells: list[tuple[bytes, bytes]]) -> tuple[int, int]:
    letters = max((column for column, _ in cells), key=lambda c: (len(c), c), default=b"")
    width: int = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return width, max((int(row) for _, row in cells), default=0)


def _grid(book: CalamineWorkbook, about: SheetMetadata, markup: Markup, file: DataFile) -> Grid:
    try:
        sheet = book.get_sheet_by_name(about.name)
    except CalamineError as error:
        raise file.refusal(f"the sheet is damaged ({error})", _SAVE_AGAIN) from None
    hidden = "hidden " if about.visible != Visibility.Visible else ""
    facts = [f"{hidden}sheet '{about.name}' of {file.path.name}"]
    try:
        grid = Page(partial(_rows, sheet), facts, True, _merged_across(sheet)).grid(file)
    except NoRows:
        if notices := markup.notices[about.name]:
            raise SourceError(f"{file.label} has no values: {notices[0]}") from None
        raise
    grid.notices += [*markup.notices[about.name], *markup.notices.pop(None, [])]
    return grid


def _merged_across(sheet: CalamineSheet) -> Merges:
    merges = defaultdict(list)
    shift = sheet.start[1] if sheet.start else 0
    for (top, left), (_, right) in sheet.merged_cell_ranges or ():
        if left < right:
            merges[top + 1].append(range(left - shift, right + 1 - shift))
    return dict(merges)


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.start is None:
        return
    # A label merged down several rows is copied to each. A figure is not, or it would count twice.
    merged = {
        (row, left - sheet.start[1])
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ()
        if left == right and left >= sheet.start[1]
        for row in range(top + 1, min(bottom, sheet.total_height) + 1)
    }
    columns = {column for _, column in merged}
    above: list[str] = []
    for index, values in enumerate(sheet.iter_rows()):
        cells = [value if type(value) is str else _text(value) for value in values]
        if columns and any(cells):
            for column in columns:
                is_continued = (index, column) in merged and column < len(above)
                if is_continued and kind_of_cell(above[column]) != "number":
                    cells[column] = above[column]
        yield Row(index + 1, above := cells)


def _text(value: object) -> str:
    if isinstance(value, float):  # A sheet stores every number so.
        is_whole = value.is_integer() and abs(value) < 1e18
        return str(int(value)) if is_whole else STORED_NUMBER + repr(value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return cell_text(value) or ""
