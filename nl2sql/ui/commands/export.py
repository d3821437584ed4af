"""Take things out of the app: to the clipboard, or to a file."""

import asyncio
from pathlib import Path

from textual.app import App

from nl2sql.errors import UsageError
from nl2sql.models.chat import Progress
from nl2sql.printable import counted
from nl2sql.sources.rows.formats import csv_line
from nl2sql.ui.dialogs.editor import NameEditor
from nl2sql.ui.dialogs.menu import pick
from nl2sql.ui.jobs import Jobs
from nl2sql.ui.messages import Notifier
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.run_tracker import RunTracker
from nl2sql.ui.state import AppState

_LONGEST_COPY = 1_000_000  # Terminals drop a longer clipboard sequence without a word.


def _to_clipboard(app: App[None], notify: Notifier, copied: str, what: str) -> None:
    """Copy through the terminal (OSC 52), so that it works over SSH."""
    if not copied:
        raise UsageError("There is nothing here to copy.")
    if len(copied) > _LONGEST_COPY:
        raise UsageError("That is too much for a terminal's clipboard. Export it with w.")
    app.copy_to_clipboard(copied)
    notify.flash(f"Copied {what}.")


def copy(app: App[None], panes: Panes, notify: Notifier) -> None:
    """Copy what the current pane has selected."""
    copied = panes.current.copy_text()
    _to_clipboard(app, notify, copied, counted(len(copied), "character"))


async def copy_rows(app: App[None], panes: Panes, notify: Notifier) -> None:
    """Copy the rows as CSV, sorted and filtered as they are on the screen."""
    grid = panes.results.grid
    table = [grid.result.columns, *grid.rows] if grid.rows else []
    copied = await asyncio.to_thread(lambda: "".join(map(csv_line, table)))
    _to_clipboard(app, notify, copied, counted(len(table) - 1, "row"))


def copy_link(app: App[None], runs: RunTracker, notify: Notifier) -> None:
    if (link := runs.require_view().link) is None:
        raise UsageError("This run is not in Langfuse. `nl2sql doctor` shows how that is set up.")
    _to_clipboard(app, notify, link, "the link")


async def free_path(app: App[None], dialog: NameEditor[Path]) -> Path | None:
    """Return the path that the user names, once they have agreed to overwrite any file there."""
    path = await app.push_screen_wait(dialog)
    if path and path.exists():
        labels = ["Keep it, and export nothing", "Overwrite it"]
        return path if await pick(app, "Export", f"{path} exists.", labels) == 1 else None
    return path


async def export(app: App[None], state: AppState, jobs: Jobs, notify: Notifier) -> None:
    """Write the answer's whole result to a file that the user names."""
    view = state.runs.require_view()
    sql = view.moment.rows_sql
    if sql is None:
        raise UsageError("There are no rows to export.")
    if not view.moment.is_final:
        raise UsageError("These rows are provisional. Export waits for the final result.")
    jobs.require_idle()
    source = (await state.open(view.start.source_names)).source

    from nl2sql.sources.export import export_target

    endings = ".csv, .xlsx, .json, .parquet or .md"
    about = f"Every row is written, past the row cap. End the name in {endings}."
    dialog = NameEditor("Export", about, "result.csv", lambda name: export_target(name, source))
    if (path := await free_path(app, dialog)) is None:
        return

    def on_rows(count: int) -> None:
        message = f"Exporting: {counted(count, 'row')} so far"
        notify.progress(Progress(message, total=0))
        notify.flash(message)

    async def work() -> None:
        # The palette opens over a dialog, so another source may have been opened meanwhile.
        assistant = await state.assistant_on(view.start.source_names)
        count = await assistant.export(sql, path, on_rows)
        notify.flash(f"Wrote {counted(count, 'row')} to {path}.")

    jobs.start(work)
