"""Make one source of files, folders and servers."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable
from pathlib import Path

from nl2sql.errors import SourceError, unusable_file_error
from nl2sql.folders import make_private
from nl2sql.printable import valid_text
from nl2sql.settings import Settings
from nl2sql.sources.engines.duckdb.source import DuckDbSource, Mount
from nl2sql.sources.federation.joined import JoinedSource
from nl2sql.sources.files.ambiguity import AmbiguousSource, answers_file, recall
from nl2sql.sources.files.data_file import DataFile, FileContents
from nl2sql.sources.files.kinds import engine_of_file
from nl2sql.sources.open.file_mounts import mount_file
from nl2sql.sources.open.merged_schema import as_one_table, with_distinct_names
from nl2sql.sources.open.source_names import NamedFiles, is_stream, named_path, named_stream
from nl2sql.sources.servers.server import ServerSource
from nl2sql.sources.source import Limits, Source, file_source, state_of
from nl2sql.storage import DRAFT_PREFIX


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
        self._left_out = FileContents()
        self._seen: set[Path] = set()

    def open(self, names: list[str], servers: list[ServerSource]) -> Source:
        """Return one source of the named files and the servers, and watch its files for change."""
        named = [
            self._copied_stream(name) if is_stream(name) else named_path(name) for name in names
        ]
        files = [path for each in named for path in each.files()]

        # The source holds this function, which keeps `self` and its copies of pipes alive.
        def watched() -> list[Path]:
            now = [path for each in named for path in each.files()]
            return [*now, *(answers_file(self._settings, path) for path in now)]

        before = state_of(watched())
        if servers:
            source: Source = JoinedSource(self._combined(named), servers, self._cancelled)
        else:
            source = self._lone_database(files) or self._combined(named)
        source.paths = list(dict.fromkeys(files))
        source.watch(watched, before)
        return source

    def _copied_stream(self, name: str) -> NamedFiles:
        """Copy a pipe into a temporary folder, which is removed when the source is gone."""
        folder = tempfile.mkdtemp(dir=make_private(self._cache / "files"), prefix=DRAFT_PREFIX)
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return named_stream(name, Path(folder))

    def _lone_database(self, files: list[Path]) -> Source | None:
        """Return a source in the file's own engine, if the files are just one database."""
        engine = engine_of_file(files[0]) if len({path.resolve() for path in files}) == 1 else None
        return file_source(engine, files[0], self._limits, self._cache) if engine else None

    def _combined(self, named: list[NamedFiles]) -> DuckDbSource:
        """Return the files as one DuckDB source, with a notice for each part that is left out.

        It is an error if one of the user's names gives no table because of a failure or an
        ambiguity.
        """
        mounts: list[Mount] = []
        blocked: list[FileContents] = []
        for each in named:
            found, contents = self._mount(each)
            mounts += as_one_table(found, each.title, contents.notices) if each.is_glob else found
            if not found and (contents.ambiguities or contents.failures):
                blocked.append(contents)
            self._left_out.add(contents)
        if failures := [f for each in blocked if not each.ambiguities for f in each.failures]:
            raise SourceError("\n".join(failures))
        if blocked:
            raise AmbiguousSource(self._left_out.ambiguities)
        title = valid_text(" + ".join(each.title for each in named))
        source = DuckDbSource(title, self._limits, self._cache, mounts=with_distinct_names(mounts))
        source.ambiguities = self._left_out.ambiguities
        reasons = [*self._left_out.failures, *(each.message for each in source.ambiguities)]
        source.notices = [*(f"Left out: {reason}" for reason in reasons), *self._left_out.notices]
        return source

    def _mount(self, named: NamedFiles) -> tuple[list[Mount], FileContents]:
        """Mount the files behind one name, and gather their notices, ambiguities and failures."""
        mounts, messages = [], FileContents()
        for path in named.files():
            if path.resolve() in self._seen:
                continue
            self._seen.add(path.resolve())
            try:
                answers = recall(self._settings, path)
                label = named.label(path)
                file = DataFile(
                    path, label, self._settings, answers, self._progress, self._cancelled
                )
                file.stop_if_cancelled()
                found, contents = mount_file(file, path.parent if named.stream else self._cache)
            except (SourceError, OSError) as error:
                messages.failures.append(
                    str(unusable_file_error(error) if isinstance(error, OSError) else error)
                )
            else:
                mounts += found
                messages.add(contents)
        return mounts, messages
