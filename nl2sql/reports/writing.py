"""Write an edition of a report to a file, in the form that the file's ending asks for."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from nl2sql.catalog.knowledge.note_files import notes_beside
from nl2sql.errors import Nl2sqlError
from nl2sql.reports.edition import Edition
from nl2sql.sources.export import target_path, write_whole
from nl2sql.sources.open.source_names import named_path


def _write_page(edition: Edition, path: Path) -> None:
    from nl2sql.reports.page import write_page  # Each form has a library that is slow to import.

    write_page(edition, path)


def _write_workbook(edition: Edition, path: Path) -> None:
    from nl2sql.reports.workbook import write_workbook

    write_workbook(edition, path)


def _write_markdown(edition: Edition, path: Path) -> None:
    from nl2sql.reports.markdown import write_markdown

    write_markdown(edition, path)


_WRITERS: dict[str, Callable[[Edition, Path], None]] = {
    ".html": _write_page,
    ".xlsx": _write_workbook,
    ".md": _write_markdown,
}


def edition_target(name: str, source_names: Iterable[str]) -> Path:
    """Return the path to write an edition at. It is no file of these sources, nor their notes."""
    read: list[Path] = []
    for source in source_names:
        with suppress(Nl2sqlError, OSError):  # A server has no files.
            read += named_path(source).files()
            read += notes_beside([str(Path(source).absolute())])
    return target_path(name, read, _WRITERS)


def write_edition(edition: Edition, path: Path) -> None:
    """Write an edition. The file appears whole or not at all."""
    write_whole(path, partial(_WRITERS[path.suffix.lower()], edition))
