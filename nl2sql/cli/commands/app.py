"""Define `nl2sql [SOURCE]...`, which opens the full-screen app."""

import sys
from typing import Annotated, Any

import typer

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

    make_app(names, notes, effort=effort, review=review, model=model, **source_flags).run()


def require_terminal(instead: str) -> None:
    """Refuse to open the app without a terminal, and name the command to use `instead`."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError(f"The app needs a terminal. In a script or a pipe, use {instead}.")
