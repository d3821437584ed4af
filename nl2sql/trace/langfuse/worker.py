"""Be the child process that a `Sender` starts.

This is a file of its own, so that the process lowers its priority before it imports anything slow.
"""

import json
import os
import sys
import threading
from pathlib import Path

_LONGEST_ROUND = 600  # seconds; a server that drips its reply would defeat any other timeout


def main() -> None:
    """Read the job, wait to be released, send what waits, and print the report."""
    if sys.platform != "win32":
        os.nice(10)  # The model needs the processor more.
    job = json.loads(sys.stdin.readline())

    from nl2sql.settings import Settings
    from nl2sql.storage import file_lock
    from nl2sql.trace.langfuse.delivery import deliver
    from nl2sql.trace.langfuse.destination import Destination
    from nl2sql.trace.langfuse.errors import DeliveryReport
    from nl2sql.trace.langfuse.outbox import Outbox

    settings = Settings.model_construct(
        home=Path(job["home"]), langfuse_send_values=job["send_values"]
    )
    outbox = Outbox(settings, Destination(**job["destination"]))
    sys.stdin.read()  # This returns when the parent closes the pipe, or dies.
    watchdog = threading.Timer(_LONGEST_ROUND, os._exit, [1])
    watchdog.daemon = True
    watchdog.start()
    # Only one process waits for its turn. It sends our runs too, so senders never pile up.
    next_in_line = file_lock(outbox.folder / f"next-{outbox.destination.key_digest}.lock")
    try:
        next_in_line.acquire(blocking=False)
    except TimeoutError:
        report = DeliveryReport()
    else:
        report = deliver(outbox, on_turn=next_in_line.release)
    print(json.dumps(report.model_dump()), flush=True)
    os._exit(0)  # Unloading the SDK would keep the parent waiting.


if __name__ == "__main__":
    main()
