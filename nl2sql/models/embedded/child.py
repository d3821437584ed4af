"""Let a parent and its child process talk in JSON, one message a line."""

import asyncio
import json
import os
import queue
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from nl2sql.child_python import child_command, child_environment
from nl2sql.errors import ModelError

Packet = dict[str, Any]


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
        raise ModelError(
            f"The embedded model's process ended (exit code {await self._process.wait()}), "
            "which usually means too little memory. Ask again, name a smaller model in "
            "NL2SQL_EMBEDDED_MODEL, or use Ollama."
        )

    async def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.communicate()


def connect_to_parent() -> tuple[Callable[..., None], "queue.Queue[Packet]"]:
    """Return the child's function for sending and its inbox. The child now ends with its parent."""
    pipe = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What libraries print must not mix with our messages.
    inbox: queue.Queue[Packet] = queue.Queue()
    sending = threading.Lock()

    def listen() -> None:
        for line in sys.stdin:
            inbox.put(json.loads(line))
        os._exit(0)

    def send(**packet: Any) -> None:
        with sending:
            print(json.dumps(packet), file=pipe, flush=True)

    threading.Thread(target=listen, daemon=True).start()
    return send, inbox
