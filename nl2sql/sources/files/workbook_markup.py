"""Find in a workbook's XML what the library passes over: raised marks, and formulas with no result.

The library joins the raised 2 of "340²" to the number, and gives such a formula as an empty cell.
"""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html import unescape
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile

from nl2sql.sources.files.data_file import shown
from nl2sql.sources.files.header import kind_of_cell

SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")

_CHUNK_BYTES = 1 << 20
_ODS, _STRINGS = "content.xml", "xl/sharedStrings.xml"
_RAISED_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_TAG = re.compile(rb"<[^>]*>")
# Each format has a pattern of a cell's text, and one of a run in it, whose group is its own text.
_XLSX_TEXT = re.compile(rb"<((?:\w+:)?(?:si|is))>.*?</\1>", re.S)
_XLSX_RUN = re.compile(rb'vertAlign val="superscript".*?<(?:\w+:)?t(?: [^>]*)?>([^<]*)', re.S)
_ODS_TEXT = re.compile(rb"<text:p>.*?</text:p>", re.S)
_ODS_RAISED_STYLE = re.compile(
    rb'<style:style style:name="([^"]+)"[^>]*>\s*<[^>]*text-position="(?:super|[1-9])'
)
_FORMULA = re.compile(rb"<(?:\w+:)?f(?:[ >][^<]*</(?:\w+:)?f>|(?: [^>]*)?/>)")
_NO_RESULT = re.compile(rb"\s*(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v></|</)")
_ZERO = re.compile(rb"\s*<(?:\w+:)?v>0<")
_ODS_NO_RESULT = re.compile(rb"<table:table-cell (?![^>]*value-type)[^>]*table:formula=[^>]*/>")
_COMPUTE = "Open the workbook in a spreadsheet program and save it, so that they are worked out."


@dataclass
class Markup:
    """This is what was found in a workbook's XML."""

    mended: io.BytesIO | None = None  # a copy in which no raised mark joins a number
    # These are by the name of their sheet. Those under None may be about any sheet.
    notices: dict[str | None, list[str]] = field(default_factory=lambda: defaultdict(list))


def read_markup(archive: ZipFile) -> Markup:
    markup, raised = Markup(), []
    sheets = _sheet_names(archive)
    is_stale = bool(sheets) and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    for name in archive.namelist():
        if name not in (_ODS, _STRINGS) and not SHEET.fullmatch(name):
            continue
        formulas, has_raised = _Formulas(), False
        for chunk in _chunks(archive, name):
            has_raised |= (b"text-position=" if name == _ODS else b'"superscript"') in chunk
            formulas.count(chunk, is_ods=name == _ODS)
        raised += [name] if has_raised else []
        if notice := formulas.notice(is_stale):
            markup.notices[sheets.get(name)].append(notice)
    if raised:
        _lower_marks(archive, raised, markup)
    return markup


def _sheet_names(archive: ZipFile) -> dict[str, str]:
    """Return the name of each sheet of an .xlsx file, by the file in the archive that holds it."""
    try:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    except (KeyError, ElementTree.ParseError):
        return {}
    targets = {link.get("Id"): link.get("Target", "").rpartition("/")[2] for link in links}
    return {
        f"xl/worksheets/{targets.get(value)}": sheet.get("name", "")
        for sheet in book.findall(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _chunks(archive: ZipFile, name: str) -> Iterator[bytes]:
    """Yield a file of the archive in pieces, which end with a row where it has rows."""
    rest = b""
    with archive.open(name) as stream:
        while more := stream.read(_CHUNK_BYTES):
            text = rest + more
            cut = text.rfind(b"row>") + 1 or text.rfind(b">") + 1 or len(text)
            yield text[:cut]
            rest = text[cut:]


@dataclass
class _Formulas:
    every: int = 0
    zeros: int = 0
    empty: int = 0
    first_empty: str = ""  # its cell

    def count(self, xml: bytes, is_ods: bool) -> None:
        if is_ods:
            self.empty += len(_ODS_NO_RESULT.findall(xml))
            return
        for formula in _FORMULA.finditer(xml) if _has_formula(xml) else ():
            self.every += 1
            if _ZERO.match(xml, formula.end()):
                self.zeros += 1
            elif _NO_RESULT.match(xml, formula.end()):
                cell = xml[xml.rfind(b"<", 0, formula.start()) : formula.start()]
                if b't="str"' not in cell:  # Its result is an empty text.
                    self.empty += 1
                    place = re.search(rb' r="(\w+)"', cell)
                    self.first_empty = self.first_empty or (
                        place[1].decode(errors="replace") if place else ""
                    )

    def notice(self, is_stale: bool) -> str | None:
        """Say which formulas have no result. `is_stale` means that the file asks to be computed."""
        if self.empty:
            where = f", from cell {self.first_empty}," if self.first_empty else ""
            count = f"{self.empty:,} of its formulas{where}"
            return f"no result is stored for {count} and those cells are read as empty. {_COMPUTE}"
        if is_stale and 0 < self.zeros == self.every:  # Some programs store a 0 for every formula.
            return f"its formulas were never worked out, and all are read as 0. {_COMPUTE}"
        return None


def _has_formula(xml: bytes) -> bool:
    # A sheet's tags seldom hold this letter, so that one quick search settles most of them.
    return b"f" in xml and (b"f>" in xml or b'f t="' in xml)


def _lower_marks(archive: ZipFile, names: list[str], markup: Markup) -> None:
    """Make a copy of the workbook in which the raised marks of the named files join no number."""
    dropped: list[str] = []
    mended = {name: _without_marks(archive.read(name), name == _ODS, dropped) for name in names}
    markup.mended = io.BytesIO()
    with ZipFile(markup.mended, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.namelist():
            copy.writestr(name, mended.get(name) or archive.read(name))
    markup.mended.seek(0)
    if dropped:
        markup.notices[None].append(
            "in this workbook, raised footnote marks are left out of figures, "
            f"as in {shown(dropped[0])}."
        )


def _without_marks(xml: bytes, is_ods: bool, dropped: list[str]) -> bytes:
    """Drop the raised marks from figures. Between other digits, write them as ¹, ² and so on."""
    run = _XLSX_RUN
    if is_ods:
        styles = b"|".join(map(re.escape, _ODS_RAISED_STYLE.findall(xml)))
        run = re.compile(rb'<text:span text:style-name="(?:%b)">([^<]*)' % styles)

    def with_marks(cell: bytes, change: Callable[[str], str]) -> bytes:
        def changed(found: re.Match[bytes]) -> bytes:
            return (
                found[0].removesuffix(found[1]) + change(found[1].decode(errors="replace")).encode()
            )

        return run.sub(changed, cell)

    def mended(found: re.Match[bytes]) -> bytes:
        cell = found[0]
        marks = b"".join(run.findall(cell)).decode(errors="replace")
        if not marks or marks.strip().lower() in ("st", "nd", "rd", "th", "er"):
            return cell
        bare = with_marks(cell, lambda _: "")
        raised = with_marks(cell, lambda mark: mark.translate(_RAISED_DIGITS))
        text = _text(bare)
        is_power = text == "10" and marks.lstrip("-−").isdecimal()
        if kind_of_cell(text) != "word" and text and not is_power:
            dropped.append(_text(raised))
            return bare
        return raised if re.search(r"\d[-−]?[⁰¹²³⁴⁵⁶⁷⁸⁹]|[⁰¹²³⁴⁵⁶⁷⁸⁹]\d", _text(raised)) else cell

    return (_ODS_TEXT if is_ods else _XLSX_TEXT).sub(mended, xml)


def _text(xml: bytes) -> str:
    return unescape(_TAG.sub(b"", xml).decode(errors="replace")).strip()
