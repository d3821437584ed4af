"""Measure how quickly keys are answered: `python benchmarks/screen.py`.

Each is timed inside the app, from the key event until the screen has been redrawn.
"""

import asyncio
import os
import socket
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from textual import events

from nl2sql.folders import shipped
from nl2sql.trace.events import Event
from nl2sql.trace.files import read_trace
from nl2sql.ui.app import Nl2sqlApp, make_app


async def time_key(app: Nl2sqlApp, key: str, shown: Callable[[], bool]) -> float:
    began = time.perf_counter()
    app.post_message(events.Key(key, None))
    while not shown():
        await asyncio.sleep(0.001)
    drawn = asyncio.Event()
    app.screen.call_after_refresh(drawn.set)
    await drawn.wait()
    return (time.perf_counter() - began) * 1000


def long_run() -> list[Event]:
    start, *middle, end = read_trace(shipped("traces") / "vote.jsonl")
    repeated = [start, *(middle * 100)[:498], end]
    return [event.model_copy(update={"seq": seq}) for seq, event in enumerate(repeated)]


async def time_keys(home: Path) -> None:
    app = make_app([], trace=long_run())
    async with app.run_test(size=(120, 36)) as pilot:
        while (view := app.main.runs.view) is None:
            await pilot.pause()
        view.go_to(len(view.steps) - 102)
        await pilot.pause(0.5)

        def has_moved_from(cursor: int) -> Callable[[], bool]:
            return lambda: view.cursor != cursor

        steps = [
            await time_key(app, "right_square_bracket", has_moved_from(view.cursor))
            for _ in range(100)
        ]
        print(
            f"step key, {len(view.events)} events: median {statistics.median(steps):.0f} ms, "
            f"95th percentile {sorted(steps)[94]:.0f} ms"
        )

        (home / "traces").mkdir()
        recorded = (shipped("traces") / "vote.jsonl").read_bytes()
        for number in range(10_000):
            (home / "traces" / f"{number:05}.jsonl").write_bytes(recorded)
        opens = []
        for _ in range(5):
            opens.append(await time_key(app, "ctrl+r", lambda: bool(app.screen.query("_Runs"))))
            await pilot.press("escape")
        print(f"10,000 runs: median {statistics.median(opens):.0f} ms, first {opens[0]:.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as home, socket.socket() as no_server:
        no_server.bind(("127.0.0.1", 0))
        os.environ["NL2SQL_HOME"] = home
        os.environ["OLLAMA_HOST"] = f"127.0.0.1:{no_server.getsockname()[1]}"
        asyncio.run(time_keys(Path(home)))


if __name__ == "__main__":
    main()
