"""Put the `nl2sql` command together from its subcommands."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated, cast

import typer
from typer.core import TyperGroup

from nl2sql import __version__
from nl2sql.cli.commands import ask, doctor, knowledge, report, results, schema, serve, sql, trace
from nl2sql.cli.commands.app import open_app
from nl2sql.cli.commands.eval import evaluate
from nl2sql.cli.console import complain
from nl2sql.errors import Nl2sqlError, SourceError, UsageError
from nl2sql.folders import Folders
from nl2sql.sources.servers.address import without_password

app = typer.Typer(
    help="Ask a database plain questions with a local model, and watch it work.\n\n"
    "With no command, `nl2sql [SOURCE]...` opens the app; with no source, on a demo database.",
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("app")(open_app)
app.command()(ask.ask)
app.command()(sql.sql)
app.command()(schema.schema)
app.command()(knowledge.mark)
app.command()(knowledge.knowledge)
app.command()(report.pin)
app.command()(report.report)
app.command("eval")(evaluate)
app.command()(results.results)
app.add_typer(trace.app, name="trace")
app.command()(serve.serve)
app.command()(serve.mcp)
app.command()(doctor.doctor)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"nl2sql {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run the command that the arguments name, or else the app, and turn errors into exit codes."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # The locale's may not hold the user's data.
    command = cast(TyperGroup, typer.main.get_command(app))  # with the completion flags
    own_words = {*command.commands, "-h", *(name for p in command.params for name in p.opts)}
    is_completing = "_NL2SQL_COMPLETE" in os.environ
    if not is_completing and (not arguments or arguments[0] not in {*own_words, "--help"}):
        arguments = ["app", *arguments]
    try:
        command(list(map(without_password, arguments)), prog_name="nl2sql")
    except Nl2sqlError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, UsageError | SourceError) else 1)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        from nl2sql.crash_log import EXIT_CODE, report_crash

        home = os.environ.get("NL2SQL_HOME")  # Reading the settings may be what failed.
        complain(report_crash(error, Folders.under(Path(home) if home else None)))
        sys.exit(EXIT_CODE)
