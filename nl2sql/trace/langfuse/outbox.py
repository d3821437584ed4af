"""Track what waits for Langfuse and what has reached it, in files that every process shares."""

import secrets
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from nl2sql.settings import Settings
from nl2sql.storage import file_lock
from nl2sql.trace.files import trace_path
from nl2sql.trace.langfuse.destination import Destination, trace_id
from nl2sql.trace.listing import summarise
from nl2sql.trace.marks import marked_runs, read_mark
from nl2sql.trace.records import Record, Records, file_name

if TYPE_CHECKING:
    from filelock import BaseFileLock

_TRACE_APPEARS_WITHIN = 30  # seconds after its run is queued
_ABANDONED_AFTER = 3600  # seconds with no new event, for a run that no process owns


class Ticket(Record):
    """A ticket queues a run for sending, with the settings under which the run was made."""

    url: str
    key_digest: str
    send_values: bool
    owner: str | None  # the name of the ProcessLock of the process that runs it
    queued_at: float


class Receipt(Record):
    """A receipt says how far a run has been sent.

    It is first written before the run goes out, so that a crash cannot lead to a second copy.
    """

    state: Literal["unconfirmed", "traced", "scored"]
    tried_at: float
    scored_at: float  # Langfuse updates a score only if it comes with the same time again.
    mark: bool | None = None  # the mark that Langfuse has


class Project(Record):
    """This remembers which Langfuse project a pair of keys belongs to."""

    id: str


@dataclass
class Backlog:
    """The backlog lists, by their ids, the runs with something that has yet to reach Langfuse."""

    running: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)  # runs that have ended, and are ready to be sent
    marks: list[str] = field(default_factory=list)  # runs that were marked after they were sent

    @property
    def waiting(self) -> set[str]:
        return {*self.running, *self.runs, *self.marks}

    @property
    def has_work(self) -> bool:
        return bool(self.runs or self.marks)


class Outbox:
    """The outbox queues runs for one destination, and knows which of them have arrived."""

    def __init__(self, settings: Settings, destination: Destination) -> None:
        self.settings = settings
        self.destination = destination
        self.folder = _folder(settings)
        self.tickets = _tickets(settings)
        self.projects = Records(self.folder / "projects", Project)  # by key digest
        self.process_lock = ProcessLock(self.folder / "processes")

    @property
    def project_id(self) -> str | None:
        """Return the project's id, which is known once the server has accepted the keys."""
        return self._project_of(self.destination.key_digest)

    def receipts(self, project_id: str) -> Records[Receipt]:
        return Records(self.folder / "sent" / file_name(project_id), Receipt)

    def enqueue(self, run_id: str) -> None:
        """Queue a run that this process is about to start."""
        self._write_ticket(run_id, self.process_lock.acquire(), self.settings.langfuse_send_values)

    def enqueue_unsent(self, only: Collection[str] | None = None) -> None:
        """Queue the unsent runs, even those from before the set-up or meant for another project."""
        for run_id in filter(lambda run_id: only is None or run_id in only, self.unsent_runs()):
            earlier = self.tickets.read(run_id)
            values = self.settings.langfuse_send_values and (not earlier or earlier.send_values)
            self._write_ticket(run_id, earlier.owner if earlier else None, values)

    def unsent_runs(self) -> list[str]:
        runs = (path.stem for path in self.settings.folders.traces.glob("*.jsonl"))
        return [run_id for run_id in runs if not self._has_arrived(run_id)]

    def backlog(self) -> Backlog:
        """Return what waits, oldest first, and drop the tickets of runs that left no trace file."""
        backlog = Backlog()
        for run_id in self.tickets.names():
            if (ticket := self.tickets.read(run_id)) is None or not self._is_ours(ticket):
                continue
            state = self._state(run_id, ticket)
            if state == "gone":
                self.tickets.delete(run_id)
            else:
                (backlog.runs if state == "over" else backlog.running).append(run_id)
        if project_id := self.project_id:
            receipts = self.receipts(project_id)
            backlog.marks = [
                run_id
                for run_id in marked_runs(self.settings)
                if _lacks_mark(receipts, self.settings, run_id)
            ]
        return backlog

    def link(self, run_id: str) -> str | None:
        """Return the address of a run's page in Langfuse, if the run is queued or has arrived.

        There is none until the project is known. Version 4 finds no trace by its id alone.
        """
        if (project := self.project_id) is None:
            return None
        ticket = self.tickets.read(run_id)
        if not (ticket and self._is_ours(ticket)) and not self._has_arrived(run_id):
            return None
        return f"{self.destination.url}/project/{project}/traces/{trace_id(run_id)}"

    def _write_ticket(self, run_id: str, owner: str | None, send_values: bool) -> None:
        ticket = Ticket(
            url=self.destination.url,
            key_digest=self.destination.key_digest,
            send_values=send_values,
            owner=owner,
            queued_at=time.time(),
        )
        self.tickets.write(run_id, ticket)

    def _is_ours(self, ticket: Ticket) -> bool:
        """Return whether a ticket is for this destination.

        A run follows a corrected address or replaced keys, but never goes into another project.
        """
        if ticket.key_digest == self.destination.key_digest:
            return True
        if project := self._project_of(ticket.key_digest):
            return project == self.project_id
        return ticket.url == self.destination.url

    def _project_of(self, key_digest: str) -> str | None:
        project = self.projects.read(key_digest)
        return project.id if project else None

    def _has_arrived(self, run_id: str) -> bool:
        receipt = self.receipts(project).read(run_id) if (project := self.project_id) else None
        return receipt is not None and receipt.state == "scored"

    def _state(self, run_id: str, ticket: Ticket) -> Literal["running", "over", "gone"]:
        path = trace_path(self.settings.folders.traces, run_id)
        is_owned = ticket.owner is not None and self.process_lock.is_alive(ticket.owner)
        try:
            idle = time.time() - path.stat().st_mtime
        except FileNotFoundError:
            is_new = is_owned and time.time() - ticket.queued_at < _TRACE_APPEARS_WITHIN
            return "running" if is_new else "gone"
        may_go_on = is_owned or (ticket.owner is None and idle < _ABANDONED_AFTER)
        return "running" if may_go_on and summarise(str(path)).status == "unfinished" else "over"


def is_waiting(settings: Settings, run_id: str) -> bool:
    """Return whether a run, or the latest mark on it, has yet to reach Langfuse."""
    return _tickets(settings).has(run_id) or any(
        _lacks_mark(receipts, settings, run_id) for receipts in _all_receipts(settings)
    )


def forget(settings: Settings, run_id: str) -> None:
    """Delete the ticket and receipts of a run that is being removed. Langfuse keeps its copy."""
    _tickets(settings).delete(run_id)
    for receipts in _all_receipts(settings):
        receipts.delete(run_id)


def _lacks_mark(receipts: Records[Receipt], settings: Settings, run_id: str) -> bool:
    receipt = receipts.read(run_id)
    if receipt is None or receipt.state != "scored":
        return False  # The mark will go with the run, if that goes.
    return read_mark(settings, run_id) not in (None, receipt.mark)


def _folder(settings: Settings) -> Path:
    return settings.folders.data / "langfuse"


def _tickets(settings: Settings) -> Records[Ticket]:
    return Records(_folder(settings) / "waiting", Ticket)


def _all_receipts(settings: Settings) -> list[Records[Receipt]]:
    return [Records(project, Receipt) for project in _folder(settings).glob("sent/*")]


class ProcessLock:
    """A process holds this lock while it lives, so others can tell a live run from a dead one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name = secrets.token_hex(8)
        self._lock: BaseFileLock | None = None
        self._mutex = threading.Lock()

    def acquire(self) -> str:
        """Take this process's lock, and return the name by which others can test it."""
        with self._mutex:
            if self._lock is None:
                lock = file_lock(self._path(self._name))
                lock.acquire()
                self._lock = lock
        return self._name

    def release(self) -> None:
        with self._mutex:
            if self._lock:
                self._lock.release()
                self._lock = None
                self._remove(self._name)

    def is_alive(self, name: str) -> bool:
        """Return whether the named process still holds its lock, and remove the lock if not."""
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
