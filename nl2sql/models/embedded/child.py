"""Let a parent and its child process talk in JSON, one message a line."""

import asyncio
import json
import os
import queue
import signal
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from nl2sql.child_python import child_command, child_environment
from nl2sql.errors import ModelError

Packet = dict[str, Any]

_ILLEGAL_INSTRUCTION = (-signal.SIGILL, 0xC000001D)  # the exit codes on Unix and on Windows


class Child:
    """The parent starts, talks to and stops a child process through this."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process

    @classmethod
    async def start(cls, module: str, *arguments: str, env: Mapping[str, str] = {}) -> "Child":
        process = await asyncio.create_subprocess_exec(
            *child_command(f"nl2sql.models.embedded.{module}"),
            *arguments,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env={**child_environment(), "HF_HUB_DISABLE_TELEMETRY": "1", **env},
            start_new_session=True,  # Ctrl+C is the parent's to handle.
            limit=2**24,
        )
        return cls(process)

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    def send(self, packet: Packet) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(packet).encode() + b"\n")

    async def receive(self) -> Packet:
        assert self._process.stdout
        if line := await self._process.stdout.readline():
            return dict(json.loads(line))
        raise await self.ending()

    async def ending(self) -> ModelError:
        """Wait for the process to end, and return the error that tells the user so."""
        if (code := await self._process.wait()) in _ILLEGAL_INSTRUCTION:
            return ModelError(
                "The embedded model needs instructions that this processor lacks, such as AVX2. "
                "Use Ollama, or build xllamacpp from its source on this machine."
            )
        return ModelError(
            f"The embedded model's process ended (exit code {code}), "
            "which usually means too little memory. Ask again, name a smaller model in "
            "NL2SQL_EMBEDDED_MODEL, or use Ollama."
        )

    async def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.communicate()


class Parent:
    """A child process talks to its parent through this."""

    def __init__(self) -> None:
        # The pipes move off the standard streams, so that no library prints to or waits on them.
        self._input = os.fdopen(os.dup(0))
        self._output = os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._sending = threading.Lock()

    def send(self, **packet: Any) -> None:
        with self._sending:
            print(json.dumps(packet), file=self._output, flush=True)

    def listen(self) -> "queue.Queue[Packet]":
        """Return the inbox. From now on the child ends with its parent, however that ends.

        Import native libraries first: on Windows, loading one while a thread reads the
        process's input can deadlock.
        """
        inbox: queue.Queue[Packet] = queue.Queue()

        def read() -> None:
            for line in self._input:
                inbox.put(json.loads(line))
            os._exit(0)

        threading.Thread(target=read, daemon=True).start()
        return inbox


def first_line(error: BaseException) -> str:
    """Return as much of a library's error as fits into one of our messages."""
    return str(error).strip().partition("\n")[0][:200]
