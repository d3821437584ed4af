"""Pin an answer to a report, edit the report, and run it into a file."""

import asyncio
import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import App

from nl2sql.agent.question import checked_question
from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.models.chat import Progress
from nl2sql.printable import counted, one_line
from nl2sql.trace.events import RunFinished
from nl2sql.ui.commands.export import free_path
from nl2sql.ui.dialogs.editor import Editor, NameEditor, some_text
from nl2sql.ui.dialogs.menu import pick
from nl2sql.ui.dialogs.report_list import ReportList
from nl2sql.ui.jobs import Jobs
from nl2sql.ui.messages import Notifier
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.state import AppState, load_libraries

if TYPE_CHECKING:
    from nl2sql.reports.report_file import Report, ReportFile, Section

_FIRST_NAME = "report.toml"


async def _load_reports() -> None:
    await load_libraries()
    for module in ("pinning", "running", "writing"):
        await asyncio.to_thread(importlib.import_module, f"nl2sql.reports.{module}")


async def pin_answer(app: App[None], state: AppState, panes: Panes, notify: Notifier) -> None:
    """Add the answer on the screen to the report, with the chart that is on show and a note."""
    view = state.runs.require_view()
    if view.is_live:
        raise UsageError("Pinning waits for the final answer.")
    await _load_reports()
    from nl2sql.reports.pinning import pin, question_of, require_same_source

    events, question = list(view.events), question_of(view.events)
    chart = panes.results.own_chart if view.moment.is_final else None

    def check(file: "ReportFile") -> None:
        if report := file.read_if_there():
            require_same_source(file, report, view.start.source_names)

    if (file := _usual_file(state, check) or await _named_file(app, state, check)) is None:
        return
    title = f"Pin to {file.path.name}"
    finished = view.events[-1]
    if not (view.start.prefixes or (isinstance(finished, RunFinished) and finished.answer.saved)):
        # The user's own SQL may answer another question than the one that it started from.
        about = "What does this query show? A year or a name in it becomes a parameter."
        dialog = Editor(title, about, question if view.is_of_a_question else "", checked_question)
        if (typed := await app.push_screen_wait(dialog)) is None:
            return
        question = typed
    report = file.read_if_there()
    again = (
        " It replaces the section with this question."
        if report and report.section_for(question)
        else ""
    )
    about = f"{one_line(question, 200)}\nAdd a note for its readers, or just press Enter.{again}"
    if (note := await app.push_screen_wait(Editor(title, about, "", str.strip))) is not None:
        news = pin(file, events, question, note or None, chart)
        state.use_report(file.path)
        notify.flash(f"{news} W opens it.")


def _usual_file(state: AppState, check: "Callable[[ReportFile], object]") -> "ReportFile | None":
    """Return the report that was used last, if it is still there and passes the check."""
    from nl2sql.reports.report_file import ReportFile

    try:
        file = ReportFile(state.report or "", state.settings)
        check(file)
    except Nl2sqlError:
        return None
    return file if file.path.exists() else None


async def _named_file(
    app: App[None], state: AppState, check: "Callable[[ReportFile], object]"
) -> "ReportFile | None":
    from nl2sql.reports.report_file import ReportFile

    def read(typed: str) -> ReportFile:
        name = some_text(typed)
        check(file := ReportFile(name if Path(name).suffix else f"{name}.toml", state.settings))
        return file

    about = "Name the report's file, which may be a new one."
    return await app.push_screen_wait(NameEditor("Report", about, _FIRST_NAME, read))


async def edit_report(app: App[None], state: AppState, jobs: Jobs, notify: Notifier) -> None:
    """List the report's sections, to be moved, edited, removed or exported."""
    await _load_reports()
    from nl2sql.reports.report_file import ReportFile

    check, cursor = ReportFile.read_if_there, 0
    file = _usual_file(state, check) or await _named_file(app, state, check)
    while file:
        if not file.path.exists():
            file.start()
        state.use_report(file.path)
        dialog = ReportList(file.path, file.read(), cursor, partial(_moved, file))
        if (picked := await app.push_screen_wait(dialog)) is None:
            return
        (wish, cursor), report = picked, dialog.report
        if wish == "open":
            file = await _named_file(app, state, check) or file
        elif wish == "export":
            if await _export(app, state, jobs, notify, file.path, report):
                return
        elif wish == "title":
            if title := await app.push_screen_wait(Editor("Title", "", report.title, some_text)):
                file.retitle(title)
        elif wish == "remove":
            section = report.sections[cursor]
            if await pick(app, "Remove", section.question[:300], ["Keep it", "Remove it"]) == 1:
                file.remove(section)
        elif new := await _edited(app, report.sections[cursor], only_note=wish == "note"):
            file.replace(report.sections[cursor], new)


def _moved(file: "ReportFile", section: "Section", by: int) -> "Report":
    file.move(section, by)
    return file.read()


async def _edited(app: App[None], section: "Section", only_note: bool) -> "Section | None":
    """Return a section with the part that the user picks changed, or None if they go back."""
    from nl2sql.reports.pinning import with_other_sql

    labels = ["Its note", "Its question", "Its SQL", "Its chart"]
    picked = 0 if only_note else await pick(app, "Edit", one_line(section.question, 200), labels)
    if picked is None or picked == labels.index("Its chart"):
        return None if picked is None else await _with_other_chart(app, section)
    field = ("note", "question", "sql")[picked]
    now, read = getattr(section, field), (str.strip, checked_question, some_text)[picked]
    typed = await app.push_screen_wait(Editor("Edit", labels[picked], now, read))
    if typed is None or typed == now:
        return None
    if field == "sql":
        return with_other_sql(section, typed)
    return section.model_copy(update={field: typed})


async def _with_other_chart(app: App[None], section: "Section") -> "Section | None":
    from nl2sql.presentation.charts import Chart
    from nl2sql.reports.report_file import NO_CHART

    charts: dict[str, object] = {"The one that suits the rows": None, "No chart": NO_CHART}
    if isinstance(now := section.chart, Chart) and now.y:
        others = (now.model_copy(update={"kind": kind}) for kind in ("bar", "line"))
        charts |= {f"A {chart}": chart for chart in others}
    about = "For other columns, set the chart up in Results and pin the answer again."
    picked = await pick(app, "Chart", about, list(charts))
    return (
        None if picked is None else section.model_copy(update={"chart": [*charts.values()][picked]})
    )


async def _export(
    app: App[None], state: AppState, jobs: Jobs, notify: Notifier, path: Path, report: "Report"
) -> bool:
    """Ask for the values and the file, start the run, and return whether it was started."""
    from nl2sql.agent.workspace import Workspace
    from nl2sql.reports.running import run_report
    from nl2sql.reports.values import values_from
    from nl2sql.reports.writing import edition_target, write_edition

    jobs.require_idle()
    usual = "\n".join(f"{name}={value}" for name, value in report.parameters.items())

    def changed(typed: str) -> list[str]:
        settings = [
            line for line in typed.splitlines() if line.strip() and line not in usual.split("\n")
        ]
        values_from(report, settings)
        return settings

    about = "It runs with these values. Change any, or just press Enter."
    settings = await app.push_screen_wait(Editor("Export", about, usual, changed)) if usual else []
    if settings is None:
        return False
    about = "It runs on today's data, with no model. End the name in .html, .xlsx or .md."
    read = partial(edition_target, source_names=[*report.sources, *state.names])
    name = f"{path.stem}.html"
    if (target := await free_path(app, NameEditor("Export", about, name, read))) is None:
        return False
    values, count = values_from(report, settings), len(report.sections)

    def on_section(number: int) -> None:
        notify.progress(Progress(f"Running section {number} of {count}", total=0))

    async def work() -> None:
        is_open = state.workspace and sorted(state.names) == sorted(report.sources)
        workspace = await (
            state.open() if is_open else Workspace.open(report.sources, state.settings)
        )
        edition = await run_report(report, workspace, values, state.confirm_cost, on_section)
        await asyncio.to_thread(write_edition, edition, target)
        for number in edition.failed:
            notify.say(f"Section {number} failed: {edition.outcomes[number - 1].error}", "bad")
        failed = f" {len(edition.failed)} failed, and the file says why." if edition.failed else ""
        notify.say(f"Wrote {counted(count, 'section')} to {target}.{failed}")
        notify.flash(f"Wrote {target.name}.{failed}")

    jobs.start(work)
    return True
