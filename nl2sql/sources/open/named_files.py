"""The files that a source's name stands for."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from nl2sql.errors import SourceError
from nl2sql.sources.files.kinds import kind_by_name, may_be_text, stem
from nl2sql.sources.open.source_names import KINDS, STANDARD_INPUT, check_named, matching

# Hidden files, and the ones in which Office notes who has a workbook open.
_NOT_DATA = (".", "~$")


@dataclass(frozen=True)
class Named:
    """One name that the user gave."""

    path: Path  # absolute: a file, a folder or a glob
    title: str
    is_group: bool = False  # Its files may come and go, and one may fail alone.
    is_glob: bool = False
    stream: str | None = None  # what `path` is our copy of, where that can be read only once

    def files(self) -> list[Path]:
        if not self.is_group:
            return [self.path]
        found = matching(str(self.path)) if self.is_glob else sorted(self.path.iterdir())
        # A text file is data where a glob asks for its ending; otherwise it is a README.
        asks_for_text = self.is_glob and bool(self.path.suffix) and may_be_text(self.path)
        return [
            path
            for path in found
            if (asks_for_text or kind_by_name(path))
            and not path.name.startswith(_NOT_DATA)
            and path.is_file()
        ]

    def label(self, file: Path) -> str:
        if self.stream:
            return self.stream
        here = Path.cwd()
        text = str(file.relative_to(here) if file.is_relative_to(here) else file)
        return text.encode(errors="replace").decode()


def is_stream(name: str) -> bool:
    return name == STANDARD_INPUT or check_named(name).is_fifo()


def named_path(name: str) -> Named:
    path = check_named(name).absolute()
    if path.is_file():
        return Named(path, stem(path))
    if path.is_dir():
        named = Named(path, path.resolve().name or str(path), is_group=True)
    else:
        folder = next(parent for parent in path.parents if parent.is_dir())
        start = stem(path).split("*")[0].split("?")[0].split("[")[0].strip("_-. ")
        named = Named(path, start or folder.resolve().name, is_group=True, is_glob=True)
    if not named.files():
        raise SourceError(f"'{name}' holds no database or data file. Name {KINDS}.")
    return named


def named_stream(name: str, folder: Path) -> Named:
    """Copy standard input or a pipe into `folder`, since a file is read more than once."""
    if name == STANDARD_INPUT and (sys.stdin is None or sys.stdin.isatty()):
        raise SourceError("`-s -` reads a pipe, and there is none. Pipe data in, or name a file.")
    path = folder / "stdin"
    with path.open("wb") as copy:
        if name == STANDARD_INPUT:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with check_named(name).open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
    return Named(path, "stdin", stream="Standard input" if name == STANDARD_INPUT else name)
