"""Define what every reader hands over: rows of text whose types are still to be found."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from nl2sql.sources.files.data_file import DataFile
from nl2sql.sources.schema import Column

# This prefix marks a fraction that its file stores as a number, so its point is never ambiguous.
STORED_NUMBER = "\x1f"
NESTED = "JSON"
NO_VALUES = "no values"  # the note of a column whose type therefore means nothing

Cells = Sequence[str | None]


@dataclass
class Grid:
    """A grid is one table of a file, as text. Going through `rows` may add to the other fields."""

    headers: list[str]
    rows: Iterable[Cells]
    facts: list[str]  # how it was read
    notices: list[str] = field(default_factory=list)  # what the user must not miss
    scan: str | None = None  # SQL for the same rows, as c0, c1...; it fails on any irregular row
    is_padded_with_tabs: bool = False  # The cells of `scan` may start or end in one.
    types: dict[int, str] = field(default_factory=dict)  # those that the file itself declares
    keys: dict[int, Column] = field(default_factory=dict)  # a database's columns, for their keys
    is_laid_out: bool = False  # by a person, so with padding, blank columns and totals
    is_of_many_files: bool = False  # Its last column is then `FILE_COLUMN`.
    title: str = ""  # the line above it, on a page of several tables
    following: list[Callable[[DataFile], "Grid"]] = field(default_factory=list)  # on the same page
    # Typing its columns fills in the last two.
    formats: dict[str, str] = field(default_factory=dict)  # as answers, where the values show them
    has_strays: bool = False  # Some values keep a column of numbers or dates as text.


# The parts of a file are its tables by name. Each is read on demand, so that one can fail alone.
Parts = dict[str, Callable[[DataFile], Grid]]
Reader = Callable[[DataFile], Parts]


def cell_text(value: object) -> str | None:
    """Write a value that its file stores with a type as text that reads back as that type."""
    match value:
        case None | str():
            return value
        case bool():
            return str(value).lower()
        case float():
            return STORED_NUMBER + repr(value)
        case bytes():
            return value.hex()
        case _:
            return str(value)


def distinct_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Number the names that repeat or are `taken`, in any case: `a`, `A` become `a`, `A_2`."""
    names = list(names)
    used = {name.casefold() for name in taken}
    written = {name.casefold() for name in names}
    distinct = []
    for name in names:
        free, number = name, 1
        while free.casefold() in used or (number > 1 and free.casefold() in written):
            number += 1
            free = f"{name}_{number}"
        used.add(free.casefold())
        distinct.append(free)
    return distinct
