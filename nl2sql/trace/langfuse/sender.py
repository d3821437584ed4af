"""Start a child process that does one round of sending, and may outlive its parent to finish."""

import json
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress

from nl2sql.child_python import child_command, child_environment
from nl2sql.trace.langfuse.errors import DeliveryError, DeliveryReport
from nl2sql.trace.langfuse.outbox import Outbox

_STOPPED = DeliveryError(
    "sender stopped",
    "The process that sends to Langfuse stopped early. Run `nl2sql trace sync` to see why.",
)


class Sender:
    """A sender's process loads the SDK at once, and sends when released or when its parent dies."""

    def __init__(self, outbox: Outbox) -> None:
        self.report: Future[DeliveryReport] = Future()
        self.report.set_running_or_notify_cancel()  # Whoever stops waiting cannot cancel it.
        self._released = threading.Event()
        try:
            self._process = _start()
        except OSError:
            self.report.set_result(DeliveryReport().set_error(_STOPPED))
            return
        with suppress(OSError):  # A child that is gone is reported below.
            assert self._process.stdin
            self._process.stdin.write(_job(outbox))
        threading.Thread(target=self._await_report, daemon=True).start()

    def release(self) -> "Future[DeliveryReport]":
        """Let the process send, and return the report that it will give."""
        self._released.set()
        return self.report

    def _await_report(self) -> None:
        self._released.wait()
        output, _ = self._process.communicate()
        try:
            self.report.set_result(DeliveryReport.model_validate_json(output))
        except ValueError:
            self.report.set_result(DeliveryReport().set_error(_STOPPED))


def _job(outbox: Outbox) -> bytes:
    """Encode the child's settings and keys for its pipe, as anyone can read its arguments."""
    job = {
        "home": str(outbox.settings.folders.data),
        "send_values": outbox.settings.langfuse_send_values,
        "destination": vars(outbox.destination),
    }
    return json.dumps(job).encode() + b"\n"


def _start() -> "subprocess.Popen[bytes]":
    environment = {
        name: value
        for name, value in child_environment().items()
        if not name.upper().startswith(("OTEL_", "LANGFUSE_"))
    }
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS
    return subprocess.Popen(
        child_command("nl2sql.trace.langfuse.worker"),
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        start_new_session=True,  # Neither Ctrl+C nor a closing terminal should cut a request.
        creationflags=flags,
    )
