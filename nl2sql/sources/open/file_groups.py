"""Decide which files of a folder or a glob are also, or only, one table."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import TypeVar

from nl2sql.printable import counted
from nl2sql.sources.engines.duckdb.source import Mount
from nl2sql.sources.files.alike_files import FEW_FILES
from nl2sql.sources.files.data_file import shown
from nl2sql.sources.files.kinds import kind_by_name, stem
from nl2sql.sources.open.file_mounts import MountedFile
from nl2sql.sources.open.file_series import dataset_of, lasting_words, series_of
from nl2sql.sources.open.folder_listing import PART, some_of
from nl2sql.sources.open.stacked_table import NotAlike, stacked_table

T = TypeVar("T")
Group = list[MountedFile]

_DOWNLOADED_AGAIN = re.compile(r"\(\d\)$|\bcopy\b", re.I)
# Such a table also keeps the files of rows that have since been changed.
_LOGGED_TABLES = {
    "_delta_log": "Delta",
    ".hoodie": "Hudi",
    "../metadata/*.metadata.json": "Iceberg",
}


class FileGroups:
    """This adds a table for each group of files that belong together.

    Each file's own table can still be queried. It is not listed if it is one part of a dataset, or
    one of many.
    """

    def __init__(self, files: Group, root: Path, title: str, notices: list[str]) -> None:
        self._files = [each for each in files if each.mounts]
        self._root, self._title, self._notices = root, title, notices
        self._added: list[Mount] = []

    def of_glob(self) -> list[Mount]:
        """Return one table of all the files if their columns agree, and else as for a folder."""
        files = self._files
        datasets = {dataset_of(each.file.relative, self._root.name) for each in files}
        dataset = datasets.pop() if len(datasets) == 1 and "" in _tables_among(files) else None
        if any(len(each.mounts) > 1 for each in files) or (len(files) < 2 and dataset is None):
            return self.of_folder()
        other = next((each for each in files if _names(each) != _names(files[0])), None)
        if other and dataset is None:
            self._say_apart(
                files, self._title, f"{other.file.relative} has other columns than the first"
            )
            return self.of_folder()
        name = self._title if dataset is None else self._dataset_name(dataset)
        if whole := self._stack(files, name, is_dataset=dataset is not None, names_files=True):
            for each in files:
                prefix = folder_prefix(each.file.relative)
                each.mounts = [replace(each.mounts[0], is_listed=False, spare_prefix=prefix)]
            self._added = [replace(whole, spare_prefix=None)]
            if name != self._title:  # Every glob's table can be queried by the glob's own name.
                table = whole.table.model_copy(update={"name": self._title})
                self._added.append(replace(whole, table=table, is_listed=False))
        return self._mounts()

    def of_folder(self) -> list[Mount]:
        """Return the files' tables, with one more for each dataset and each set of like files."""
        single = [each for each in self._files if len(each.mounts) == 1]
        datasets = _grouped(single, lambda each: dataset_of(each.file.relative, self._root.name))
        others = datasets.pop(None, [])
        for folder, parts in datasets.items():
            for own_name, own in _tables_among(parts).items():
                name = own_name or self._dataset_name(PurePosixPath(str(folder)))
                if self._stack(own, name, is_dataset=True, names_files=False):
                    self._unlist(own)
        data_files = [each for each in others if each.read or each.is_parquet]
        for alike in _grouped(data_files, _names).values():
            self._stack_alike(alike)
        return self._mounts()

    def _stack_alike(self, alike: Group) -> None:
        """Stack each series among files with the same columns, and then all of them."""
        paths = [each.file.relative.rpartition(".")[0] for each in alike]
        if len(alike) < 2 or (len(alike) == 2 and _common_name(alike) in paths):
            return  # Beside sales.csv, a sales_old.csv is seldom more rows.
        by_series = _grouped(
            alike, lambda each: tuple(map(str.lower, series_of(each.file.relative)))
        )
        series = list(by_series.values())
        # Lists such as colours and sizes have the same columns by chance.
        are_all = 2 < len(alike) == len(self._files) or len(alike) > FEW_FILES
        has_whole = len(series) > 1 and (are_all or bool(_common_name(alike)))
        for own in series if len(series) <= FEW_FILES or not has_whole else ():
            if len(own) > 1:
                name = "_".join(
                    filter(None, series_of(own[0].file.relative)[-2 if has_whole else -1 :])
                )
                self._stack_for_user(own, name or _common_name(own))
        if has_whole:
            self._stack_for_user(alike, _common_name(alike))

    def _stack_for_user(self, files: Group, name: str) -> None:
        folders = _common_start([series_of(each.file.relative)[:-1] for each in files])
        name = name or (folders[-1] if folders else self._title)
        if not (whole := self._stack(files, name, is_dataset=False, names_files=True)):
            return
        names = [each.file.relative for each in files]
        said = f"{counted(len(files), 'file')} with the same columns are also one table"
        self._notices.append(f"{said}, with a `source_file` column: {some_of(names)}.")
        if copies := [n for n in names if _DOWNLOADED_AGAIN.search(stem(PurePosixPath(n)))]:
            self._notices.append(f"{some_of(copies)} may be a copy, whose rows would count twice.")
        own = {series_of(relative) for relative in names}
        namesakes = {relative for key in own for relative in self._by_series[key]}
        if lacking := sorted(namesakes.difference(names)):
            self._notices.append(
                f"The table of {names[0]} and its like lacks {some_of(lacking)}, "
                "whose columns or tables differ."
            )
        if len(files) > FEW_FILES:
            self._unlist(files)
        else:
            comment = f"All the rows of {some_of([each.mounts[0].table.name for each in files])}"
            self._added[-1] = replace(
                whole, table=whole.table.model_copy(update={"comment": comment})
            )

    @cached_property
    def _by_series(self) -> dict[Hashable, list[str]]:
        return _grouped((each.file.relative for each in self._files), series_of)

    def _stack(self, files: Group, name: str, is_dataset: bool, names_files: bool) -> Mount | None:
        """Add the files as one table, or say why they cannot be one."""
        try:
            if is_dataset:
                self._check_parts(files, name)
            whole = stacked_table(files, name, self._notices, names_files)
        except NotAlike as cause:
            self._say_apart(files, name, str(cause))
            return None
        self._added.append(replace(whole, spare_prefix="all"))
        return self._added[-1]

    def _check_parts(self, parts: Group, name: str) -> None:
        """Allow for a column that was added to a dataset later, but not for unrelated files."""
        first = _names(parts[0])
        for each in parts:
            if 2 * len(first & (own := _names(each))) < min(len(first), len(own)) + 1:
                raise NotAlike(f"{each.file.relative} has other columns than the first")
        if lacking := next((each for each in parts if _names(each) != first), None):
            differing = some_of(sorted(first ^ _names(lacking)))
            self._notices.append(
                f"{shown(name)}: some of its files lack {differing}, read as NULL."
            )
        folder = self._root / (dataset_of(parts[0].file.relative, self._root.name) or "")
        self._notices += [
            f"{shown(name)} is a {kind} table, whose log is not read: rows that were changed or "
            "deleted still count. Export it as plain Parquet."
            for sign, kind in _LOGGED_TABLES.items()
            if any(folder.glob(sign))
        ]

    def _dataset_name(self, folder: PurePosixPath) -> str:
        name = PurePosixPath(folder.name or self._root.name)
        return (stem(name) if kind_by_name(name) else name.name) or self._title

    def _say_apart(self, files: Group, name: str, cause: str) -> None:
        self._notices.append(
            f"The {len(files):,} files of {shown(name)} are separate tables, since {cause}."
        )

    def _unlist(self, files: Group) -> None:
        for each in files:
            each.mounts = [replace(each.mounts[0], is_listed=False)]

    def _mounts(self) -> list[Mount]:
        return [*self._added, *(mount for each in self._files for mount in each.mounts)]


def _tables_among(parts: Group) -> dict[str, Group]:
    """Divide a dataset's files by name, if each folder has a file for each of several tables.

    The only table of a dataset has no name here.
    """
    by_name: dict[str, Group] = defaultdict(list)
    for each in parts:
        is_part = PART.match(each.file.origin.name)
        by_name["" if is_part else series_of(each.file.relative)[-1]].append(each)
    are_unlike = len({_names(own[0]) for own in by_name.values()}) > 1
    return by_name if are_unlike else {"": parts}


def _names(each: MountedFile) -> frozenset[str]:
    return frozenset(column.name.casefold() for column in each.mounts[0].table.columns)


def _common_name(files: Sequence[MountedFile]) -> str:
    """Return the words with which all the files' names start, or else those with which they end."""
    words = [lasting_words(stem(PurePosixPath(each.file.relative))) for each in files]
    start = _common_start(words)
    return "_".join(start or reversed(_common_start([each[::-1] for each in words])))


def _common_start(lists: Sequence[Sequence[str]]) -> list[str]:
    places = zip(*lists, strict=False)
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, places)]


def folder_prefix(relative: str) -> str:
    """Return what tells a file's table from another of its name: its folders, or its ending."""
    path = PurePosixPath(relative)
    return "_".join(path.parent.parts) or path.suffix.lstrip(".").lower() or "file"


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
