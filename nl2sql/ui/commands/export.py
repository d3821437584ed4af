"""Take things out of the app: to the clipboard, or to a file."""

import asyncio
from typing import TYPE_CHECKING

from nl2sql.errors import UsageError
from nl2sql.models.chat import Progress
from nl2sql.printable import counted
from nl2sql.sources.query_error import TooExpensive
from nl2sql.sources.rows.formats import csv_line
from nl2sql.ui.commands.debugger import shown_run
from nl2sql.ui.commands.sources import open_settled
from nl2sql.ui.dialogs.editor import NameEditor
from nl2sql.ui.dialogs.menu import Choice
from nl2sql.ui.messages import Noticed

if TYPE_CHECKING:
    from nl2sql.sources.source import Connection
    from nl2sql.ui.main_screen import MainScreen

_LONGEST_COPY = 1_000_000  # Terminals drop a longer clipboard sequence without a word.


def _to_clipboard(screen: "MainScreen", copied: str, what: str) -> None:
    """Through the terminal (OSC 52), so that it works over SSH."""
    if not copied:
        raise UsageError("There is nothing here to copy.")
    if len(copied) > _LONGEST_COPY:
        raise UsageError("That is too much for a terminal's clipboard. Export it with w.")
    screen.app.copy_to_clipboard(copied)
    screen.notice(f"Copied {what}.")


def copy(screen: "MainScreen") -> None:
    copied = screen.panes.current.copy_text()
    _to_clipboard(screen, copied, counted(len(copied), "character"))


async def copy_rows(screen: "MainScreen") -> None:
    grid = screen.panes.results.grid
    table = [grid.result.columns, *grid.rows] if grid.rows else []
    copied = await asyncio.to_thread(lambda: "".join(map(csv_line, table)))
    _to_clipboard(screen, copied, counted(len(table) - 1, "row"))


def copy_link(screen: "MainScreen") -> None:
    if (link := shown_run(screen).link) is None:
        raise UsageError("This run is not in Langfuse. `nl2sql doctor` shows how that is set up.")
    _to_clipboard(screen, link, "the link")


async def export(screen: "MainScreen") -> None:
    view = shown_run(screen)
    sql = view.moment.rows_sql
    if sql is None:
        raise UsageError("There are no rows to export.")
    if not view.moment.is_final:
        raise UsageError("These rows are provisional. Export waits for the final result.")
    screen.require_idle()
    source = (await open_settled(screen, view.start.source_names)).source

    from nl2sql.sources.export import export, export_target

    about = "Every row is written, past the row cap. End the name in .csv, .json, .parquet or .md."
    dialog = NameEditor("Export", about, "result.csv", lambda name: export_target(name, source))
    if (path := await screen.app.push_screen_wait(dialog)) is None:
        return
    if path.exists():
        labels = ["Keep it, and export nothing", "Overwrite it"]
        if await screen.app.push_screen_wait(Choice("Export", f"{path} exists.", labels)) != 1:
            return

    def on_rows(count: int) -> None:
        message = f"Exporting: {counted(count, 'row')} so far"
        screen.bench.report(Progress(message, total=0))
        screen.post_message(Noticed(message))

    async def written(is_allowed: bool) -> int:
        def write(connection: "Connection") -> int:
            connection.allowed = sql if is_allowed else None
            return export(connection, sql, path, on_rows)

        return await source.use(write)

    async def work() -> None:
        try:
            count = await written(source.limits.allow_expensive)
        except TooExpensive as error:
            if not await screen.confirm_cost(error.estimate):
                raise
            count = await written(is_allowed=True)
        screen.post_message(Noticed(f"Wrote {counted(count, 'row')} to {path}."))

    screen.start_job(work)
