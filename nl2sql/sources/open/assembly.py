"""Make one source of files, folders and servers."""

import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from nl2sql.errors import SourceError
from nl2sql.folders import make_private
from nl2sql.printable import valid_text
from nl2sql.settings import Settings
from nl2sql.sources.engines.duckdb.source import DuckDbSource, Mount
from nl2sql.sources.federation.joined import JoinedSource
from nl2sql.sources.files.ambiguity import AmbiguousSource, answers_file, recall
from nl2sql.sources.files.archive import unpacked
from nl2sql.sources.files.data_file import DataFile, FileContents
from nl2sql.sources.files.kinds import engine_of_file, kind_by_name, kind_of_file
from nl2sql.sources.open.file_groups import FileGroups, folder_prefix
from nl2sql.sources.open.file_mounts import database_source, mount_files
from nl2sql.sources.open.folder_listing import (
    PART,
    PARTITION,
    Listing,
    is_named_as_data,
    list_folder,
    some_of,
)
from nl2sql.sources.open.merged_schema import with_distinct_names
from nl2sql.sources.open.repeated_messages import without_repeats
from nl2sql.sources.open.source_names import (
    NamedFiles,
    holds_no_data,
    is_stream,
    named_path,
    named_stream,
)
from nl2sql.sources.servers.server import ServerSource
from nl2sql.sources.source import Limits, Source, state_of
from nl2sql.storage import DRAFT_PREFIX


@dataclass
class _Found:
    """These are the files behind one name, once any zip file among them is unpacked."""

    named: NamedFiles
    root: Path  # the folder that their relative paths start from
    files: list[DataFile] = field(default_factory=list)
    messages: FileContents = field(default_factory=FileContents)


class SourceAssembler:
    """The assembler opens the files and servers that the user named, as one source."""

    def __init__(
        self, settings: Settings, progress: Callable[[str], None], cancelled: threading.Event
    ) -> None:
        self._settings = settings
        self._progress = progress
        self._cancelled = cancelled
        self._limits = Limits.of(settings)
        self._cache = make_private(settings.folders.cache)
        self._seen: set[str] = set()
        self._answers: list[Path] = []  # where the answers about each file would be stored

    def open(self, names: list[str], servers: list[ServerSource]) -> Source:
        """Return one source of the named files and the servers, and watch its files for change."""
        folders = self._settings.folders
        ours = (folders.cache, folders.data, folders.traces, folders.readings)
        named = [
            self._copied_stream(name) if is_stream(name) else named_path(name, ours)
            for name in names
        ]

        # The source holds this function, which keeps `self` and its copies of pipes alive.
        def watched() -> list[Path]:
            return [*(path for each in named for path in each.files()), *self._answers]

        listings = [each.listing() for each in named]
        files = [path for listing in listings for path in listing.files]
        before = state_of(files)
        found = list(map(self._find, named, listings))
        before += state_of(self._answers)
        if servers:
            source: Source = JoinedSource(self._combined(found), servers, self._cancelled)
        else:
            source = self._lone_database(found) or self._combined(found)
        source.paths = list(dict.fromkeys(files))
        source.watch(watched, before)
        return source

    def _copied_stream(self, name: str) -> NamedFiles:
        """Copy a pipe into a temporary folder, which is removed when the source is gone."""
        folder = tempfile.mkdtemp(dir=make_private(self._cache / "files"), prefix=DRAFT_PREFIX)
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return named_stream(name, Path(folder))

    def _cache_for(self, named: NamedFiles) -> Path:
        return named.path.parent if named.stream else self._cache

    def _find(self, named: NamedFiles, listing: Listing) -> _Found:
        found = _Found(named, _root_of(named, listing.files))
        found.messages.notices += listing.notices(named.path)
        for path in listing.files:
            if (real := os.path.realpath(path)) in self._seen:
                continue
            self._seen.add(real)
            try:
                relative = path.relative_to(found.root).as_posix()
                file = self._data_file(path, path, relative, named.label(path))
                # In a folder or a glob the name decides, which saves a look into every file.
                kind = kind_by_name(path) if named.is_group else kind_of_file(path)
                found.files += self._unpack(file, found) if kind == "archive" else [file]
            except (SourceError, OSError) as error:
                found.messages.add_failure(error)
        return found

    def _data_file(self, path: Path, origin: Path, relative: str, label: str) -> DataFile:
        settings = self._settings
        self._answers.append(stored := answers_file(settings, origin))
        answers = recall(settings, origin) if stored.exists() else {}
        progress, cancelled = self._progress, self._cancelled
        return DataFile(
            path, origin, valid_text(relative), label, settings, answers, progress, cancelled
        )

    def _unpack(self, archive: DataFile, found: _Found) -> list[DataFile]:
        """Return the data files in a zip file. One that was named alone stands for a folder."""
        top = folder = unpacked(archive, self._cache_for(found.named))
        while len(inner := list(folder.iterdir())) == 1 and inner[0].is_dir():
            if PARTITION.fullmatch(inner[0].name):
                break
            folder = inner[0]
        listing = list_folder(folder)
        passed_over = [f"{said} Unpack the zip file first." for said in listing.notices(top)]
        if not listing.files:
            raise holds_no_data(archive.label, passed_over)
        found.messages.notices += [f"{archive.label}: {said}" for said in passed_over]
        if not found.named.is_group:
            found.root = archive.origin / folder.relative_to(top)
        files = []
        for path in listing.files:
            inside = path.relative_to(top).as_posix()
            origin = archive.origin / inside
            relative = origin.relative_to(found.root).as_posix()
            files.append(self._data_file(path, origin, relative, f"{archive.label}/{inside}"))
        return files

    def _lone_database(self, found: list[_Found]) -> Source | None:
        """Return a source in the file's own engine, if the files are just one database."""
        files = [(file, each) for each in found for file in each.files]
        if len(files) != 1 or any(each.messages.failures for each in found):
            return None
        [(file, own)] = files
        if not (engine := engine_of_file(file.path)):
            return None
        source = database_source(file, engine, self._cache_for(own.named))
        source.notices += own.messages.notices
        return source

    def _combined(self, found: list[_Found]) -> DuckDbSource:
        """Return the files as one DuckDB source, with a notice for each part that is left out.

        It is an error if one of the user's names gives no table because of a failure or an
        ambiguity.
        """
        mounts: list[Mount] = []
        blocked: list[FileContents] = []
        told = FileContents()
        for each in found:
            mounts += (own := self._mount(each))
            if not own and (each.messages.ambiguities or each.messages.failures):
                blocked.append(each.messages)
            told.add(each.messages)
        if failures := [f for each in blocked if not each.ambiguities for f in each.failures]:
            raise SourceError("\n".join(without_repeats(failures)))
        ambiguities = list({each.question: each for each in told.ambiguities}.values())
        if blocked:
            raise AmbiguousSource(ambiguities)
        title = valid_text(" + ".join(each.named.title for each in found))
        source = DuckDbSource(title, self._limits, self._cache, mounts=with_distinct_names(mounts))
        source.ambiguities = ambiguities
        reasons = without_repeats([*told.failures, *(each.message for each in ambiguities)])
        source.notices = [
            *(f"Left out: {each}" for each in reasons),
            *without_repeats(told.notices),
        ]
        return source

    def _mount(self, found: _Found) -> list[Mount]:
        """Mount the files behind one name, and gather their notices, ambiguities and failures."""
        named, messages = found.named, found.messages
        # A job that had no rows for one of its parts leaves an empty file.
        files = [f for f in found.files if not PART.match(f.origin.name) or f.path.stat().st_size]
        mounted = mount_files(files or found.files, self._cache_for(named), str(named.path))
        for each in mounted:
            messages.add(each.contents)
        if [each.file.origin for each in mounted] == [named.path]:
            return mounted[0].mounts
        groups = FileGroups(mounted, found.root, named.title, messages.notices)
        if named.is_glob:
            return groups.of_glob()
        for each in mounted:
            if not is_named_as_data(each.file.origin, named.path if named.is_group else found.root):
                prefix = folder_prefix(each.file.relative)
                each.mounts = [replace(mount, spare_prefix=prefix) for mount in each.mounts]
        mounts = groups.of_folder()
        deeper = [
            each.file.relative
            for each in mounted
            if each.file.origin.parent != named.path and any(m.is_listed for m in each.mounts)
        ]
        if deeper and named.is_group:
            messages.notices.append(f"Opened from subfolders: {some_of(deeper)}.")
        return mounts


def _root_of(named: NamedFiles, paths: list[Path]) -> Path:
    """Return the deepest folder that holds all the files, above any such as `year=2025`."""
    if not named.is_group:
        return named.path.parent
    root = (
        Path(os.path.commonpath([p.parent for p in paths]))
        if named.is_glob and paths
        else named.path
    )
    while PARTITION.fullmatch(root.name):
        root = root.parent
    return root
