import asyncio
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from textual.events import Key, Paste

from nl2sql.trace.files import read_trace
from nl2sql.ui.dialogs.menu import pick
from tests.support.scripted import HANG
from tests.support.waiting import until


def at_once(user, *keys):
    for key in keys:
        user.app.post_message(Key(key, key if len(key) == 1 else None))


@pytest.mark.parametrize("keys", [("1", "1"), ("enter", "escape", "1"), ("1", "ctrl+p", "escape")])
async def test_a_dialog_closes_once_whatever_is_typed_ahead(using, keys):
    async with using() as user:
        await user.press("escape", "b")
        at_once(user, *keys)
        await user.settle()
        await user.press("escape")
        assert user.app.screen_stack == [user.main] and user.main.runs.breakpoints <= {"model"}


async def test_the_palette_opens_once_and_pages_on_a_tiny_screen(using):
    async with using(size=(40, 10)) as user:
        at_once(user, "ctrl+r", "ctrl+p")
        await user.settle()
        await user.press("ctrl+p", "pagedown", "pagedown", "pageup")
        assert sorted(type(screen).__name__ for screen in user.app.screen_stack[1:]) == [
            "PastRuns",
            "SearchList",
        ]


async def test_a_long_paste_can_be_undone(using):
    async with using() as user:
        user.app.post_message(Paste("line\n" * 20))
        await user.settle()
        await user.press("ctrl+z")
        assert user.main.ask_box.text == "" and user.app.crash is None


async def test_news_that_arrives_as_the_app_closes_is_dropped(using):
    async with using() as user:
        user.main.notifier.say("Late.")
        user.app.exit()
        await until(lambda: not user.app.is_running)
    assert user.app.crash is None


async def test_no_dialog_opens_while_the_app_closes(using):
    async with using() as user:
        await user.press("escape")
        user.main.attempt(lambda p: _asks_while_closing(p.app))
    assert user.app.crash is None and not user.app.screen_stack


async def _asks_while_closing(app):
    while app.is_running:
        await asyncio.sleep(0)
    await pick(app, "Late", "", ["Yes"])


@contextmanager
def in_a_terminal(*arguments, prelude=""):
    """Start the real command on a terminal of its own, whose output is gathered."""
    ours, theirs = pty.openpty()
    code = (
        "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)\n"
        f"{prelude}\nfrom nl2sql.__main__ import main; main()"
    )
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    child = subprocess.Popen(
        [sys.executable, "-c", code, *arguments], **streams, start_new_session=True
    )
    os.close(theirs)
    os.set_blocking(ours, False)
    output = bytearray()

    def shown():
        with suppress(OSError):
            while read := os.read(ours, 65536):
                output.extend(read)
        return output.decode(errors="replace")

    try:
        yield child, ours, shown
    finally:
        child.kill()
        child.wait()


@pytest.mark.parametrize("ending", ["closed", "terminated"])
@pytest.mark.parametrize("command", ["app", "ask"])
async def test_closing_the_terminal_ends_the_run_as_cancelled(fake_ollama, home, command, ending):
    server = fake_ollama(HANG)
    with in_a_terminal(command, *["Slow?"] * (command == "ask")) as (child, terminal, shown):
        if command == "app":
            await until(lambda: "Ask >" in shown())
            os.write(terminal, b"Slow?\r")
        await until(lambda: shown() and server.chatting.is_set())
        os.close(terminal) if ending == "closed" else child.send_signal(signal.SIGTERM)
        await until(lambda: (ending == "closed" or shown()) and child.poll() is not None)
    assert read_trace(next(home.glob("traces/*")))[-1].answer.status == "cancelled"
    assert child.returncode > 0 and not (home / "crashes").exists()


FAULT = """
import nl2sql.ui.commands.navigation as navigation
def zoom(panes):
    password = "hunter" + "2"
    raise KeyError(password)
navigation.zoom = zoom
"""


async def test_a_crash_gives_a_short_message_a_clean_log_and_an_exit_code():
    with in_a_terminal(prelude=FAULT) as (child, terminal, shown):
        await until(lambda: "Ask >" in shown())
        os.write(terminal, b"\x10")
        await until(lambda: "Commands" in shown())
        os.write(terminal, b"Zoom the\r")
        await until(lambda: shown() and child.poll() is not None)
        said = shown().rpartition("\x1b[?1049l")[2]
    log = Path(re.search(r"report it with (\S+),", said)[1]).read_text()
    assert child.returncode == 70 and said.count("\n") == 1 and "KeyError" in said
    assert "in zoom" in log and "hunter" not in log + said and str(Path.home()) not in log


def test_a_command_that_crashes_does_the_same(cli, monkeypatch, home):
    monkeypatch.setattr("nl2sql.agent.own_sql.valid_text", lambda sql: {}[sql])
    ran = cli("sql", "SELECT 'hunter2'")
    [log] = home.glob("crashes/*")
    assert ran.code == 70 and str(log) in ran.err and "hunter2" not in ran.err + log.read_text()
