"""Define `nl2sql pin` and `nl2sql report`, which add an answer to a report and run one."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from nl2sql.cli.commands.trace import RunName
from nl2sql.cli.console import complain, say
from nl2sql.cli.options import ExpensiveFlag, with_source_flags
from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.printable import counted, one_line
from nl2sql.settings import load_settings

if TYPE_CHECKING:
    from nl2sql.reports.edition import Edition
    from nl2sql.reports.report_file import Report


def pin(
    run: RunName,
    to: Annotated[str, typer.Option(metavar="FILE", help="The report, such as review.toml.")],
    note: Annotated[str | None, typer.Option(help="Your own words, shown with the answer.")] = None,
    question: Annotated[
        str | None, typer.Option(help="A heading in place of the question.")
    ] = None,
) -> None:
    """Add a run's answer to a report, which is started if there is none."""
    from nl2sql.reports import pinning
    from nl2sql.reports.report_file import ReportFile
    from nl2sql.trace.files import find_trace, read_trace

    settings = load_settings()
    events = read_trace(find_trace(settings.folders.traces, run))
    say(pinning.pin(ReportFile(to, settings), events, question, note))


@with_source_flags
def report(
    file: Annotated[str, typer.Argument(help="A report, as `nl2sql pin` or the app wrote it.")],
    out: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="Where to write it, as .html, .xlsx or .md. Repeatable. "
            "Without it, the sections and their parameters are listed.",
        ),
    ] = None,
    sources: Annotated[
        list[str] | None,
        typer.Option("--source", "-s", metavar="SOURCE", help="In place of the report's own."),
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="A parameter, as in year=2018. Repeatable."
        ),
    ] = None,
    allow_expensive: ExpensiveFlag = False,
    **source_flags: Any,
) -> None:
    """Run a report on today's data, with no model."""
    import asyncio

    from nl2sql.agent.workspace import Workspace
    from nl2sql.cli.signals import interrupt_on_terminate
    from nl2sql.reports.edition import NOT_DRAWN
    from nl2sql.reports.report_file import ReportFile
    from nl2sql.reports.running import run_report
    from nl2sql.reports.values import values_from
    from nl2sql.reports.writing import edition_target, write_edition

    settings = load_settings(allow_expensive=allow_expensive or None, **source_flags)
    stored = ReportFile(file, settings).read()
    wanted, names = values_from(stored, values or []), sources or stored.sources
    if not stored.sections:
        raise UsageError(f"{file} has no sections. Add one with `nl2sql pin`.")
    if not out:
        return _list_sections(stored)
    paths = [edition_target(name, [*names, *stored.sources]) for name in out]

    async def run() -> "Edition":
        workspace = await Workspace.open(names, settings, progress=say)
        for notice in workspace.source.notices:
            say(notice)
        return await run_report(stored, workspace, wanted)

    interrupt_on_terminate()
    try:
        edition = asyncio.run(run())
        for path in paths:
            write_edition(edition, path)
            say(f"Wrote {counted(len(edition.outcomes), 'section')} to {path}.")
    except KeyboardInterrupt:
        raise Nl2sqlError("The report was stopped. No partial file is left.") from None
    for number, outcome in enumerate(edition.outcomes, 1):
        if outcome.error:
            complain(f"Section {number} ({one_line(outcome.question, 60)}) failed: {outcome.error}")
        for remark in outcome.remarks:
            if remark.is_warning or remark.label == NOT_DRAWN:
                say(f"Section {number}: {remark.label}: {remark.text}")
    raise typer.Exit(1 if edition.failed else 0)


def _list_sections(stored: "Report") -> None:
    from nl2sql.cli.output import print_table
    from nl2sql.reports.values import listed_values

    rows = [
        [number, one_line(section.question, 70), listed_values(section.parameters)]
        for number, section in enumerate(stored.sections, 1)
    ]
    print_table(["section", "question", "parameters"], rows, {0})
    say("Add --out FILE to run it. End the name in .html, .xlsx or .md.")
