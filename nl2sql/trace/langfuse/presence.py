"""Tell a run that is still going from one whose process died, by a lock that dies with it."""

import secrets
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nl2sql.folders import make_private

if TYPE_CHECKING:
    from filelock import BaseFileLock


def file_lock(path: Path) -> "BaseFileLock":
    from filelock import FileLock  # Not before it is needed: it takes a while to load.

    make_private(path.parent)
    return FileLock(path, thread_local=False)


class Presence:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name = secrets.token_hex(8)
        self._lock: BaseFileLock | None = None
        self._turn = threading.Lock()

    def announce(self) -> str:
        """The name under which others can ask after this process."""
        with self._turn:
            if self._lock is None:
                lock = file_lock(self._path(self._name))
                lock.acquire()
                self._lock = lock
        return self._name

    def withdraw(self) -> None:
        with self._turn:
            if self._lock:
                self._lock.release()
                self._lock = None
                self._remove(self._name)

    def is_alive(self, name: str) -> bool:
        if name == self._name:
            return self._lock is not None
        try:
            with file_lock(self._path(name)).acquire(blocking=False):
                pass
        except TimeoutError:
            return True
        self._remove(name)
        return False

    def _remove(self, name: str) -> None:
        with suppress(OSError):  # Windows refuses while another process is asking.
            self._path(name).unlink()

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.lock"
