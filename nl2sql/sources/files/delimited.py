"""Read CSV, TSV and other delimited text, and work out its delimiter and quoting."""

import csv
import glob
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from nl2sql.sources.files.data_file import MAX_CELL_CHARACTERS, DataFile
from nl2sql.sources.files.grid import Grid, Parts
from nl2sql.sources.files.header import HEAD_ROWS, Row, has_word_over_values, header_below_title
from nl2sql.sources.files.kinds import is_gzipped
from nl2sql.sources.files.layout import Layout
from nl2sql.sources.files.text_file import TextFile
from nl2sql.sources.files.totals import is_labelled_total
from nl2sql.sources.schema import literal

# Of two that split the rows equally well, the earlier is less likely to be part of the text.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_ONE_COLUMN = "\x1e"
_SCANNED_FROM_BYTES = 1 << 20

csv.field_size_limit(MAX_CELL_CHARACTERS)


@dataclass(frozen=True)
class _Syntax:
    delimiter: str
    quote: str | None = '"'
    escape: str | None = None


def read_delimited(_: DataFile) -> Parts:
    return {"": _grid}


def _grid(file: DataFile) -> Grid:
    text = TextFile(file)
    head = list(islice(text.lines(), HEAD_ROWS))
    hint = re.fullmatch(r'"?sep=(.)"?[,;\s]*', head[0]) if head else None  # Excel's `sep=;` line
    given = {"tab": "\t", r"\t": "\t"}.get(file.settings.delimiter or "", file.settings.delimiter)
    skipped = 1 if hint else 0
    syntax = _find_syntax(head[skipped:], given or (hint[1] if hint else None))
    rows = _checked(file, islice(_rows(text.lines(), syntax), skipped, None))
    names = {**_DELIMITERS, _ONE_COLUMN: "one column"}
    kind = f"CSV with {names.get(syntax.delimiter, repr(syntax.delimiter))}"
    layout = Layout(file, rows, [kind, *text.facts])
    layout.grid.notices += text.notices
    is_large = file.path.stat().st_size >= _SCANNED_FROM_BYTES
    if is_large and text.is_utf8 and _is_bare_table(layout, syntax, text.last_lines()):
        layout.grid.scan = _scan(file, syntax, layout.grid.headers)
    return layout.grid


class _BadRow(Exception):
    def __init__(self, line: int, is_too_long: bool) -> None:
        self.line, self.is_too_long = line, is_too_long


def _rows(lines: Iterable[str], syntax: _Syntax) -> Iterator[Row]:
    reader = csv.reader(
        lines,
        delimiter=syntax.delimiter,
        quotechar=syntax.quote,
        quoting=csv.QUOTE_MINIMAL if syntax.quote else csv.QUOTE_NONE,
        escapechar=syntax.escape,
        skipinitialspace=True,
        strict=True,  # Otherwise one stray quote would swallow the rows after it.
    )
    line = 1
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise _BadRow(line, "field limit" in str(error)) from None


def _checked(file: DataFile, rows: Iterator[Row]) -> Iterator[Row]:
    try:
        yield from rows
    except _BadRow as bad:
        cause = "has a quote that is not closed where its field ends"
        if bad.is_too_long:
            limit = f"{MAX_CELL_CHARACTERS:,} characters"
            cause = f"has a cell over the limit of {limit}, or a quote that is never closed"
        raise file.refusal(f"line {bad.line} {cause}", "Correct that line") from None


def _parsed(lines: list[str], syntax: _Syntax) -> list[Row]:
    """Return the rows that are not empty, as far as the lines can be parsed."""
    rows = []
    with suppress(_BadRow):
        for row in _rows(lines, syntax):
            if "".join(row.cells).strip():
                rows.append(row)
    return rows


def _find_syntax(head: list[str], given: str | None) -> _Syntax:
    syntaxes = [_Syntax(delimiter) for delimiter in ([given] if given else _DELIMITERS)]
    if any('\\"' in line for line in head):
        syntaxes += [_Syntax(syntax.delimiter, escape="\\") for syntax in syntaxes]
    if given in (None, "\t"):
        syntaxes.append(_Syntax("\t", quote=None))
    parsed = {syntax: _parsed(head, syntax) for syntax in syntaxes}
    best = max(syntaxes, key=lambda syntax: _regular_lines(parsed[syntax]))
    return _Syntax(_ONE_COLUMN) if not given and _is_one_column(parsed[best], head) else best


def _regular_lines(rows: list[Row]) -> tuple[int, int]:
    """Score a syntax by the lines in rows of the commonest width, and then by those in any row.

    Lines are counted, not rows, since a quoted cell may span several.
    """
    lines: Counter[int] = Counter()
    for row in rows:
        lines[len(row.cells)] += len(f"{','.join(row.cells)}.".splitlines())
    is_header_split = any(len(row.cells) > 1 for row in rows[:1])
    regular = max((count for width, count in lines.items() if width > 1), default=0)
    return regular + (1 if is_header_split else 0), lines.total()


def _is_one_column(rows: list[Row], head: list[str]) -> bool:
    """Tell whether the file is a single column, in which the delimiters are part of the text.

    A lone name over `1,5` or `Lee, Ann` is a header. Over other names it is a title.
    """
    if not rows or len(rows[0].cells) > 1:
        return False
    if not (index := header_below_title(rows)):
        return True
    header, below = rows[index], rows[index + 1 :]
    if has_word_over_values(header, below) or header.line > rows[index - 1].line + 1:
        return False
    is_prose = ", " in head[header.line - 1]
    return is_prose or not below or any(len(row.cells) == 1 for row in below[:-1] or below)


def _is_bare_table(layout: Layout, syntax: _Syntax, last_lines: list[str]) -> bool:
    """Tell whether nothing is above or below the table, so that DuckDB's faster reader will do."""
    last = _parsed(last_lines[1:][-10:], syntax)
    return (
        layout.header is not None
        and layout.header.line == 1
        and layout.units is None
        and len(layout.widths) == 1
        and syntax == _Syntax(syntax.delimiter)
        and len(last) > 1
        and (last[-1].filled > 1 or len(last[-1].cells) == 1)
        and not is_labelled_total(last[-1], last[:-1])
    )


def _scan(file: DataFile, syntax: _Syntax, headers: list[str]) -> str:
    """Return the SQL with which DuckDB reads the file itself. It fails on an irregular row."""
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(headers)))
    is_header = " AND ".join(f"c{i} = {literal(name)}" for i, name in enumerate(headers[:3]))
    return (
        f"(FROM read_csv({literal(glob.escape(str(file.path)))}, "
        f"columns = {{{columns}}}, header = true, "
        f"delim = {literal(syntax.delimiter)}, quote = '\"', escape = '\"', comment = '', "
        f"compression = '{'gzip' if is_gzipped(file.path) else 'none'}', "
        # If an empty field were NULL, DuckDB would silently drop a surplus one at a row's end.
        f"nullstr = '{_ONE_COLUMN * 2}', "
        "auto_detect = false, strict_mode = true, hive_partitioning = false) "
        f"WHERE CASE WHEN {is_header} THEN error('a second header') ELSE true END)"
    )
