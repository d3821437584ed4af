"""Split lines of delimited text into fields, also where the quoting bends the rules."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from nl2sql.sources.files.data_file import MAX_CELL_CHARACTERS
from nl2sql.sources.files.header import Row

# No text holds this character. It stands for a delimiter of several, and for none at all.
NO_DELIMITER = "\x1e"

# This is a quoted field whose inner quotes were not doubled, as in "Rent "May" 26".
_UNDOUBLED = re.compile(r'^"([^"]*[ (]"\w.*)"\s*$')
_MOST_LINES = 1_000  # of one cell, in a row whose quoting is irregular

csv.field_size_limit(MAX_CELL_CHARACTERS)


@dataclass(frozen=True)
class Syntax:
    """A syntax says how a file separates and quotes its fields."""

    delimiter: str
    quote: str | None = '"'
    escape: str | None = None

    @property
    def mark(self) -> str:
        """Return the one character at which lines are split."""
        return self.delimiter if len(self.delimiter) == 1 else NO_DELIMITER

    @cached_property
    def field(self) -> re.Pattern[str]:
        """Return a pattern of one field and its end, with a group for each way to write it."""
        mark = re.escape(self.mark)
        pad = "[ \t\xa0]*+".replace(self.mark, "") if self.mark.isspace() else "[ \t\xa0]*+"
        plain = rf'[^"{mark}\r\n]'
        return re.compile(
            rf'{pad}(?:"(?P<quoted>(?:[^"]++|"")*+)"{pad}'
            rf'|(?P<bare>=?(?:"[^"\r\n]*+"{plain}*+)++|(?!")[^{mark}\r\n]*+))'
            rf"(?:(?P<more>{mark})|[\r\n]*\Z)"
        )

    @cached_property
    def unnoticed(self) -> re.Pattern[str]:
        """Return a pattern of the quoted fields that the library would split without an error."""
        mark = re.escape(self.mark)
        start = "=" if self.mark == "\t" else r"\t *|="
        return re.compile(rf'(?:^|{mark}) *(?:{start})"')


class BadRow(Exception):
    """A row has a quote that is never closed, or a cell that is too long."""

    def __init__(self, line: int, is_too_long: bool) -> None:
        self.line, self.is_too_long = line, is_too_long


def split_rows(lines: Iterable[str], syntax: Syntax) -> Iterator[Row]:
    """Yield the rows of a text. The library reads each, unless its quoting is irregular."""
    if syntax.mark != syntax.delimiter:
        marked = (line.replace(syntax.delimiter, syntax.mark) for line in lines)
        for row in split_rows(marked, Syntax(syntax.mark, syntax.quote, syntax.escape)):
            yield Row(row.line, [cell.replace(syntax.mark, syntax.delimiter) for cell in row.cells])
        return
    taken: list[str] = []  # the lines of the row that is being read

    def recorded() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    source = recorded()
    reader = csv.reader(
        source,
        delimiter=syntax.delimiter,
        quotechar=syntax.quote,
        quoting=csv.QUOTE_MINIMAL if syntax.quote else csv.QUOTE_NONE,
        escapechar=syntax.escape,
        skipinitialspace=True,
        strict=True,  # Otherwise one stray quote would swallow the rows after it.
    )
    is_standard = syntax == Syntax(syntax.delimiter)
    line = 1
    while True:
        try:
            for cells in reader:
                first = taken[0]
                is_odd = '"' in first and ('\t"' in first or '="' in first) and is_standard
                if is_odd and syntax.unnoticed.search(first):
                    cells = _loose_fields(taken, iter(()), syntax) or cells
                yield Row(line, cells)
                line += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            is_too_long = "field limit" in str(error)
            loose = is_standard and not is_too_long and _loose_fields(taken, source, syntax)
            if not loose:
                raise BadRow(line, is_too_long) from None
        yield Row(line, loose)
        line += len(taken)
        taken.clear()


def _loose_fields(taken: list[str], more: Iterator[str], syntax: Syntax) -> list[str] | None:
    """Split a row that has padding around its quotes, or a quoted word at the start of a field.

    While a quote is open, lines are drawn from `more`, which adds them to `taken`.
    """
    text, position = "".join(taken), 0
    cells: list[str] = []
    while len(text) <= MAX_CELL_CHARACTERS:
        if field := syntax.field.match(text, position):
            quoted = field["quoted"]
            bare = _UNDOUBLED.sub(r"\1", field["bare"] or "")
            cells.append(bare if quoted is None else quoted.replace('""', '"'))
            if not field["more"]:
                return cells
            position = field.end()
        elif text.count('"', position) % 2 and any('"' in n for n in islice(more, _MOST_LINES)):
            text = "".join(taken)
        else:
            break
    return None
