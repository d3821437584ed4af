import asyncio
import subprocess
import sys

import pytest

from nl2sql.settings import load_settings
from nl2sql.trace.langfuse.courier import Courier
from nl2sql.trace.langfuse.destination import trace_id
from nl2sql.trace.langfuse.outbox import is_waiting
from nl2sql.trace.marks import write_mark
from tests.support.langfuse_receiver import EVERYTHING, SPANS
from tests.support.waiting import until

COUNT = "SELECT count(*) FROM stores"
UP_TO_DATE = "Langfuse: up to date"


@pytest.fixture
async def couriers():
    opened = []

    def open_courier():
        told = []
        courier = Courier(load_settings(), lambda: told.append(courier.status))
        opened.append(courier)
        courier.start()
        return courier, told

    yield open_courier
    for courier in opened:
        await courier.aclose()


@pytest.fixture
def ask(scripted_run):
    async def ask_with(courier):
        run, _ = await scripted_run(COUNT)
        courier.enqueue(run.start.run_id)
        await run.execute()
        courier.wake()
        return run.start.run_id

    return ask_with


async def test_a_run_and_then_its_mark_go_in_the_background(receiver, couriers, ask):
    courier, told = couriers()
    await until(lambda: told)
    assert (told, receiver.requests) == ([UP_TO_DATE], [])

    run_id = await ask(courier)
    await until(lambda: courier.status == UP_TO_DATE)
    assert told == [UP_TO_DATE, "Langfuse: 1 waiting", UP_TO_DATE]
    assert receiver.copies_of(run_id) == 1
    assert courier.link(run_id) == f"{receiver.url}/project/project-1/traces/{trace_id(run_id)}"
    assert courier.link("never-queued") is None

    write_mark(load_settings(), run_id, right=False)
    courier.wake()
    await until(lambda: "user_mark" in receiver.scores_of(run_id))
    await until(lambda: courier.status == UP_TO_DATE)
    assert (receiver.copies_of(run_id), courier.problem) == (1, None)


async def test_it_reports_an_error_and_tries_again_unasked(
    receiver, couriers, waiting_run, monkeypatch
):
    monkeypatch.setattr("nl2sql.trace.langfuse.courier.FIRST_RETRY", 0)
    run_ids = [await waiting_run(), await waiting_run()]
    receiver.faults[EVERYTHING] = 401
    courier, _ = couriers()
    await until(lambda: courier.status == "Langfuse: keys refused, 2 waiting")
    assert "Check LANGFUSE_PUBLIC_KEY" in courier.problem

    receiver.faults.clear()
    await until(lambda: courier.status == UP_TO_DATE)
    assert [receiver.copies_of(run_id) for run_id in run_ids] == [1, 1]
    assert courier.problem is None


async def test_retry_after_holds_back_even_a_new_run(receiver, couriers, ask, monkeypatch):
    receiver.faults[SPANS], receiver.fault_headers = 429, {"retry-after": "3000"}
    courier, _ = couriers()
    await ask(courier)
    await until(lambda: courier.status == "Langfuse: rate limited, 1 waiting")
    senders = []
    monkeypatch.setattr("nl2sql.trace.langfuse.courier.Sender", senders.append)
    await ask(courier)
    await until(lambda: not courier._outbox_changed.is_set())
    await asyncio.sleep(0.1)
    await courier.aclose()
    assert (senders, courier.status) == ([], "Langfuse: rate limited, 2 waiting")


async def test_two_apps_in_one_home_send_each_run_once(receiver, couriers, ask):
    (first, _), (second, _) = couriers(), couriers()
    run_ids = await asyncio.gather(*(ask(courier) for courier in [first, second] * 3))
    await until(lambda: first.status == second.status == UP_TO_DATE)
    assert [receiver.copies_of(run_id) for run_id in run_ids] == [1] * 6


async def test_a_run_that_ends_as_the_app_closes_is_still_sent(receiver, ask):
    courier = Courier(load_settings())
    run_id = await ask(courier)
    assert courier.link(run_id) is None  # The project is not known yet.
    await courier.aclose()
    await until(lambda: not is_waiting(load_settings(), run_id))
    assert receiver.copies_of(run_id) == 1


async def test_with_no_keys_nothing_is_said_or_stored(couriers, ask, home, capfd):
    courier, told = couriers()
    run_id = await ask(courier)
    await courier.aclose()
    assert (courier.status, courier.problem, courier.link(run_id), told) == (None, None, None, [])
    assert not (home / "langfuse").exists()
    assert capfd.readouterr() == ("", "")


async def test_keys_with_no_server_queue_nothing(receiver, couriers, ask, monkeypatch):
    monkeypatch.delenv("LANGFUSE_BASE_URL")
    courier, _ = couriers()
    run_id = await ask(courier)
    assert courier.status == "Langfuse: no server named"
    assert "Set LANGFUSE_BASE_URL" in courier.problem
    assert not is_waiting(load_settings(), run_id)


async def test_a_queue_that_cannot_be_written_is_reported(receiver, couriers, ask, home):
    (home / "langfuse").write_text("in the way")
    courier, _ = couriers()
    await ask(courier)
    await until(lambda: courier.status == "Langfuse: cannot write")
    assert "trace sync --all" in courier.problem


def test_the_app_itself_never_loads_the_sdks():
    code = (
        "import sys, nl2sql.trace.langfuse.courier, nl2sql.cli.ask_flow, nl2sql.cli.main;"
        "print({'langfuse', 'opentelemetry', 'filelock'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
