"""CSV and TSV."""

import csv
import glob
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from nl2sql.sources.files.decoding import TextFile, is_gzipped
from nl2sql.sources.files.grid import Grid, Parts
from nl2sql.sources.files.header import HEAD_ROWS, Row, below_title, tops_values
from nl2sql.sources.files.job import Job
from nl2sql.sources.files.layout import Layout
from nl2sql.sources.files.limits import MAX_CELL_CHARACTERS
from nl2sql.sources.files.totals import is_labelled_total
from nl2sql.sources.schema import literal

# Of two that split the rows equally well, the earlier is less likely to be part of the text.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_ONE_COLUMN = "\x1e"
_SCANNED_FROM_BYTES = 1 << 20

csv.field_size_limit(MAX_CELL_CHARACTERS)


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quote: str | None = '"'
    escape: str | None = None


def read_delimited(_: Job) -> Parts:
    return {"": _grid}


def _grid(job: Job) -> Grid:
    text = TextFile(job)
    head = list(islice(text.lines(), HEAD_ROWS))
    hint = re.fullmatch(r'"?sep=(.)"?[,;\s]*', head[0]) if head else None  # Excel's own
    given = {"tab": "\t", r"\t": "\t"}.get(job.settings.delimiter or "", job.settings.delimiter)
    dialect = _find_dialect(head[bool(hint) :], given or (hint[1] if hint else None))
    rows = _checked(job, islice(_rows(text.lines(), dialect), bool(hint), None))
    names = {**_DELIMITERS, _ONE_COLUMN: "one column"}
    kind = f"CSV with {names.get(dialect.delimiter, repr(dialect.delimiter))}"
    layout = Layout(job, rows, [kind, *text.facts])
    layout.grid.notices += text.notices
    is_large = job.path.stat().st_size >= _SCANNED_FROM_BYTES
    if is_large and text.is_utf8 and _is_plain(layout, dialect, text.last_lines()):
        layout.grid.scan = _scan(job, dialect, layout.grid.headers)
    return layout.grid


class _BadRow(Exception):
    def __init__(self, line: int, is_too_long: bool) -> None:
        self.line, self.is_too_long = line, is_too_long


def _rows(lines: Iterable[str], dialect: _Dialect) -> Iterator[Row]:
    reader = csv.reader(
        lines,
        delimiter=dialect.delimiter,
        quotechar=dialect.quote,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape,
        skipinitialspace=True,
        strict=True,  # or one stray quote would swallow the rows after it
    )
    line = 1
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise _BadRow(line, "field limit" in str(error)) from None


def _checked(job: Job, rows: Iterator[Row]) -> Iterator[Row]:
    try:
        yield from rows
    except _BadRow as bad:
        cause = "has a quote that is not closed where its field ends"
        if bad.is_too_long:
            limit = f"{MAX_CELL_CHARACTERS:,} characters"
            cause = f"has a cell over the limit of {limit}, or a quote that is never closed"
        raise job.refusal(f"line {bad.line} {cause}", "Correct that line") from None


def _parsed(lines: list[str], dialect: _Dialect) -> list[Row]:
    """The rows that are not empty, as far as they can be parsed."""
    rows = []
    with suppress(_BadRow):
        for row in _rows(lines, dialect):
            if "".join(row.cells).strip():
                rows.append(row)
    return rows


def _find_dialect(head: list[str], given: str | None) -> _Dialect:
    dialects = [_Dialect(delimiter) for delimiter in ([given] if given else _DELIMITERS)]
    if any('\\"' in line for line in head):
        dialects += [_Dialect(dialect.delimiter, escape="\\") for dialect in dialects]
    if given in (None, "\t"):
        dialects.append(_Dialect("\t", quote=None))
    parsed = {dialect: _parsed(head, dialect) for dialect in dialects}
    best = max(dialects, key=lambda dialect: _regular_lines(parsed[dialect]))
    return _Dialect(_ONE_COLUMN) if not given and _is_one_column(parsed[best], head) else best


def _regular_lines(rows: list[Row]) -> tuple[int, int]:
    """How many lines are in rows of one width, then in any row. A quoted cell may span several."""
    lines: Counter[int] = Counter()
    for row in rows:
        lines[len(row.cells)] += len(f"{','.join(row.cells)}.".splitlines())
    is_header_split = any(len(row.cells) > 1 for row in rows[:1])
    regular = max((count for width, count in lines.items() if width > 1), default=0)
    return regular + is_header_split, lines.total()


def _is_one_column(rows: list[Row], head: list[str]) -> bool:
    """A lone name over `1,5` or `Lee, Ann` is a header. Over other names it is a title."""
    if not rows or len(rows[0].cells) > 1:
        return False
    if not (index := below_title(rows)):
        return True
    header, below = rows[index], rows[index + 1 :]
    if tops_values(header, below) or header.line > rows[index - 1].line + 1:
        return False
    is_prose = ", " in head[header.line - 1]
    return is_prose or not below or any(len(row.cells) == 1 for row in below[:-1] or below)


def _is_plain(layout: Layout, dialect: _Dialect, last_lines: list[str]) -> bool:
    """Nothing above or below the table, so that DuckDB's far faster reader will do."""
    last = _parsed(last_lines[1:][-10:], dialect)
    return (
        layout.header is not None
        and layout.header.line == 1
        and layout.units is None
        and len(layout.widths) == 1
        and dialect == _Dialect(dialect.delimiter)
        and len(last) > 1
        and (last[-1].filled > 1 or len(last[-1].cells) == 1)
        and not is_labelled_total(last[-1], last[:-1])
    )


def _scan(job: Job, dialect: _Dialect, headers: list[str]) -> str:
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(headers)))
    is_header = " AND ".join(f"c{i} = {literal(name)}" for i, name in enumerate(headers[:3]))
    return (
        f"(FROM read_csv({literal(glob.escape(str(job.path)))}, "
        f"columns = {{{columns}}}, header = true, "
        f"delim = {literal(dialect.delimiter)}, quote = '\"', escape = '\"', comment = '', "
        f"compression = '{'gzip' if is_gzipped(job.path) else 'none'}', "
        # Were an empty field NULL, DuckDB would drop one too many at a row's end in silence.
        f"nullstr = '{_ONE_COLUMN * 2}', "
        "auto_detect = false, strict_mode = true, hive_partitioning = false) "
        f"WHERE CASE WHEN {is_header} THEN error('a second header') ELSE true END)"
    )
