"""Write, read and find trace files, which hold one JSON event a line and grow as a run goes."""

import json
import os
import secrets
from datetime import UTC, datetime
from pathlib import Path

from nl2sql.errors import UsageError
from nl2sql.folders import make_private, shipped
from nl2sql.storage import OWNER_ONLY, write_text
from nl2sql.trace.compatibility import from_format_1
from nl2sql.trace.events import EVENT, FORMAT_VERSION, Event, ModelRequested, RunStarted


class TraceError(UsageError):
    """A run cannot be found, or its trace cannot be read."""


def new_run_id() -> str:
    """Return a new id that starts with the time, so that ids sort from oldest to newest."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(3)}"


def trace_path(folder: Path, run_id: str) -> Path:
    return folder / f"{run_id}.jsonl"


def append_event(path: Path, event: Event) -> None:
    """Write an event to its trace at once, so that a crash loses at most this one event."""
    make_private(path.parent)
    # The kind leads each line, so that a reader can tell it without parsing.
    line = json.dumps({"kind": event.kind, **event.model_dump(mode="json")}) + "\n"
    if event.seq:
        with path.open("a", encoding="ascii") as file:
            file.write(line)
        return
    # The first event is moved into place whole, so every trace file that exists can be opened.
    write_text(path, line, OWNER_ONLY)


def read_trace(path: Path) -> list[Event]:
    """Return a trace's events, the first a RunStarted. A half-written last line is dropped."""
    try:
        lines = [line for line in enumerate(path.read_bytes().splitlines(), 1) if line[1].strip()]
    except OSError as error:
        raise TraceError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    _check_header(path, lines[0][1] if lines else b"")
    events: list[Event] = []
    for number, line in lines:
        try:
            events.append(event := EVENT.validate_python(json.loads(line)))
            if isinstance(event, ModelRequested):
                started(events).prefix_of(event)  # A call with no stored prefix is damage too.
        except (ValueError, KeyError, RecursionError) as error:
            if number == lines[-1][0] and isinstance(error, json.JSONDecodeError):
                break
            raise TraceError(
                f"{path} is damaged at line {number}. Cut the file there to open the rest."
            ) from None
    is_old = bool(events) and started(events).format == 1
    return list(map(from_format_1, events)) if is_old else events


def _check_header(path: Path, line: bytes) -> None:
    try:
        header = json.loads(line)
        is_newer = header["format"] > FORMAT_VERSION
        is_trace = is_newer or header["kind"] == "run_started"
    except (ValueError, TypeError, KeyError, RecursionError):
        is_newer = is_trace = False
    if not is_trace:
        raise TraceError(f"{path} is not an nl2sql trace. See the runs with `nl2sql trace list`.")
    if is_newer:
        raise TraceError(
            f"{path} is in trace format {header['format']}, and this nl2sql reads up to "
            f"{FORMAT_VERSION}. Upgrade nl2sql to open it."
        )


def started(events: list[Event]) -> RunStarted:
    """Return a run's first event, which holds its question, source and options."""
    assert isinstance(events[0], RunStarted)
    return events[0]


def find_trace(folder: Path, name: str) -> Path:
    """Return the trace that the user means by `name`.

    The name is a run's id, a file, a shipped run's name, `last`, or a part of an id that only one
    run has.
    """
    for path in (trace_path(folder, name), Path(name), trace_path(shipped("traces"), name)):
        if os.path.isfile(path):  # noqa: PTH113 (it also copes with a name too long for a path)
            return path
    runs = sorted(folder.glob("*.jsonl"))
    found = runs[-1:] if name == "last" else [path for path in runs if name in path.stem]
    if len(found) == 1:
        return found[0]
    problem = f"{len(found)} runs match '{name}'" if found else f"There is no run '{name}'"
    raise TraceError(f"{problem}. See their ids with `nl2sql trace list`.")
