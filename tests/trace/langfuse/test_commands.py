"""Test `ask`, `trace sync` and `doctor`, with real processes wherever one must exit or die."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from nl2sql.settings import load_settings
from nl2sql.trace.langfuse.destination import trace_id
from nl2sql.trace.langfuse.outbox import is_waiting
from tests.support.langfuse_receiver import (
    EVERYTHING,
    HANG,
    SPANS,
    TAKE_AND_HANG,
    langfuse_receiver,
)
from tests.support.waiting import until

COUNT = "SELECT count(*) FROM stores"
ASK = ("ask", "How many stores?", "--effort", "fast", "--format", "json")

# This runs the real command with a scripted model. Its first argument is the model's reply.
COMMAND = """
import sys
from nl2sql.cli import langfuse, main
from nl2sql.models.provider import Provider
from tests.support.scripted import HANG, ScriptedModel

reply, exit_wait, *arguments = sys.argv[1:]

async def models(self, on_progress):
    return ScriptedModel(reply or HANG).models

Provider.models = models
langfuse._EXIT_WAIT = float(exit_wait)
main.main(arguments)
"""


async def start(*arguments, reply=COUNT, exit_wait=120):
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", COMMAND, reply, str(exit_wait), *arguments),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])},
    )


async def ask(**options):
    process = await start(*ASK, **options)
    out, err = await process.communicate()
    assert process.returncode == 0, err
    return json.loads(out)["run_id"], err.decode()


async def test_ask_delivers_its_run_there_alone_and_keeps_no_key(receiver, monkeypatch, home):
    with langfuse_receiver() as elsewhere:
        monkeypatch.setenv("LANGFUSE_BASE_URL", receiver.url.replace("//", "//me:hush@"))
        for name in ("LANGFUSE_HOST", "OTEL_EXPORTER_OTLP_ENDPOINT", "HTTP_PROXY"):
            monkeypatch.setenv(name, elsewhere.url)
        monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
        run_id, said = await ask()
    assert (receiver.copies_of(run_id), elsewhere.requests) == (1, [])
    link = f"{receiver.url}/project/project-1/traces/{trace_id(run_id)}"
    assert said.endswith(f"Langfuse: {link}\n")
    stored = b"".join(path.read_bytes() for path in home.rglob("*.json*"))
    sent = b"".join(request.body for request in receiver.requests)
    for secret in (b"hush", b"pk-lf"):
        assert secret not in stored + sent + said.encode()


async def test_ask_answers_and_then_tells_of_refused_keys(receiver):
    receiver.faults[EVERYTHING] = 401
    run_id, said = await ask()
    assert "refused the keys" in said.splitlines()[-1]
    assert is_waiting(load_settings(), run_id)


async def test_ask_exits_while_the_server_hangs(receiver):
    receiver.faults[EVERYTHING] = HANG
    _, said = await ask(exit_wait=0.1)
    assert "Langfuse has not answered yet" in said and receiver.url not in said
    await until(lambda: receiver.requests)  # from the sender, which has outlived it


async def test_ask_links_to_a_waiting_run_once_the_project_is_known(receiver):
    await ask()
    receiver.faults[EVERYTHING] = HANG
    run_id, said = await ask(exit_wait=0.1)
    link = f"{receiver.url}/project/project-1/traces/{trace_id(run_id)}"
    assert said.endswith(f"Langfuse (not there yet): {link}\n")


async def test_ask_with_no_keys_says_and_stores_nothing_of_langfuse(home):
    _, said = await ask()
    assert "langfuse" not in said.lower()
    assert not (home / "langfuse").exists()


async def test_the_run_of_a_killed_ask_is_sent_as_unfinished(receiver, home):
    process = await start(*ASK, reply="")
    await until(
        lambda: any("model_requested" in path.read_text() for path in home.glob("traces/*.jsonl"))
    )
    process.kill()
    await process.communicate()
    (run_id,) = (path.stem for path in home.glob("traces/*.jsonl"))
    await until(lambda: not is_waiting(load_settings(), run_id))
    assert (receiver.copies_of(run_id), receiver.spans[0]["output"]) == (
        1,
        {"status": "unfinished"},
    )


async def test_a_sync_killed_before_the_reply_sends_nothing_twice(receiver, waiting_run, send):
    run_id, receiver.faults[SPANS] = await waiting_run(), TAKE_AND_HANG
    process = await start("trace", "sync")
    await until(lambda: receiver.spans)
    process.kill()
    await process.communicate()
    receiver.faults.clear()
    assert (send().runs, receiver.copies_of(run_id)) == (1, 1)


@pytest.fixture
def past_runs(scripted_run, waiting_run, receiver):
    """Make two unsent runs: one from before Langfuse was set up, and one that is queued."""

    async def make():
        old, _ = await scripted_run(COUNT)
        await old.execute()
        return old.start.run_id, await waiting_run()

    return asyncio.run(make())


def test_sync_sends_what_waits_and_older_runs_only_on_request(receiver, past_runs, cli):
    ran = cli("trace", "sync")
    assert (ran.code, ran.out) == (0, f"Sent 1 run to {receiver.url}; 0 waiting.\n")
    assert "Not sent: 1 run" in ran.err
    assert [receiver.copies_of(run_id) for run_id in past_runs] == [0, 1]
    for count in ("1 run", "0 runs"):
        ran = cli("trace", "sync", "--all")
        assert (ran.out, ran.err) == (f"Sent {count} to {receiver.url}; 0 waiting.\n", "")
    assert [receiver.copies_of(run_id) for run_id in past_runs] == [1, 1]


def test_sync_fails_with_one_message_when_the_server_is_down(receiver, past_runs, cli):
    receiver.faults[EVERYTHING] = 503
    ran = cli("trace", "sync")
    assert (ran.code, ran.out) == (1, f"Sent 0 runs to {receiver.url}; 1 waiting.\n")
    assert ran.err.count("\n") == 1
    assert "HTTP 503" in ran.err


def test_sync_says_how_to_set_up(cli, monkeypatch):
    ran = cli("trace", "sync")
    assert (ran.code, "Set LANGFUSE_PUBLIC_KEY" in ran.err) == (2, True)
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "pk")
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk")
    ran = cli("trace", "sync")
    assert (ran.code, "no server is named" in ran.err) == (2, True)


def test_doctor_tries_the_keys_and_sends_no_run(receiver, past_runs, cli, monkeypatch):
    def finding():
        [line] = [line for line in cli("doctor").out.splitlines() if line[9:17] == "langfuse"]
        return " ".join(line.split())

    assert finding() == (
        f"ok langfuse {receiver.url} accepts the keys; 1 run waiting; stored values are sent"
    )
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk-lf-wrong")
    assert finding().startswith(f"PROBLEM langfuse Langfuse at {receiver.url} refused the keys")
    assert receiver.spans == []
