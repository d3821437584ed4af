"""List the ways in which people write numbers."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from nl2sql.sources.files.grid import STORED_NUMBER
from nl2sql.sources.files.spelling import CELL, Spelling
from nl2sql.sources.schema import literal

_GAP = "[ \u00a0\u202f\u2009]"
_CURRENCY = (
    "(?:US|AU|CA|NZ|HK|[ACRS])?[$]|[€£¥￥₹₩₽₺₪₫₴฿₦₱]|zł|Kč|kr[.]?|元|円"
    "|USD|EUR|GBP|JPY|CHF|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|MXN"
)
_MEASURE = "kg|lbs?|km|cm|mm|ml|kWh|°[CF]"
_UNIT = re.compile(rf"[-−–+( ]*({_CURRENCY}).*\d\)?|.*\d{_GAP}?({_CURRENCY}|{_MEASURE})[-)]?")
_UNIT_ALONE = re.compile(
    rf"{_CURRENCY}|{_MEASURE}|[-–%mgst]|min|pcs|(?i:units?)|\[[^]]{{1,12}}\]|\([^)]{{1,12}}\)"
)
_POINT_CURRENCIES = ("$", "US$", "£")  # Nobody writes these with a decimal comma.
# For each value of the decimal_mark setting: the decimal mark, and the mark between thousands.
_MARKS = {"point": (".", ","), "comma": (",", ".")}
# A bare `12E3` is more often a code than a number.
_EXPONENT = r"(?:[eE][-+]\d{1,3}|e\d{1,2})"
_STORED = rf"{STORED_NUMBER}-?(?:\d[-+.e\d]*|inf)"
_SHORTEST = rf"-?(?:0|[1-9]\d{{0,12}})(?:\.(?:0|\d*[1-9]))?|{_STORED}"


def is_unit(cell: str) -> bool:
    return _UNIT_ALONE.fullmatch(cell.strip()) is not None


def number_spellings(values: Iterable[str]) -> list[Spelling]:
    """Return the spellings of numbers, narrowest first, with the commonest unit in `values`.

    A column may carry only one unit, so `$5` beside `€5` fits none of them.
    """
    found = (_UNIT.fullmatch(value) for value in values if len(value) < 50)
    units = Counter(match[1] or match[2] for match in found if match)
    return _spellings(units.most_common(1)[0][0] if units else "")


@cache
def _spellings(unit: str) -> list[Spelling]:
    # No leading zero and no long run after a plus: those are postcodes, ids and phone numbers.
    whole = r"-?(?:0|[1-9]\d{0,%d})|\+[1-9]\d{0,5}"
    spellings = [
        Spelling("BIGINT", whole % 17, f"CAST({CELL} AS BIGINT)"),
        Spelling("HUGEINT", whole % 37, f"CAST({CELL} AS HUGEINT)"),
        # This comes before the wider spellings so that a 1.10, which may be a code, is noticed.
        _spelling("DOUBLE", _SHORTEST, _or_stored(f"CAST({CELL} AS DOUBLE)"), "point"),
    ]
    for style in _MARKS:
        spellings += _bare_spellings(style)
    accounting_styles = ["point"] if unit in _POINT_CURRENCIES else list(_MARKS)
    for style in accounting_styles:
        spellings += _accounting_spellings(style, unit)
    return spellings + [_percentage(style) for style in _MARKS] + _full_width()


def _digits(style: str, most: int) -> str:
    """Return a pattern for the part before the decimal mark, of up to about `most` digits."""
    group = re.escape(_MARKS[style][1])
    ways = [rf"0|[1-9]\d{{0,{most - 1}}}"]
    for mark in (group, _GAP, "['’]"):
        ways.append(rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}}){{1,{(most - 1) // 3}}}")
    if style == "point":
        ways.append(r"[1-9]\d?(?:,\d\d){1,4},\d{3}")  # lakh and crore
    return f"(?:{'|'.join(ways)})"


def _magnitudes(style: str) -> dict[str, str]:
    """Return a pattern of unsigned numbers for each type. A DOUBLE would round the longest."""
    mark = re.escape(_MARKS[style][0])
    return {
        "BIGINT": _digits(style, 18),
        "DOUBLE": rf"(?:{_digits(style, 13)}(?:{mark}\d+)?|{mark}\d+)",
        "DECIMAL(38,10)": rf"{_digits(style, 27)}(?:{mark}\d{{1,10}})?",
    }


def _cleaned_sql(style: str, text: str, keep: str = "") -> str:
    """Return SQL that strips `text` to its digits and `keep`, with a point as the decimal mark."""
    mark = _MARKS[style][0]
    return f"replace(regexp_replace({text}, '[^0-9{mark}{keep}]', '', 'g'), ',', '.')"


def _bare_spellings(style: str) -> list[Spelling]:
    mark, group = map(re.escape, _MARKS[style])
    magnitudes = _magnitudes(style)
    floats = rf"|[-+]?\d(?:{mark}\d+)?{_EXPONENT}|[-+]?\d{mark}\d+E\d+|[-+]?(?i:inf|infinity)"
    spellings = []
    for type_name, magnitude in magnitudes.items():
        pattern = rf"-?{magnitude}|\+[1-9]\d{{0,5}}"
        value = f"CAST({_cleaned_sql(style, CELL, 'eE+-')} AS {type_name})"
        if type_name == "DOUBLE":
            pattern += rf"|\+\d{{1,6}}{mark}\d+{floats}|{_STORED}"
            pattern += rf"|\+\d{{1,3}}(?:{group}\d{{3}}){{1,3}}{mark}\d+"
            # What needs no cleaning is cast as it stands, which is several times faster.
            ready = f"NOT contains({CELL}, '.')" if style == "comma" else "true"
            direct = f"CASE WHEN {ready} THEN TRY_CAST({CELL} AS DOUBLE) END"
            value = _or_stored(f"coalesce({direct}, {value})")
        spellings.append(_spelling(type_name, pattern, value, style))
    return spellings


def _accounting_spellings(style: str, unit: str) -> list[Spelling]:
    """Return the spellings with a unit, or in accountants' forms: `(5)`, `5-`, `$ -` for 0."""
    sign, quoted = "[-−–]", f"(?:{re.escape(unit)})"
    before, after = f"(?:{quoted}{_GAP}*)?", f"(?:{_GAP}?{quoted})?"
    digits = _cleaned_sql(style, f"replace({CELL}, {literal(unit)}, '')")
    is_negative = f"regexp_matches({CELL}, '[-−–(]') AND regexp_matches({CELL}, '[1-9]')"
    minus = f"CASE WHEN {is_negative} THEN '-0' ELSE '0' END"
    zero = f"|{quoted}{_GAP}*-|-{_GAP}*{quoted}" if unit else ""
    spellings = []
    for type_name, number in _magnitudes(style).items():
        pattern = (
            rf"{sign}?{before}{number}{after}|{before}{sign}{number}{after}"
            rf"|{before}{number}-{after}|{before}\({before}{number}{after}\){zero}"
        )
        if unit:  # Without one, a plus starts a phone number and a dash and a gap start a list.
            signed = f"[-−–+]{_GAP}?"
            pattern += (
                f"|{signed}{quoted}{_GAP}*{number}|{quoted}{_GAP}*{signed}{number}"
                f"|{signed}{number}{_GAP}?{quoted}"
            )
        value = f"CAST({minus} || {digits} AS {type_name})"
        if type_name == "DOUBLE":
            pattern, value = f"{pattern}|{_STORED}", _or_stored(value)
        spellings.append(_spelling(type_name, pattern, value, style, f"in {unit}" if unit else ""))
    return spellings


def _percentage(style: str) -> Spelling:
    pattern = rf"[-−+]?{_magnitudes(style)['DOUBLE']}{_GAP}?%|0"
    digits = _cleaned_sql(style, f"replace({CELL}, '−', '-')", "-")
    value = f"CAST({digits} || 'e-2' AS DOUBLE)"
    return _spelling("DOUBLE", pattern, value, style, "percentages as fractions, so 5% is 0.05")


def _full_width() -> list[Spelling]:
    """Return the spellings in full-width digits, as an East Asian keyboard types them."""
    whole = "[-－]?(?:[0０]|[1-9１-９][0-9０-９]{0,12})"
    narrow = f"translate({CELL}, '０１２３４５６７８９．－', '0123456789.-')"
    fraction = f"{whole}(?:[.．][0-9０-９]+)?|{_STORED}"
    return [
        Spelling("BIGINT", whole, f"CAST({narrow} AS BIGINT)"),
        _spelling("DOUBLE", fraction, _or_stored(f"CAST({narrow} AS DOUBLE)"), "point"),
    ]


def _or_stored(value: str) -> str:
    """Return SQL that casts a cell marked as a stored number, and uses `value` for any other."""
    is_stored = f"starts_with({CELL}, '{STORED_NUMBER}')"
    return f"CASE WHEN {is_stored} THEN CAST(substr({CELL}, 2) AS DOUBLE) ELSE {value} END"


def _spelling(type_name: str, pattern: str, value: str, style: str, note: str = "") -> Spelling:
    return Spelling(type_name, pattern, value, note, "decimal_mark", style)
