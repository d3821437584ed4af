"""Find the small files that have the same header, and offer their rows as one grid.

Typing a table takes several queries whatever its size, so a year of daily exports is typed at once.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

from nl2sql.errors import SourceError
from nl2sql.printable import counted
from nl2sql.sources.files.data_file import FILE_COLUMN, DataFile
from nl2sql.sources.files.grid import Grid, Reader
from nl2sql.sources.files.kinds import GZIP_ERRORS
from nl2sql.sources.files.layout import NoRows

FEW_FILES = 12  # Up to this many are typed, and listed, one by one.

_MOST_ROWS = 50_000  # of a file, since all are held in memory


@dataclass(frozen=True)
class AlikeFiles:
    """These files have one table each, with the same header. Their rows have been read."""

    files: list[DataFile]
    grids: list[Grid]
    part: str

    def as_one_file(self) -> DataFile:
        """Return the first file, as it stands for all of them in messages and questions."""
        first = self.files[0]
        label = f"{first.label}, read with {counted(len(self.files) - 1, 'file')} like it,"
        answers = {key: value for file in self.files for key, value in file.answers.items()}
        return replace(first, label=label, answers=answers, part=self.part)

    def as_one_grid(self) -> Grid:
        first = self.grids[0]
        width = len(first.headers)
        rows = (
            [*row, *[None] * (width - len(row)), file.relative]
            for file, grid in zip(self.files, self.grids, strict=True)
            for row in grid.rows
        )
        return Grid(
            [*first.headers, FILE_COLUMN],
            rows,
            [],
            types={**first.types, width: "VARCHAR"},
            is_laid_out=first.is_laid_out,
            is_of_many_files=True,
        )


def find_alike(files: Iterable[tuple[DataFile, Reader]]) -> list[AlikeFiles]:
    """Return each group of more than a few files that can be typed together."""
    groups: dict[object, list[tuple[DataFile, Grid, str]]] = defaultdict(list)
    for file, read in files:
        if found := _only_table(file, read):
            part, grid = found
            shape = (part, *grid.headers, grid.is_laid_out, *sorted(grid.types.items()))
            groups[shape].append((file, grid, part))
    return [
        AlikeFiles([file for file, _, _ in group], [grid for _, grid, _ in group], group[0][2])
        for group in groups.values()
        if len(group) > FEW_FILES and _have_same_answers([file for file, _, _ in group])
    ]


def _only_table(file: DataFile, read: Reader) -> tuple[str, Grid] | None:
    """Read a file's table, or return None if it has several, or anything to ask or to refuse."""
    try:
        if len(parts := read(file)) != 1:
            return None
        [(part, read_part)] = parts.items()
        grid = read_part(replace(file, part=part))
        rows = grid.rows = list(islice(grid.rows, _MOST_ROWS))
    except (SourceError, NoRows, OSError, *GZIP_ERRORS):
        return None  # It is reported when it is read alone.
    is_plain = grid.headers and not grid.following and len(rows) < _MOST_ROWS
    return (part, grid) if is_plain and all(len(r) <= len(grid.headers) for r in rows) else None


def _have_same_answers(files: list[DataFile]) -> bool:
    answers = {answer for file in files for answer in file.answers.items()}
    return len(dict(answers)) == len(answers)
