"""`nl2sql doctor`."""

import typer

from nl2sql.cli.options import ModelFlag, Sources
from nl2sql.printable import printable
from nl2sql.settings import load_settings


def doctor(sources: Sources = None, model: ModelFlag = None) -> None:
    """Check the set-up: storage, the source and the model. Downloads nothing."""
    import asyncio

    from nl2sql.cli.diagnosis import diagnose

    findings = asyncio.run(diagnose(load_settings(ollama_model=model), sources or []))
    for finding in findings:
        print(printable(f"{finding.level:7}  {finding.topic:8}  {finding.message}"))
    raise typer.Exit(int(any(finding.level == "PROBLEM" for finding in findings)))
