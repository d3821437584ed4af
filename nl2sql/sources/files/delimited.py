"""Read CSV, TSV and other delimited text."""

import glob
import re
from collections.abc import Iterator
from itertools import islice

from nl2sql.sources.files.data_file import MAX_CELL_CHARACTERS, DataFile
from nl2sql.sources.files.fields import NO_DELIMITER, BadRow, Syntax, split_rows
from nl2sql.sources.files.grid import Grid, Parts
from nl2sql.sources.files.header import HEAD_ROWS, Row
from nl2sql.sources.files.kinds import is_gzipped
from nl2sql.sources.files.layout import Layout
from nl2sql.sources.files.page import Page
from nl2sql.sources.files.separators import DELIMITERS, find_syntax, parsed_rows, unused_separator
from nl2sql.sources.files.text_file import TextFile
from nl2sql.sources.files.totals import is_labelled_total
from nl2sql.sources.schema import literal

_NAMED_DELIMITERS = {"tab": "\t", r"\t": "\t", "space": " "}
_SCANNED_FROM_BYTES = 1 << 20


def read_delimited(_: DataFile) -> Parts:
    return {"": _grid}


def _grid(file: DataFile) -> Grid:
    text = TextFile(file)
    head = list(islice(text.lines(), HEAD_ROWS))
    hint = re.fullmatch(r'"?sep=(.)"?[,;\s]*', head[0]) if head else None  # Excel's `sep=;` line
    given = _NAMED_DELIMITERS.get(file.settings.delimiter or "", file.settings.delimiter)
    skipped = 1 if hint else 0
    syntax = find_syntax(head[skipped:], given or (hint[1] if hint else None))

    def rows() -> Iterator[Row]:
        lines = text.lines()
        if syntax.delimiter == " ":  # Columns that are lined up end in spaces too.
            lines = (line.strip(" \r\n") + "\n" for line in lines)
        try:
            yield from islice(split_rows(lines, syntax), skipped, None)
        except BadRow as bad:
            cause = "has a quote that is not closed where its field ends"
            if bad.is_too_long:
                limit = f"{MAX_CELL_CHARACTERS:,} characters"
                cause = f"has a cell over the limit of {limit}, or a quote that is never closed"
            raise file.refusal(f"line {bad.line} {cause}", "Correct that line") from None

    names = {**DELIMITERS, NO_DELIMITER: "one column"}
    kind = f"CSV with {names.get(syntax.delimiter, repr(syntax.delimiter))}"
    layout = Page(rows, [kind, *text.facts]).layout(file)
    layout.grid.notices += text.notices
    if len(layout.grid.headers) == 1 and not given and (notice := unused_separator(head)):
        layout.grid.notices.append(notice)
    is_large = file.path.stat().st_size >= _SCANNED_FROM_BYTES
    is_standard = syntax == Syntax(syntax.mark) and syntax.mark != " " and text.is_utf8
    is_regular = is_large and is_standard and not any(map(syntax.unnoticed.search, head))
    if is_regular and _is_bare_table(layout, syntax, text.last_lines()):
        layout.grid.scan = _scan(file, syntax, layout.grid.headers)
        layout.grid.is_padded_with_tabs = syntax.mark != "\t" and text.may_hold(b"\t")
    return layout.grid


def _is_bare_table(layout: Layout, syntax: Syntax, last_lines: list[str]) -> bool:
    """Tell whether nothing is above or below the table, so that DuckDB's faster reader will do."""
    last = parsed_rows(last_lines[1:][-10:], syntax)
    return (
        layout.is_plain
        and not layout.grid.following
        and len(last) > 1
        and (last[-1].filled > 1 or len(last[-1].cells) == 1)
        and not is_labelled_total(last[-1], last[:-1])
    )


def _scan(file: DataFile, syntax: Syntax, headers: list[str]) -> str:
    """Return the SQL with which DuckDB reads the file itself. It fails on an irregular row."""
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(headers)))
    is_header = " AND ".join(f"c{i} = {literal(name)}" for i, name in enumerate(headers[:3]))
    return (
        f"(FROM read_csv({literal(glob.escape(str(file.path)))}, "
        f"columns = {{{columns}}}, header = true, "
        f"delim = {literal(syntax.delimiter)}, quote = '\"', escape = '\"', comment = '', "
        f"compression = '{'gzip' if is_gzipped(file.path) else 'none'}', "
        # If an empty field were NULL, DuckDB would silently drop a surplus one at a row's end.
        f"nullstr = '{NO_DELIMITER * 2}', "
        "auto_detect = false, strict_mode = true, hive_partitioning = false) "
        f"WHERE CASE WHEN {is_header} THEN error('a second header') ELSE true END)"
    )
