"""Draw the README's picture from a recorded run: `python scripts/screenshot.py`."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from nl2sql.folders import shipped
from nl2sql.trace.files import read_trace
from nl2sql.ui.app import make_app

PICTURE = Path(__file__).parent.parent / "docs" / "screenshot.svg"


async def draw() -> str:
    app = make_app([], trace=read_trace(shipped("traces") / "chart.jsonl"))
    async with app.run_test(size=(140, 40)) as pilot:
        while app.focused is not app.main.panes.trace.target:
            await pilot.pause(0.1)
        await pilot.press("G", "3")
        await pilot.pause(1)
        return app.export_screenshot(title="nl2sql")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["NL2SQL_HOME"] = home
        # The picture would otherwise fetch its font from the web.
        PICTURE.write_text(re.sub(r"@font-face \{.*?\}", "", asyncio.run(draw()), flags=re.S))
