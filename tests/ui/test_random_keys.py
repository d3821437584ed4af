"""Bursts of random keys and resizes. `RANDOM_KEYS=100000` makes it a long run."""

import asyncio
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from textual import events
from textual.geometry import Size
from textual.keys import key_to_character

from nl2sql.ui.app import Nl2sqlApp
from nl2sql.ui.commands.table import KEYS
from nl2sql.ui.dialogs.editor import Editor, NameEditor
from tests.support.scripted import HANG
from tests.support.waiting import until

QUIT = Nl2sqlApp.action_quit
SEEDS = range(4)
KEYS_IN_A_START = [30, 30, 100, 1500]  # Quitting in the midst of things is tried too.
BOUND = [key for name, (_, keys, _) in KEYS.items() if name != "quit" for key in keys.split(",")]
EDITING = """backspace delete pageup pagedown space ctrl+j ctrl+u ctrl+z ctrl+y ctrl+w ctrl+k ctrl+a
    ctrl+x ctrl+v shift+left shift+up shift+down f6 f7 at J n q 1 2 5 9"""
ANY_KEY = [*BOUND, *EDITING.split(), *["enter"] * 9, *["escape"] * 9]
SIZES = [(1, 1), (10, 3), (40, 10), (80, 24), (99, 29), (100, 30), (120, 36), (200, 50), (20, 60)]
QUERIES = [
    "SELECT status, count(*) FROM orders GROUP BY 1",
    "SELECT date_trunc('month', ordered_on) AS month, status, count(*) AS n FROM orders "
    "WHERE year(ordered_on) = 2025 GROUP BY ALL",
    "SELECT price, price - 50 AS over, name FROM products",
    "SELECT * FROM orders",
    "SELECT 1 AS a, 1 AS a WHERE false",
    "SELECT * FROM (VALUES ('[b]宽', 1e308, NULL), (NULL, 'nan'::DOUBLE, -1), ('', -1e-320, 0))",
    "SELECT nothing FROM orders",
    "DELETE FROM orders",
]
TYPED = [
    "How many orders in 2025?",
    "Which are the best products?",
    "Why did revenue drop in 2025?",
    "only Poland",
    "@ord",
    "pets.csv",
    "out.xlsx",
    "year=2024",
    "\x1b[2J[/]\n\t",
    *QUERIES,
]
# These lead into runs and dialogs, which single keys seldom reach.
ERRANDS = [
    ["escape", "escape", "i", "ctrl+u", TYPED[:4], "enter"],
    ["escape", "escape", "E", "f7", QUERIES, "enter"],
    ["escape", "escape", "P", "enter", TYPED, "enter", "enter"],
    ["escape", "escape", "W", "enter", "w", "enter", "enter"],
    ["escape", "escape", "3", "t", "v", "X", "V", "S"],
    ["escape", "escape", "1", "right", "down", "r"],
    [TYPED],
]


@pytest.fixture
def confined(monkeypatch):
    """Keep typed names within the working folder, and the app from being quit."""

    def start(self, title, question, value, read):
        Editor.__init__(self, title, question, value, lambda t: read(re.sub(r"[/~:]|\.\.", "", t)))

    monkeypatch.setattr(NameEditor, "__init__", start)
    monkeypatch.setattr(Nl2sqlApp, "action_quit", lambda _: asyncio.sleep(0))
    Path("pets.csv").write_text("name,legs\ncat,4\nhen,2\n")


def send(app, key):
    event = events.Key(key, key_to_character(key) if key != "space" else " ")
    event.set_sender(app)
    app.post_message(event)


async def burst(app, chance):
    """Send a few keys, mostly without waiting between them, and return how many."""
    keys = chance.choices(ANY_KEY, k=chance.randint(1, 12))
    is_errand = chance.random() < 0.3
    keys = chance.choice(ERRANDS) if is_errand else keys + keys[-1:] * chance.randint(0, 2)
    is_patient = is_errand and chance.random() < 0.7
    for key in keys:
        if isinstance(key, list):
            app.post_message(events.Paste(chance.choice(key)))
        else:
            send(app, key)
        if is_patient or chance.random() < 0.1:
            await asyncio.sleep(0.02)
    if chance.random() < 0.08:
        size = Size(*chance.choice(SIZES))
        app._driver._size = size
        app.post_message(events.Resize(size, size))
    return sum(isinstance(key, str) for key in keys)


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_burst_of_keys_ends_the_app(using, fake_ollama, confined, outer, seed):
    left, seen = int(outer.get("RANDOM_KEYS", 1200)) // len(SEEDS), Counter()
    chance = random.Random(seed + int(outer.get("RANDOM_SEED", 0)))
    while left > 0:
        fake_ollama(*chance.choices([*QUERIES, *QUERIES, "no query", HANG], k=500))
        async with using() as user:
            app, last = user.app, max(left - chance.choice(KEYS_IN_A_START), 0)
            while left > last and not app.crash:
                left -= await burst(app, chance)
                await asyncio.sleep(chance.choice([0, 0.005, 0.03]))
                async with asyncio.timeout(60):  # An app that no longer reads keys has hung.
                    while app.message_queue_size and not app.crash:
                        await asyncio.sleep(0.005)
                seen[type(app.screen_stack[-1]).__name__ if app.screen_stack else ""] += 1
                seen["during a run"] += user.main.runs.live is not None
            if not app.crash:
                assert app.is_running
                app.call_later(QUIT, app)
                await burst(app, chance)
                await until(lambda app=app: not app.is_running)
            if app.crash:
                raise app.crash
    print(dict(seen))
