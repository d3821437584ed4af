"""List past runs quickly, from the two ends of each trace file."""

import json
import os
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nl2sql.trace.events import EVALUATION

# The first line is long, with its schema and prefixes, but the fields that a list needs come first.
_HEAD_BYTES = 2048
_TAIL_BYTES = 4096
_STRING = rb'("(?:[^"\\]|\\.)*")'
_HEAD = re.compile(
    rb'\{"kind": "run_started", "seq": 0, "at": ([\d.]+),.*?"question": %s, "source": %s'
    % (_STRING, _STRING)
)
_END = re.compile(
    rb'\{"kind": "run_finished", .*?"seconds": ([\d.e-]+), "answer": \{"status": "(\w+)"'
)
_OF_EVALUATION = f'"conversation_id": "{EVALUATION}'.encode()


@dataclass(frozen=True)
class RunSummary:
    """This holds the few facts about a run that a list of past runs shows."""

    run_id: str
    path: str
    at: float
    source: str
    question: str
    status: str  # an answer's status, "unfinished" or "unreadable"
    seconds: float | None
    is_evaluation: bool = False

    @property
    def when(self) -> str:
        """Return the local time at which the run began, or nothing if its file is unreadable."""
        return f"{datetime.fromtimestamp(self.at):%Y-%m-%d %H:%M}" if self.at else ""


def trace_files(folder: Path) -> list[str]:
    """Return the paths of the trace files in a folder, newest first."""
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (Path is slower)
    return [
        f"{folder}{os.sep}{name}" for name in sorted(names, reverse=True) if name.endswith(".jsonl")
    ]


def summarise(path: str) -> RunSummary:
    """Return the facts in a trace's first and last lines. A bad file is listed as unreadable."""
    run_id = path.rpartition(os.sep)[2].removesuffix(".jsonl")
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            start = file.read(_HEAD_BYTES)
            head = _HEAD.match(start) or _HEAD.match(start + file.read(64 * _HEAD_BYTES))
            size, length, tail = file.seek(0, os.SEEK_END), _TAIL_BYTES, b""
            while b"\n" not in tail[:-1] and len(tail) < size:
                file.seek(max(size - length, 0))
                tail, length = file.read(), length * 8
        if head:
            end = _END.match(tail[:-1].rpartition(b"\n")[2]) if tail.endswith(b"\n") else None
            status, seconds = (end[2].decode(), float(end[1])) if end else ("unfinished", None)
            source, question = json.loads(head[3]), json.loads(head[2])
            at, is_evaluation = float(head[1]), _OF_EVALUATION in head[0]
            return RunSummary(run_id, path, at, source, question, status, seconds, is_evaluation)
    except (OSError, ValueError):
        pass
    return RunSummary(run_id, path, 0, "", "", "unreadable", None)
