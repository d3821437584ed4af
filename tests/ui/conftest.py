import asyncio
from contextlib import asynccontextmanager

import pytest

from nl2sql.ui.app import make_app
from tests.support.waiting import until
from tests.ui.user import User


@pytest.fixture
def using(monkeypatch):
    # Pilot sleeps around each key until the process looks idle. User waits on the app's state.
    for module in ("textual.app", "textual.pilot"):
        monkeypatch.setattr(f"{module}.wait_for_idle", lambda *_: asyncio.sleep(0))

    @asynccontextmanager
    async def start(*names, size=(120, 36), trace=None, **flags):
        app = make_app([str(name) for name in names], trace=trace, **flags)
        async with app.run_test(size=size) as pilot:
            user = User(pilot)
            await until(lambda: user.main.runs.view or user.main.jobs.opening)
            await user.settle()
            yield user

    return start
