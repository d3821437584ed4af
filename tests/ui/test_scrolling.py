"""On a busy machine, a request to scroll can be served before the layout that it needs."""

from contextlib import asynccontextmanager

from nl2sql.folders import shipped
from nl2sql.trace.files import read_trace
from nl2sql.ui.content import text


@asynccontextmanager
async def layout_held_back(user):
    with user.app.batch_update():
        yield
        for _ in range(5):  # One for each queue that a request passes through.
            await user.pilot.pause(0)
    user.main.check_idle()  # Nothing else would wake the screen until its next timer.
    await user.settle()


async def test_a_list_shows_its_cursor_however_late_it_is_laid_out(using):
    async with using(size=(120, 30)) as user:
        async with layout_held_back(user):
            user.main.runs.show(read_trace(shipped("traces") / "repair.jsonl"))
        assert "ANSWERED" in user.pane("trace") and "1 ask" not in user.pane("trace")


async def test_the_conversation_shows_its_end_however_late_it_is_laid_out(using):
    async with using() as user:
        for last in ("first end", "second end"):
            async with layout_held_back(user):
                user.main.panes.conversation.note(text("line\n" * 50 + last))
            assert user.pane("conversation").endswith(last)


async def test_a_reader_who_scrolled_back_stays_there_through_a_resize(using):
    async with using() as user:
        user.main.panes.conversation.note(text("many words " * 300))
        await user.press("escape", "2", "g")
        await user.pilot.resize_terminal(140, 36)
        await user.settle()
        assert user.pane("conversation").startswith("Ask about this demo")
