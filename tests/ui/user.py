"""Drives the app as a user who waits for it. Nothing here depends on how fast the machine is."""

from contextlib import suppress

from textual.screen import ModalScreen

from tests.support.waiting import until


class User:
    """Presses keys, and reads what is really drawn."""

    def __init__(self, pilot):
        self.pilot, self.app, self.main = pilot, pilot.app, pilot.app.main
        self.waits_for_runs = True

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

    async def settle(self):
        """Wait until the app has done and drawn all that it can without another key."""
        while True:
            await until(lambda: not self._is_working() and not self._is_drawing())
            await self.pilot.pause(0)  # A handler that is under way may start more.
            if not self._is_working() and not self._is_drawing():
                return

    def _is_working(self):
        is_asking = isinstance(self.app.screen, ModalScreen)
        run = self.main.runs.live
        is_run_left = not self.waits_for_runs or (run and run.debugger.is_paused)
        return any(
            not (is_asking and worker.node is self.main)
            and not (is_run_left and worker is self.main.jobs.current)
            for worker in self.app.workers
            if not worker.is_finished
        )

    def _is_drawing(self):
        """Pilot guesses this from processor time, so a busy machine looks idle to it."""
        screen = self.app.screen
        nodes = [self.app, *self.app.screen_stack, *screen.walk_children()]
        return (
            self.main._is_stale
            or not screen.is_mounted
            or any(node.message_queue_size or node._next_callbacks for node in nodes)
            or screen._layout_required
            or screen._scroll_required
            or screen._dirty_widgets
            or screen._callbacks
        )

    async def sees(self, wanted, pane=None, shown=None):
        shown = shown or (lambda: self.pane(pane) if pane else self.screen)
        with suppress(TimeoutError):
            await until(lambda: wanted in shown())
        assert wanted in shown(), shown()
        await self.settle()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def enter(self, text):
        """Replace what is in the focused box, and press Enter."""
        self.app.focused.text = text
        await self.press("enter")

    async def run_sql(self, sql):
        await self.press("escape", "E")
        await self.enter(sql)

    async def palette(self, label):
        await self.press("ctrl+p", *label, "enter")
