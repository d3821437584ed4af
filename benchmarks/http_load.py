"""Put the HTTP server under load, with a scripted model: `python benchmarks/http_load.py`."""

import asyncio
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
from scripted_ollama import scripted_ollama
from terminal import mebibytes

import nl2sql
from nl2sql.trace.events import RunFinished, RunStarted
from nl2sql.trace.files import read_trace

CLIENTS, QUESTIONS = 50, 1000
ORDERS = 900  # in the demo


def question(number: int) -> str:
    return f"How many orders have an id up to {number}?"


async def load(http: httpx.AsyncClient, pid: int) -> None:
    """Send many questions at once. A client that is told to wait does so, and asks again."""
    numbers = iter(range(1, QUESTIONS + 1))
    outcomes: Counter[str] = Counter()
    memory = []

    async def client() -> None:
        for number in numbers:
            body = {"question": question(number)}
            while (reply := await http.post("/agent/sql", json=body)).status_code == 429:
                outcomes["429"] += 1
                await asyncio.sleep(int(reply.headers["Retry-After"]))
            is_right = reply.is_success and reply.json()["rows"] == [[min(number, ORDERS)]]
            outcomes["right" if is_right else "wrong"] += 1
            memory.append(mebibytes(pid))

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    third, fourth = (statistics.median(memory[at : at + 50]) for at in (QUESTIONS // 2, -51))
    print(f"{CLIENTS} clients: {dict(outcomes)}; {third:.0f} MiB halfway, {fourth:.0f} at the end")


def mixed_traces(folder: Path) -> int:
    """Count the traces that hold another question's number, or are not one whole run."""
    mixed = 0
    for path in folder.iterdir():
        start, *_, end = events = read_trace(path)
        assert isinstance(start, RunStarted) and isinstance(end, RunFinished)
        numbers = set(re.findall(r"(?:id up to|order_id <=) (\d+)", path.read_text()))
        mixed += len(numbers) != 1 or [e.seq for e in events] != list(range(len(events)))
    return mixed


async def added_time(http: httpx.AsyncClient) -> None:
    over_http, direct = [], []
    with nl2sql.connect() as session:
        for number in range(1, 101):
            began = time.perf_counter()
            await http.post("/agent/sql", json={"question": question(number)})
            middle = time.perf_counter()
            await session.ask_async(question(number))
            over_http.append((middle - began) * 1000)
            direct.append((time.perf_counter() - middle) * 1000)
    first, second = map(statistics.median, (over_http, direct))
    print(
        f"median {first:.0f} ms over HTTP and {second:.0f} ms from Python: {first - second:+.0f} ms"
    )


async def measure(address: str, pid: int, home: Path) -> None:
    async with httpx.AsyncClient(base_url=address, timeout=300, trust_env=False) as http:
        await load(http, pid)
        print(f"traces that mix runs: {mixed_traces(home / 'traces')}")
        await added_time(http)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, scripted_ollama():
        os.environ.update(NL2SQL_HOME=home, NL2SQL_EMBEDDING_MODEL="none")
        Path(home, "questions.csv").write_text(f"question\n{question(1)}\n")
        flags = ["--port", "0", "--parallel", "4", "--questions", f"{home}/questions.csv"]
        command = [sys.executable, "-m", "nl2sql", "serve", *flags]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                [address] = re.findall(r"http://[\d.:]+", server.stderr.readline())
                asyncio.run(measure(address, server.pid, Path(home)))
                fuzz = [
                    "run",
                    f"{address}/openapi.json",
                    "--checks",
                    "not_a_server_error",
                    "-n",
                    "50",
                ]
                subprocess.run([Path(sys.executable).with_name("schemathesis"), *fuzz], cwd=home)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
