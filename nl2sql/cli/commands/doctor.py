"""Define `nl2sql doctor`, which checks the set-up."""

from typing import Annotated

import typer

from nl2sql.cli.options import ModelFlag, Sources
from nl2sql.printable import printable
from nl2sql.settings import load_settings


def doctor(
    sources: Sources = None,
    model: ModelFlag = None,
    prepare: Annotated[
        bool, typer.Option("--prepare", help="Download what offline use needs, and try it.")
    ] = False,
) -> None:
    """Check the set-up: storage, the source, the models and Langfuse."""
    import asyncio

    from nl2sql.cli.diagnosis import diagnose, prepare_for_offline

    settings = load_settings(model=model)
    prepared = asyncio.run(prepare_for_offline(settings)) if prepare else []
    findings = [*asyncio.run(diagnose(settings, sources or [])), *prepared]
    for finding in findings:
        print(printable(f"{finding.level:7}  {finding.topic:9}  {finding.message}"))
    raise typer.Exit(int(any(finding.level == "PROBLEM" for finding in findings)))
