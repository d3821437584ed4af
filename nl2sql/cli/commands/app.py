"""Define `nl2sql [SOURCE]...`, which opens the full-screen app."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nl2sql.cli.console import complain
from nl2sql.cli.options import (
    SOURCE_HELP,
    EffortFlag,
    ModelFlag,
    NotesFlag,
    ReviewFlag,
    Sources,
    with_source_flags,
)
from nl2sql.errors import UsageError
from nl2sql.settings import load_settings

if TYPE_CHECKING:
    from nl2sql.ui.app import Nl2sqlApp


@with_source_flags
def open_app(
    source: Annotated[list[str] | None, typer.Argument(help=SOURCE_HELP)] = None,
    more_sources: Sources = None,
    effort: EffortFlag = None,
    review: ReviewFlag = None,
    model: ModelFlag = None,
    notes: NotesFlag = None,
    **source_flags: Any,
) -> None:
    """Open the full-screen app. The word `app` can be left out."""
    from nl2sql.sources.open.source_names import check_source

    names = [*(source or []), *(more_sources or [])]
    for name in names:
        check_source(name, load_settings())
    require_terminal("`nl2sql ask`")

    from nl2sql.ui.app import make_app

    run_app(make_app(names, notes, effort=effort, review=review, model=model, **source_flags))


def run_app(app: "Nl2sqlApp") -> None:
    """Run the app until it is quit, its terminal is closed, or it crashes."""
    from nl2sql.cli.signals import when_ended
    from nl2sql.crash_log import EXIT_CODE, report_crash

    when_ended(app.end_by_signal)
    app.run()
    if app.crash:
        complain(report_crash(app.crash, app.main.state.settings.folders))
        raise typer.Exit(EXIT_CODE)
    raise typer.Exit(app.return_code or 0)


def require_terminal(instead: str) -> None:
    """Refuse to open the app without a terminal, and name the command to use `instead`."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError(f"The app needs a terminal. In a script or a pipe, use {instead}.")
