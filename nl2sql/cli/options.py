"""Flags that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nl2sql.settings import Effort, ReviewMode
from nl2sql.sources.dialects import listed_file_engines, listed_schemes


class TableOrJson(StrEnum):
    TABLE = "table"
    JSON = "json"


SOURCE_HELP = (
    f"A {listed_file_engines()} file, a data file, or a folder or glob of them; "
    "- is standard input. "
    f"Or a server: a {listed_schemes()} URL, env:VARIABLE, or a connection's name. "
    "Several are joined into one schema. Default: the demo."
)

Sources = Annotated[
    list[str] | None, typer.Option("--source", "-s", metavar="SOURCE", help=SOURCE_HELP)
]
EffortFlag = Annotated[
    Effort | None,
    typer.Option(help="How many candidates to try. Default: balanced; fast when embedded."),
]
ReviewFlag = Annotated[
    ReviewMode | None, typer.Option(help="When the model reviews the result. Default: auto.")
]
ModelFlag = Annotated[str | None, typer.Option(help="In place of OLLAMA_MODEL or OPENAI_MODEL.")]
ExpensiveFlag = Annotated[
    bool,
    typer.Option("--allow-expensive", help="Run a query even if the server expects much work."),
]
NotesFlag = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Notes on the data, for the model to read.")
]
PipelineFlag = Annotated[
    bool,
    typer.Option(
        "--pipeline", help="The fixed chain: plan, write, run, one retry. No tools or vote."
    ),
]
