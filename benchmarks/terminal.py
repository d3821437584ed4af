"""Run a full-screen program on a pseudo-terminal of 120 by 36. It needs Linux, for /proc."""

import os
import pty
import re
import select
import subprocess
import sys
import termios
import time
from pathlib import Path
from typing import Self

_TIMEOUT_SECONDS = 300


def mebibytes(pid: int, measure: str = "VmRSS") -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{measure}:\s+(\d+)", status)[0]) / 1024


class Terminal:
    """This terminal runs one program, and keeps what it draws."""

    def __init__(self, program: str, *arguments: str, **variables: str) -> None:
        self._ours, self._theirs = pty.openpty()
        termios.tcsetwinsize(self._theirs, (36, 120))
        self._drawn = b""
        self._began = time.perf_counter()
        self._process = subprocess.Popen(
            [str(Path(sys.executable).parent / program), *arguments],
            stdin=self._theirs,
            stdout=self._theirs,
            stderr=self._theirs,
            env={**os.environ, "TERM": "xterm-256color", **variables},
        )

    def wait_for(self, text: str) -> float:
        """Return the seconds from the program's start until it draws this text."""
        while text.encode() not in self._drawn:
            if not select.select([self._ours], [], [], _TIMEOUT_SECONDS)[0]:
                raise TimeoutError(f"'{text}' was not drawn: {self._drawn[-2000:]!r}")
            self._drawn += os.read(self._ours, 65536)
        return time.perf_counter() - self._began

    def idle(self, seconds: float) -> None:
        """Wait while reading the program's output, without which it would soon be held up."""
        until = time.perf_counter() + seconds
        while (left := until - time.perf_counter()) > 0:
            if select.select([self._ours], [], [], left)[0]:
                self._drawn += os.read(self._ours, 65536)

    def type(self, *keys: str) -> None:
        self._drawn = b""
        for each in keys:
            os.write(self._ours, each.encode())
            self.idle(0.1)

    def mebibytes(self, measure: str = "VmRSS") -> float:
        return mebibytes(self._process.pid, measure)

    def mebibytes_with_children(self) -> float:
        """Return the resident memory of the program and of the processes that it started."""
        listed = ["ps", "-o", "rss=", "--pid", str(pid := self._process.pid), "--ppid", str(pid)]
        return sum(map(int, subprocess.check_output(listed).split())) / 1024

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._ours)
        os.close(self._theirs)
