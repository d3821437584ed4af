"""Measure what a dead or hanging Langfuse adds to a run and to exit.

Run it as `python benchmarks/langfuse_exit.py`. The run is a query on the demo database, with no
model, so the sender has had no time to load: the worst case for `ask`.
"""

import asyncio
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing

from nl2sql.agent.runs import sql_run
from nl2sql.agent.workspace import Workspace
from nl2sql.cli.langfuse import CommandCourier
from nl2sql.settings import load_settings
from nl2sql.trace.langfuse.courier import Courier

REPEATS = 5
THINKING_TIME = 0.5  # before the app's first question


async def one_run(way_in: str) -> None:
    """Make one run, and print when it began and when its answer was there."""
    settings = load_settings()
    workspace = await Workspace.open([], settings)
    run = sql_run(workspace, "SELECT count(*) FROM stores", "Stores")
    if way_in == "ask":
        began = time.time()
        with CommandCourier(settings, show_link=False).sending(run.start.run_id):
            await run.execute()
        print(began, time.time())
        return
    courier = Courier(settings)
    courier.start()
    await asyncio.sleep(THINKING_TIME)
    began = time.time()
    courier.enqueue(run.start.run_id)
    await run.execute()
    courier.wake()
    print(began, time.time())
    await courier.aclose()


def measure(way_in: str, url: str | None, home: str) -> tuple[float, float]:
    environment = {name: value for name, value in os.environ.items() if "LANGFUSE" not in name}
    environment["NL2SQL_HOME"] = home
    if url:
        keys = {"LANGFUSE_PUBLIC_KEY": "pk", "LANGFUSE_SECRET_KEY": "sk"}
        environment |= {**keys, "LANGFUSE_BASE_URL": url}
    command = [sys.executable, os.path.realpath(__file__), way_in]
    ran = subprocess.run(command, env=environment, cwd=home, capture_output=True, check=True)
    began, answered = map(float, ran.stdout.split())
    return answered - began, time.time() - answered


def main() -> None:
    print(f"Median and worst of {REPEATS}, in seconds\n{'':18}{'run':>14}{'exit':>14}")
    for way_in in ("app", "ask"):
        for state in ("no keys", "dead", "hanging"):
            with (
                tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
                closing(socket.socket()) as server,
            ):
                server.bind(("127.0.0.1", 0))
                if state == "hanging":
                    server.listen()  # and never accept
                url = None if state == "no keys" else f"http://127.0.0.1:{server.getsockname()[1]}"
                columns = zip(*(measure(way_in, url, home) for _ in range(REPEATS)), strict=True)
                cells = (f"{statistics.median(times):8.3f}{max(times):6.2f}" for times in columns)
                print(f"{way_in:6}{state:12}{''.join(cells)}")


if __name__ == "__main__":
    asyncio.run(one_run(sys.argv[1])) if sys.argv[1:] else main()
