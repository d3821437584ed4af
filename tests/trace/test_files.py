import os
import random
import signal
import subprocess
import sys

import pytest

from nl2sql.trace.files import TraceError, read_trace
from nl2sql.trace.moment import Moment
from nl2sql.trace.steps import steps_of
from tests.support.scripted import call


@pytest.fixture
async def run(scripted_run):
    made, _ = await scripted_run(call("search_value", term="é"), "SELECT nope", "FROM stores")
    await made.execute()
    return made


def test_a_trace_cut_anywhere_opens_up_to_the_cut(run):
    whole = run.path.read_bytes()
    for cut in random.Random(1).sample(range(whole.index(b"\n") + 1, len(whole) - 1), 60):
        run.path.write_bytes(whole[:cut])
        events = read_trace(run.path)
        assert events == run.events[: whole[: cut + 1].count(b"\n")]
        assert steps_of(events) and Moment.after(run.start, events).finished is None


def test_damage_in_the_middle_is_named(run):
    lines = run.path.read_text().splitlines()
    run.path.write_text("\n".join([*lines[:2], "{oops", *lines[3:]]))
    with pytest.raises(TraceError, match="line 3"):
        read_trace(run.path)


# Forks a child for each line that it is sent, so that the imports are paid for once.
RUNNER = """
import asyncio, os, sys
from nl2sql.agent.runs import question_run
from nl2sql.agent.workspace import Workspace
from nl2sql.settings import Effort, load_settings
from tests.support.scripted import ScriptedModel, call

async def ask_for_ever():
    workspace = await Workspace.open([], load_settings())
    while True:
        model = ScriptedModel(call("get_columns", table="orders"), "FROM orders", "FROM orders")
        run = question_run(workspace, "Orders?", model.models, Effort.BALANCED)
        run.subscribe(lambda update: hasattr(update, "seq") and print(os.getpid(), flush=True))
        await run.execute()

for _ in sys.stdin:
    if os.fork() == 0:
        asyncio.run(ask_for_ever())
    os.wait()
    print("gone", flush=True)
"""


def test_every_trace_opens_after_a_kill_at_a_random_moment(home, pytestconfig):
    dice = random.Random(2)
    with subprocess.Popen(
        [sys.executable, "-c", RUNNER],
        cwd=pytestconfig.rootpath,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as runner:
        for _ in range(20):
            print(file=runner.stdin, flush=True)
            for _ in range(dice.randint(1, 16)):
                child = int(runner.stdout.readline())
            os.kill(child, signal.SIGKILL)
            while "gone" not in runner.stdout.readline():
                pass
    traces = [read_trace(path) for path in (home / "traces").glob("*.jsonl")]
    assert len(traces) >= 20
    assert any(events[-1].kind != "run_finished" for events in traces)
