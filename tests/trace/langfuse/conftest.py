import pytest

from nl2sql.settings import load_settings
from nl2sql.trace.langfuse.delivery import deliver
from nl2sql.trace.langfuse.destination import destination_of
from nl2sql.trace.langfuse.outbox import Outbox
from tests.support.langfuse_receiver import langfuse_receiver


@pytest.fixture
def receiver(home, monkeypatch):
    with langfuse_receiver() as receiver:
        receiver.use(monkeypatch)
        yield receiver


@pytest.fixture
def outbox():
    """Return a function that opens the outbox with the current settings, as a new process would."""

    def open_outbox(**flags):
        settings = load_settings(**flags)
        return Outbox(settings, destination_of(settings))

    return open_outbox


@pytest.fixture
def send(outbox):
    return lambda **flags: deliver(outbox(**flags))


@pytest.fixture
def queued(outbox):
    """Return a function that queues and executes a run as the app does, and gives its id."""

    async def execute(run, **flags):
        box = outbox(**flags)
        box.enqueue(run.start.run_id)
        await run.execute()
        box.process_lock.release()
        return run.start.run_id

    return execute


@pytest.fixture
def waiting_run(scripted_run, queued):
    async def make(**flags):
        run, _ = await scripted_run("SELECT count(*) FROM stores")
        return await queued(run, **flags)

    return make
