"""Check the name of a source, and find the files that it stands for.

This imports no engine, so the app can check a name before its first frame.
"""

import glob
import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from nl2sql.errors import SourceError
from nl2sql.printable import valid_text
from nl2sql.settings import Settings
from nl2sql.sources.dialects import listed_file_engines
from nl2sql.sources.files.kinds import kind_by_name, may_be_text, stem
from nl2sql.sources.open.folder_listing import NOT_DATA, Listing, list_folder
from nl2sql.sources.servers.address import address_of

KINDS = (
    f"a {listed_file_engines()} database, a CSV, Excel, JSON or Parquet file, "
    "a folder, glob or zip of such files, or a server's URL"
)
STANDARD_INPUT = "-"

_UNTELLING_FOLDERS = frozenset({"csv", "csvs", "data", "files", "json", "parquet", "tsv", "xlsx"})


def check_source(name: str, settings: Settings) -> None:
    """Raise a SourceError unless the name is a server's or stands for existing files."""
    if address_of(name, settings) is None:
        existing_path(name)


def existing_path(name: str) -> Path:
    """Return the name as a path, or raise a SourceError unless it exists or matches as a glob."""
    if name == STANDARD_INPUT:
        raise SourceError(
            "The app needs standard input for its keys. "
            "Save the data to a file, or use `-s -` with `nl2sql ask` or `nl2sql sql`."
        )
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on an unknown ~user)
    if not os.path.exists(path) and not glob_matches(path):  # noqa: PTH110 (and on a name too long)
        if re.search(r":.*@|password *=", name, re.I):  # The name may hold a password.
            raise SourceError("Name a server by a URL: postgresql://USER:PASSWORD@HOST/DATABASE.")
        raise SourceError(f"The source '{name}' does not exist. Check the path, and name {KINDS}.")
    return Path(path)


def glob_matches(pattern: str) -> list[Path]:
    """Return a glob's matches. The folders that it starts with are literal, brackets and all."""
    if "\0" in pattern:
        return []
    parents = (parent for parent in Path(pattern).parents if os.path.isdir(parent))  # noqa: PTH112
    if (root := next(parents, None)) is None:
        return []
    rest = str(Path(pattern).relative_to(root))
    return sorted(root / found for found in glob.glob(rest, root_dir=root, recursive=True))  # noqa: PTH207


@dataclass(frozen=True)
class NamedFiles:
    """These are the files behind one of the user's names: a file, a folder, a glob or a pipe."""

    path: Path  # absolute: a file, a folder or a glob
    title: str
    is_group: bool = False  # Its files may come and go, and one may fail alone.
    is_glob: bool = False
    stream: str | None = None  # the name of the pipe, if `path` is our copy of one
    ours: tuple[Path, ...] = ()  # our own folders, which may lie inside the user's

    def files(self) -> list[Path]:
        """Return the data files that the name stands for at this moment."""
        return self.listing().files

    def listing(self) -> Listing:
        if not self.is_group:
            return Listing([self.path])
        if not self.is_glob:
            return list_folder(self.path, self.ours)
        # A text file is data where a glob asks for its ending; otherwise it is a README.
        asks_for_text = bool(self.path.suffix) and may_be_text(self.path)
        found = [
            path
            for path in glob_matches(str(self.path))
            if (asks_for_text or kind_by_name(path))
            and not path.name.startswith(NOT_DATA)
            and path.is_file()
        ]
        # Beside other files, a zip file is often a copy of them.
        return Listing([path for path in found if kind_by_name(path) != "archive"] or found)

    def label(self, file: Path) -> str:
        """Return the name by which messages call one of the files."""
        if self.stream:
            return self.stream
        here = Path.cwd()
        text = str(file.relative_to(here) if file.is_relative_to(here) else file)
        return valid_text(text)


def is_stream(name: str) -> bool:
    """Tell whether the name is standard input or a pipe, which can be read only once."""
    return name == STANDARD_INPUT or existing_path(name).is_fifo()


def named_path(name: str, ours: tuple[Path, ...] = ()) -> NamedFiles:
    """Return the files behind the name of a file, a folder or a glob. There must be some."""
    path = existing_path(name).absolute()
    if path.is_file():
        return NamedFiles(path, stem(path))
    if path.is_dir():
        named = NamedFiles(path, _folder_title(path), is_group=True, ours=ours)
    else:
        folder = next(parent for parent in path.parents if parent.is_dir())
        start = stem(path).split("*")[0].split("?")[0].split("[")[0].strip("_-. ")
        named = NamedFiles(path, start or folder.resolve().name, is_group=True, is_glob=True)
    if not (listing := named.listing()).files:
        raise holds_no_data(f"'{name}'", listing.notices(path))
    return named


def holds_no_data(label: str, passed_over: list[str]) -> SourceError:
    advice = " ".join(passed_over) or f"Name {KINDS}."
    return SourceError(f"{label} holds no database or data file. {advice}")


def _folder_title(path: Path) -> str:
    """Return a folder's name, or that of its parent where its own says only what it holds."""
    folders = (path.resolve(), *path.resolve().parents)
    telling = (each.name for each in folders if each.name.casefold() not in _UNTELLING_FOLDERS)
    return next(telling) or folders[0].name or str(path)


def named_stream(name: str, folder: Path) -> NamedFiles:
    """Copy standard input or a pipe into `folder`, since a file is read more than once."""
    if name == STANDARD_INPUT and (sys.stdin is None or sys.stdin.isatty()):
        raise SourceError("`-s -` reads a pipe, and there is none. Pipe data in, or name a file.")
    path = folder / "stdin"
    with path.open("wb") as copy:
        if name == STANDARD_INPUT:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with existing_path(name).open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
    return NamedFiles(path, "stdin", stream="Standard input" if name == STANDARD_INPUT else name)
