"""Keep on disk what a model made of a prompt's prefix, so that it reads each schema only once."""

import hashlib
import secrets
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from nl2sql.folders import make_private
from nl2sql.models.embedded.llama_server import LlamaServer, Refused
from nl2sql.storage import DRAFT_PREFIX, OWNER_ONLY

FORMAT_VERSION = 1


class SavedPrefixes:
    """This is one model's view of the folder of prefixes, in which the least recently used go.

    A file is named after the model and the very tokens, so a changed schema never finds an old one.
    """

    def __init__(self, folder: Path, model: Path, limit_mb: int) -> None:
        self.folder = folder
        self.is_on = limit_mb > 0
        self._limit = limit_mb * 10**6
        file = model.stat()
        self._model = (str(model.resolve()), file.st_size, file.st_mtime_ns, version("xllamacpp"))
        with suppress(OSError):
            self._trim()

    async def restore(self, server: LlamaServer, tokens: list[int]) -> bool:
        """Put a saved prefix into the server's slot, and return whether there was a sound one."""
        path = self._path(tokens)
        if not self.is_on or not path.is_file():
            return False
        try:
            await server.call("/slots/0?action=restore", {"filename": path.name})
        except Refused:
            self.discard(tokens)
            return False
        with suppress(OSError):
            path.touch(OWNER_ONLY)
        return True

    async def save(self, server: LlamaServer, tokens: list[int]) -> None:
        """Save the server's slot, which holds `tokens`, or raise an OSError."""
        draft = make_private(self.folder) / f"{DRAFT_PREFIX}{secrets.token_hex(8)}"
        draft.touch(OWNER_ONLY)  # The tokens spell out the schema and its sample values.
        try:
            saved = await server.call("/slots/0?action=save", {"filename": draft.name})
            if not 0 < saved["n_written"] == draft.stat().st_size:
                raise OSError("the disk may be full")
            if saved["n_written"] > self._limit:
                raise OSError("it is larger than NL2SQL_PREFIX_CACHE_MB")
            draft.replace(self._path(tokens))
        except Refused:
            raise OSError("the disk may be full") from None
        finally:
            draft.unlink(missing_ok=True)
        self._trim()

    def discard(self, tokens: list[int]) -> None:
        with suppress(OSError):
            self._path(tokens).unlink()

    def _path(self, tokens: list[int]) -> Path:
        digest = hashlib.sha256(repr((self._model, tokens)).encode()).hexdigest()
        return self.folder / f"{digest[:32]}.v{FORMAT_VERSION}.prefix"

    def _trim(self) -> None:
        files = []
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):  # Another process may be trimming too.
                files.append((path.stat().st_mtime_ns, path.stat().st_size, path))
        room = self._limit
        for _, size, path in sorted(files, reverse=True):
            if (room := room - size) < 0:
                path.unlink(missing_ok=True)
