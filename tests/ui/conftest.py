from contextlib import asynccontextmanager, suppress

import pytest

from nl2sql.ui.launch import make_app
from tests.support.waiting import until


class User:
    """Presses keys, and reads what is really drawn."""

    def __init__(self, pilot):
        self.pilot, self.app, self.main = pilot, pilot.app, pilot.app.main
        self.press = pilot.press

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def status(self):
        return self.screen.splitlines()[0]

    def pane(self, name):
        """One pane's text, without its border and scrollbar, and its wrapped lines joined."""
        x, y, width, height = getattr(self.main.panes, name).region
        strips = self.app.screen._compositor.render_strips()[y + 1 : y + height - 1]
        drawn = (strip.crop(x + 1, x + width - 1).text.rstrip("▁▂▃▄▅▆▇") for strip in strips)
        return " ".join(" ".join(drawn).split())

    async def sees(self, wanted, pane=None, shown=None):
        shown = shown or (lambda: self.pane(pane) if pane else self.screen)
        with suppress(TimeoutError):
            await until(lambda: wanted in shown())
        assert wanted in shown(), shown()

    async def idle(self):
        await self.pilot.pause()
        await until(lambda: not self.main.is_busy)
        await self.pilot.pause(0.1)

    async def enter(self, text):
        """Replace what is in the focused box, and press Enter."""
        await self.pilot.pause()
        self.app.focused.text = text
        await self.press("enter")

    async def ask(self, question="How many stores?"):
        await self.enter(question)
        await self.idle()

    async def run_sql(self, sql):
        await self.press("escape", "E")
        await self.enter(sql)
        await self.idle()

    async def palette(self, label):
        await self.press("ctrl+p", *label)
        await until(lambda: "Effort: thorough" not in self.screen or "thorough" in label)
        await self.pilot.pause(0.4)
        await self.press("enter")
        await self.idle()


@pytest.fixture
def using():
    @asynccontextmanager
    async def start(*names, size=(120, 36), trace=None, **flags):
        app = make_app([str(name) for name in names], trace=trace, **flags)
        async with app.run_test(size=size) as pilot:
            user = User(pilot)
            await until(lambda: user.main.bench.view or user.main.opening)
            await until(lambda: not (user.main.opening and user.main.opening.is_running))
            await pilot.pause(0.1)
            yield user

    return start
