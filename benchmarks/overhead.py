"""Measure what the program itself costs, with a scripted model. The embedding model is used."""

import asyncio
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import platformdirs
from scripted_ollama import scripted_ollama
from terminal import Terminal, mebibytes

import nl2sql
from nl2sql.sources.demo import demo_database
from nl2sql.ui.app import Nl2sqlApp, make_app

ROUNDS = 5


def compare(title: str, ours: list[float], theirs: list[float], unit: str) -> None:
    first, second = statistics.median(ours), statistics.median(theirs)
    print(
        f"{title}: {first:.3g} {unit} beside {second:.3g}: {first / second:.2f} times", flush=True
    )


def harlequin() -> str:
    folder = platformdirs.user_cache_path("nl2sql-ci") / "harlequin"
    if not (program := folder / "bin/harlequin").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "harlequin"], check=True)
    return str(program)


def beside_harlequin(file: str) -> None:
    def started(program: str, sign: str, *flags: str) -> tuple[float, float]:
        with Terminal(program, *flags, file) as app:
            seconds = app.wait_for(sign)
            app.idle(4)
            return seconds, app.mebibytes()

    pairs = [
        (started("nl2sql", "Ask >"), started(harlequin(), "Query Editor", "--read-only"))
        for _ in range(ROUNDS + 1)
    ][1:]
    for at, (title, unit) in enumerate([("First frame", "s"), ("Idle memory", "MiB")]):
        compare(title, [ours[at] for ours, _ in pairs], [theirs[at] for _, theirs in pairs], unit)


def beside_duckdb() -> None:
    def timed(*command: str | Path) -> float:
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - began

    ours, theirs = [], []
    for _ in range(2 * ROUNDS):
        ours.append(timed(Path(sys.executable).with_name("nl2sql"), "sql", "SELECT 1"))
        theirs.append(
            timed(sys.executable, "-c", "import duckdb; duckdb.sql('SELECT 1').fetchall()")
        )
    compare('nl2sql sql "SELECT 1"', ours, theirs, "s")


def own_time() -> None:
    times = []
    with nl2sql.connect() as session:
        for number in range(1, 41):
            began = time.perf_counter()
            assert session.ask(f"How many orders have an id up to {number}?").rows == [[number]]
            times.append((time.perf_counter() - began) * 1000)
    print(f"Our own time in a question, at balanced: median {statistics.median(times):.0f} ms")


async def until(is_done: Callable[[], object]) -> float:
    """Wait, and return the longest that the event loop was held up meanwhile, in ms."""
    longest = 0.0
    while not is_done():
        began = time.perf_counter()
        await asyncio.sleep(0.002)
        longest = max(longest, time.perf_counter() - began - 0.002)
    return longest * 1000


async def ask(app: Nl2sqlApp, question: str) -> float:
    before = app.main.runs.previous
    app.main.ask_box.text = question
    app.main.ask_box.submit()
    return await until(lambda: app.main.runs.previous is not before and not app.main.jobs.is_busy)


async def in_the_app() -> None:
    async with (app := make_app([])).run_test(size=(120, 36)):
        state = app.main.state

        def is_loaded() -> object:
            provider = state.provider
            return (
                state.workspace
                and provider
                and (not provider.embedder or provider.embedder.is_ready)
            )

        stalls = {"loading": await until(is_loaded)}
        stalls["a question"] = await ask(app, "How many orders have an id up to 1?")
        many = await ask(app, "List everything about the orders")
        shown_by = time.perf_counter() + 1
        stalls["100,000 rows"] = max(many, await until(lambda: time.perf_counter() > shown_by))
        print("Longest stall:", ", ".join(f"{ms:.0f} ms in {what}" for what, ms in stalls.items()))
        memory = []
        for number in range(1, 501):
            await ask(app, f"only those up to {number}" if number > 1 else "How many orders?")
            memory.append(mebibytes(os.getpid()))
        compare("Memory after 500 questions and after 50", memory[-1:], memory[49:50], "MiB")


if __name__ == "__main__":
    compileall.compile_dir(Path(nl2sql.__file__).parent, quiet=1)  # as an installed copy is
    with tempfile.TemporaryDirectory() as os.environ["NL2SQL_HOME"], scripted_ollama():
        beside_harlequin(str(demo_database(Path(os.environ["NL2SQL_HOME"]))))
        beside_duckdb()
        own_time()
        asyncio.run(in_the_app())
