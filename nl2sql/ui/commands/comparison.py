"""Compare two candidates, or a fork with its parent."""

import asyncio
from collections.abc import Iterator
from itertools import combinations, zip_longest

from rich.cells import cell_len
from textual.app import App
from textual.content import Content

from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.printable import counted, one_line
from nl2sql.sources.rows.result import NUMERIC_KINDS, QueryResult, Row, as_cell
from nl2sql.trace.comparison import Version, candidates_of, outcome_of, rows_only_in
from nl2sql.trace.files import TraceError, find_trace, read_trace
from nl2sql.ui.content import QUIET, cell, lines, sql_diff, text
from nl2sql.ui.dialogs.menu import pick
from nl2sql.ui.dialogs.reader import Reader
from nl2sql.ui.messages import Notifier
from nl2sql.ui.run_view import RunView
from nl2sql.ui.state import AppState

_SHOWN_ROWS = 12
_WIDEST_CELL = 30


async def compare(app: App[None], state: AppState, notify: Notifier) -> None:
    """Show how two versions of a query differ, in their SQL and in their rows."""
    view = state.runs.require_view()
    pairs = [
        *_with_parent(state, notify, view),
        *combinations(candidates_of(view.events).values(), 2),
    ]
    if not pairs:
        raise UsageError("There is nothing to compare: that takes two candidates, or a fork.")
    labels = [f"{first.name} and {second.name}" for first, second in pairs]
    picked = await pick(app, "Compare", "", labels) if pairs[1:] else 0
    if picked is None:
        return
    first, second = pairs[picked]
    results = [await _whole(state, view, version) for version in (first, second)]
    room = min(app.size.width * 9 // 10, 110) - 5  # A row that wrapped would break the columns.
    rows = await asyncio.to_thread(lambda: lines(_differences(first, second, *results, room=room)))
    key = text(f"[-only in {first.name}-] {{+only in {second.name}+}}", QUIET)
    content = lines([key, sql_diff(first.sql, second.sql), rows], gap=1)
    app.push_screen(Reader(f"Compare {labels[picked]}", content))


def _with_parent(state: AppState, notify: Notifier, view: RunView) -> list[tuple[Version, Version]]:
    if view.start.parent is None:
        return []
    try:
        parent = read_trace(find_trace(state.settings.folders.traces, view.start.parent.run_id))
    except TraceError:
        notify.flash(f"The parent run {view.start.parent.run_id} is no longer stored.")
        return []
    before, after = outcome_of(parent, "the parent run"), outcome_of(view.events, "this fork")
    return [(before, after)] if before and after else []


async def _whole(state: AppState, view: RunView, version: Version) -> QueryResult | None:
    """Return all of a version's rows if its source is open, and otherwise those in the trace."""
    if version.rows is None:
        return None
    workspace, kept = state.workspace, version.rows.as_result()
    is_open = workspace is not None and workspace.source.names == view.start.source_names
    if workspace is None or not is_open or len(kept.rows) == version.rows.count:
        return kept
    try:
        return await workspace.source.use(lambda connection: connection.run(version.sql))
    except Nl2sqlError:
        return kept


def _differences(
    first: Version,
    second: Version,
    ours: QueryResult | None,
    theirs: QueryResult | None,
    *,
    room: int,
) -> Iterator[Content]:
    if not (first.rows and second.rows and ours and theirs):
        failed = " or ".join(version.name for version in (first, second) if version.rows is None)
        yield text(f"There are no rows from {failed}: the query did not run.", "$warning")
        return
    is_cut = ours.truncated or theirs.truncated
    if first.rows.digest == second.rows.digest and not is_cut:
        yield text(f"The rows are the same: {counted(first.rows.count, 'row')}.", "$success")
        return
    if is_cut or len(ours.rows) < first.rows.count or len(theirs.rows) < second.rows.count:
        yield text("Only the first rows of each are at hand, so this may mislead.", "$warning")
    sides = ((first, ours, theirs, "-", "$error"), (second, theirs, ours, "+", "$success"))
    missing = [rows_only_in(own, other) for _, own, other, _, _ in sides]
    listed = [ours.columns, theirs.columns, *(r for rows in missing for r in rows[:_SHOWN_ROWS])]
    # Both sides share their widths, so that a value stands under the one it is compared with.
    widths = [
        min(max(cell_len(one_line(as_cell(value))) for value in column), _WIDEST_CELL)
        for column in zip_longest(*listed, fillvalue="")
    ]
    for (version, own, _, sign, style), rows in zip(sides, missing, strict=True):
        yield text(
            f"{len(rows):,} of {counted(len(own.rows), 'row')} only in {version.name}", "bold"
        )
        for line in _aligned(own, rows[:_SHOWN_ROWS], widths, sign, style):
            yield line.truncate(max(room, 1), ellipsis=True)
        if len(rows) > _SHOWN_ROWS:
            yield text(f"  and {len(rows) - _SHOWN_ROWS:,} more", QUIET)


def _aligned(
    result: QueryResult, rows: list[Row], widths: list[int], sign: str, style: str
) -> Iterator[Content]:
    """Yield some rows of a result under its headings, with numbers to the right."""
    for row in [result.columns, *rows] if rows else ():
        mark, look = ("  ", QUIET) if row is result.columns else (f"{sign} ", style)
        cells = (
            cell(as_cell(value), width, look, right=kind in NUMERIC_KINDS)
            for value, width, kind in zip(row, widths, result.kinds, strict=False)
        )
        yield text(mark, look) + text(" │ ", QUIET).join(cells)
