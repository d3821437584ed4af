"""Work out from a text's first lines what separates its fields, and how it quotes them."""

import re
from collections import Counter

from nl2sql.sources.files.data_file import shown
from nl2sql.sources.files.fields import NO_DELIMITER, BadRow, Syntax, split_rows
from nl2sql.sources.files.header import Row, has_word_over_values, header_below_title, kind_of_cell

# Of two that split the rows equally well, the earlier is less likely to be part of the text.
DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
# These are as often part of the text, so they are only suggested.
_RARE_DELIMITERS = {
    "::": "'::'",
    "~": "'~'",
    "^": "'^'",
    "\x01": "$'\\x01'",
    ":": ":",
    " ": "space",
}
_NUMBER = re.compile(r"[^\d,]{0,4}\d[\d.' ]*(?:,\d+|(?:,\d{2,3})*,\d{3}(?:\.\d+)?)[^\d,]{0,5}")
_MOST_BAD_ROWS = 5


def parsed_rows(lines: list[str], syntax: Syntax) -> list[Row]:
    """Return the rows that are not empty, passing over a few that cannot be split."""
    rows, start = [], 0
    for _ in range(_MOST_BAD_ROWS):
        try:
            for row in split_rows(lines[start:], syntax):
                if "".join(row.cells).strip():
                    rows.append(Row(start + row.line, row.cells))
            break
        except BadRow as bad:
            start += bad.line
    return rows


def find_syntax(head: list[str], given: str | None) -> Syntax:
    """Return the syntax that splits the lines most evenly, or that of a single column."""
    text = "".join(head)
    found = [each for each in DELIMITERS if each in text] or ["\t"]
    if len(found) > 1 and "\t" in found and _are_tabs_padding(text, found[1:]):
        found.remove("\t")
    syntaxes = [Syntax(delimiter) for delimiter in ([given] if given else found)]
    if '\\"' in text:
        syntaxes += [Syntax(syntax.delimiter, escape="\\") for syntax in syntaxes]
    if Syntax("\t") in syntaxes and '"' in text:
        syntaxes.append(Syntax("\t", quote=None))
    if given and len(syntaxes) == 1:
        return syntaxes[0]
    parsed = {syntax: parsed_rows(head, syntax) for syntax in syntaxes}
    best = max(syntaxes, key=lambda syntax: _regular_lines(parsed[syntax]))
    return Syntax(NO_DELIMITER) if not given and _is_one_column(parsed[best], head) else best


def _are_tabs_padding(text: str, others: list[str]) -> bool:
    """Tell whether every tab is beside one other delimiter, or at the end of a line that has it.

    Payment services add such tabs, to keep a spreadsheet from changing a value.
    """
    lines = [line for line in text.splitlines() if "\t" in line]
    for other in others:
        fields = (field for line in lines for field in line.split(other))
        if all(other in line for line in lines) and not any(
            "\t" in f.strip(' \t"') for f in fields
        ):
            return True
    return False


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
    if index := header_below_title(rows):
        header, below = rows[index], rows[index + 1 :]
        is_apart = header.line > rows[index - 1].line + 1 and len(header.cells) > 1
        if has_word_over_values(header, below) or is_apart:
            return len(header.cells) == 1
        is_prose = ", " in head[header.line - 1]
        if below and not is_prose and all(len(row.cells) > 1 for row in below[:-1] or below):
            return False
    # Rows of three fields or more are a table, even if it then takes a question to read it.
    wide = [row for row in rows if len(row.cells) > 2 and not _is_one_value(head[row.line - 1])]
    return 2 * len(wide) < len(rows)


def _is_one_value(line: str) -> bool:
    """Tell whether a line's commas seem to belong to a number or a sentence."""
    return bool(_NUMBER.fullmatch(line.strip())) or not re.search(r",(?! )|[;|\t]", line.strip())


def unused_separator(head: list[str]) -> str | None:
    """Return a notice for a file that is read as one column, if its lines seem to have fields."""
    lines = {n: text for n, line in enumerate(head, 1) if (text := line.strip()) and text[0] != '"'}
    for mark, written in _RARE_DELIMITERS.items():
        widths = {len(line.split(None if mark == " " else mark)) for line in lines.values()}
        has_figures = any(
            kind_of_cell(cell) != "word" for line in lines.values() for cell in line.split(mark)
        )
        if len(lines) > 1 and len(widths) == 1 and 1 not in widths and (has_figures or mark != " "):
            return _one_column_notice(*next(iter(lines.items())), f"`--delimiter {written}`")
    for mark in DELIMITERS:
        split = [
            (number, line)
            for number, line in lines.items()
            if mark in line and not _NUMBER.fullmatch(line)
        ]
        if split:
            written = "tab" if mark == "\t" else f"'{mark}'"
            return _one_column_notice(*split[0], f"`--delimiter {written}`")
    return None


def _one_column_notice(number: int, line: str, flag: str) -> str:
    return f"it is read as one column. If line {number} ({shown(line)}) has several, use {flag}."
