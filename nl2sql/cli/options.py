"""Define the flags that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from nl2sql.settings import Effort, ReviewMode
from nl2sql.sources.dialects import listed_file_engines, listed_schemes


class TableOrJson(StrEnum):
    """These are the values of `--format` for most commands."""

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
    typer.Option(help="How many candidates to try. Default: balanced."),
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
    Path | None,
    typer.Option(
        metavar="PATH",
        help="Notes on the data: Markdown, a data dictionary as CSV or a folder of them, "
        "or dbt's manifest.json.",
    ),
]
PipelineFlag = Annotated[
    bool,
    typer.Option(
        "--pipeline", help="The fixed chain: plan, write, run, one retry. No tools or vote."
    ),
]

# These say how to read a source, and every command that opens one has them.
_FLAGS = {
    "date_order": ("dmy|mdy|ymd", "How to read 01/02/2026 where no row settles it."),
    "decimal_mark": ("point|comma", "How to read 1.234 where no row settles it."),
    "ragged_rows": ("keep|skip", "What to do with a row of too many or too few fields."),
    "total_row": ("keep|drop", "What to do with a last row that looks like a total."),
    "header_row": ("LINE", "The line that names the columns; 0 if none does."),
    "delimiter": ("TEXT", "What separates a text file's fields, or `tab` or `space`."),
    "encoding": ("NAME", "A text file's encoding, such as cp1251 or shift_jis."),
}
_REPEATABLE = {
    "missing": ("MARK", "A further mark of a missing value, such as x or -999. Repeatable."),
    "include": ("PATTERN", "Show only these tables or columns, as in `sales.*`. Repeatable."),
    "exclude": ("PATTERN", "Hide these tables or columns, as in `*.salary`. Repeatable."),
}


def with_source_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags on how to read a source. They arrive in `**`, named as settings."""
    signature = inspect.signature(command)
    own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    added = []
    for name, (metavar, text) in (_FLAGS | _REPEATABLE).items():
        given: Any = list[str] | None if name in _REPEATABLE else str | None
        flag: Any = Annotated[given, typer.Option(metavar=metavar, help=text)]
        kind = inspect.Parameter.KEYWORD_ONLY
        added.append(inspect.Parameter(name, kind, default=None, annotation=flag))
    command.__dict__["__signature__"] = signature.replace(parameters=[*own, *added])
    return command
