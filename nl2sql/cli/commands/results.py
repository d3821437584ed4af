"""Define `nl2sql results`, which shows one evaluation or compares two."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nl2sql.cli.commands.trace import open_run
from nl2sql.cli.console import say
from nl2sql.cli.options import TableOrJson
from nl2sql.errors import UsageError
from nl2sql.printable import counted, one_line

if TYPE_CHECKING:
    from nl2sql.evaluation.results import Result


def results(
    file: Annotated[Path, typer.Argument(help="What `nl2sql eval` wrote.")],
    other: Annotated[Path | None, typer.Argument(help="Another, to compare it with.")] = None,
    question: Annotated[
        str | None, typer.Option("--open", metavar="ID", help="Step through this question's run.")
    ] = None,
    form: Annotated[TableOrJson, typer.Option("--format")] = TableOrJson.TABLE,
) -> None:
    """Show an evaluation's figures and failures, or compare two question by question."""
    from nl2sql.cli.output import print_table

    found = _read(file)
    if question is not None:
        runs = [r.run_id for r in found if str(r.id) == question and r.run_id]
        if not runs:
            raise UsageError(f"{file} has no run for '{question}'. `nl2sql results` lists the ids.")
        open_run(runs[0])
    elif other:
        _compare(found, _read(other), form)
    else:
        failures = [
            r for r in found if not r.match and (r.match is False or r.error or r.gold_error)
        ]
        if failures and form == TableOrJson.TABLE:
            rows = [[str(r.id), _outcome(r), one_line(r.question, 70)] for r in failures]
            print_table(["id", "outcome", "question"], rows)
            print()
        print_figures(found, form, file)


def _read(path: Path) -> list["Result"]:
    from nl2sql.evaluation.results import result_file

    if not (found := result_file(path).read()):
        raise UsageError(f"{path} has no results. Make some with `nl2sql eval`.")
    return found


def _outcome(result: "Result") -> str:
    if result.gold_error:
        return f"gold failed: {one_line(result.gold_error, 50)}"
    if result.status != "answered":
        return result.status
    return "right" if result.match else "wrong, doubted" if result.doubts else "wrong"


def print_figures(found: Sequence["Result"], form: TableOrJson, path: Path) -> None:
    from nl2sql.cli.output import print_json, print_table
    from nl2sql.evaluation.figures import Figures

    figures = Figures.of(found)
    if form == TableOrJson.JSON:
        return print_json(figures.model_dump())
    low, high = figures.right.interval
    scores = [
        ["right", f"{figures.right}; 95% interval {low:.1%} to {high:.1%}"],
        ["allowing extra columns", str(figures.right_loosely)],
    ]
    unscored = [["right", "not scored: no question has a gold_sql that runs"]]
    rows = [
        *(scores if figures.right.of else unscored),
        *([["gold failed, not scored", str(figures.gold_failed)]] if figures.gold_failed else []),
        ["SQL runs", str(figures.runs)],
        ["retried", str(figures.retried)],
        ["seconds", f"mean {figures.mean_seconds:.2f}, median {figures.median_seconds:.2f}"],
        ["model calls", f"mean {figures.mean_model_calls:.1f}"],
        ["tokens", f"mean {figures.mean_tokens:,.0f}, {figures.mean_reply_tokens:,.0f} written"],
    ]
    print_table([counted(figures.questions, "question"), ", ".join(figures.models)], rows)
    if levels := figures.right_by_level:
        loose = figures.right_loosely_by_level
        rows = [[name, str(share), str(loose[name])] for name, share in levels.items()]
        print()
        print_table(["confidence", "right", "allowing extra columns"], rows)
    if groups := figures.right_by_confidence:
        print()
        print_table(["agreement", "right"], [[name, str(share)] for name, share in groups.items()])
    if wrong := next((r for r in found if r.match is False and r.run_id), None):
        say(f"Step through a wrong answer with: nl2sql results {path} --open {wrong.id}")
    return None


def _compare(first: Sequence["Result"], second: Sequence["Result"], form: TableOrJson) -> None:
    from nl2sql.cli.output import print_json, print_table
    from nl2sql.evaluation.figures import Share, chance_of, paired

    if not (pairs := paired(first, second)):
        raise UsageError("The two files have no scored question in common. Check their names.")
    changed = [(old, new) for old, new in pairs if old.match != new.match]
    gained = [new.id for _, new in changed if new.match]
    lost = [new.id for _, new in changed if not new.match]
    before, after = (Share.true_in([bool(pair[i].match) for pair in pairs]) for i in (0, 1))
    chance = chance_of(len(gained), len(lost))
    if form == TableOrJson.JSON:
        shares = {"first": before.model_dump(), "second": after.model_dump()}
        return print_json(shares | {"gained": gained, "lost": lost, "p": chance})
    if changed:
        rows = [[str(a.id), _outcome(a), _outcome(b), one_line(a.question, 60)] for a, b in changed]
        print_table(["id", "first", "second", "question"], rows)
        print()
    print(f"First {before}, second {after}: {len(gained):,} gained and {len(lost):,} lost.")
    often = f"{chance:.1%}" if chance >= 0.001 else "under 0.1%"
    print(f"Luck alone gives a split this uneven {often} of the time (McNemar's exact test).")
    return None
