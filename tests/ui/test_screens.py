"""The main screens, as text. `REDRAW=1` writes them anew."""

from pathlib import Path

import pytest

from nl2sql.folders import shipped
from nl2sql.trace.files import read_trace

SIZES = pytest.mark.parametrize("size", [(120, 36), (80, 24)], ids=["120x36", "80x24"])


@pytest.fixture
def looks_as_kept(outer):
    async def compare(user, name):
        path = Path(__file__).with_name("screens") / "{}-{}x{}.txt".format(name, *user.app.size)
        if outer.get("REDRAW"):
            path.write_text(drawn(user), encoding="utf-8")
        await user.sees(path.read_text(encoding="utf-8"), shown=lambda: drawn(user))

    return compare


def drawn(user):
    return "".join(f"{line.rstrip()}\n" for line in user.screen.splitlines())


@SIZES
async def test_the_first_screen_and_its_help(using, fake_ollama, looks_as_kept, size):
    fake_ollama()
    async with using(size=size) as user:
        await user.sees("qwen3:8b")
        await looks_as_kept(user, "first")
        await user.press("f1")
        await looks_as_kept(user, "help")


@SIZES
async def test_a_run_at_its_end_and_at_a_failure(using, looks_as_kept, size):
    async with using(size=size, trace=read_trace(shipped("traces") / "repair.jsonl")) as user:
        await user.press("x")
        await looks_as_kept(user, "failure")
        await user.press("G", "2")
        await looks_as_kept(user, "answer")
