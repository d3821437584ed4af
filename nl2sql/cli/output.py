"""Print results and answers in each `--format`."""

import json
import re
import sys
from collections.abc import Collection, Sequence
from typing import Any

from rich.cells import cell_len

from nl2sql.cli.console import complain, say
from nl2sql.printable import counted, one_line, printable
from nl2sql.sources.rows.formats import csv_line
from nl2sql.sources.rows.result import NUMERIC_KINDS, Kind, as_cell
from nl2sql.trace.answer import Answer

EXIT_CODES = {"answered": 0, "clarify": 3, "off_topic": 3, "unanswerable": 3}


def print_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    # JSON leaves DEL, C1 controls and direction overrides raw, and a terminal would obey them.
    print(re.sub("[\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", _escaped, text))


def _escaped(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[Any]], to_right: Collection[int] = ()
) -> None:
    cells = [[one_line(as_cell(value)) for value in row] for row in [header, *rows]]
    widths = [min(max(map(cell_len, column)), 80) for column in zip(*cells, strict=True)]
    cells.insert(1, ["─" * width for width in widths])
    for row in cells:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        padded = (g + row[i] if i in to_right else row[i] + g for i, g in enumerate(gaps))
        print("  ".join(padded).rstrip())


def print_answer(answer: Answer, form: str, kinds: Sequence[Kind]) -> int:
    """Print the answer on stdout and what qualifies it on stderr, and return the exit code."""
    is_answered = answer.status == "answered"
    if form == "json":
        print_json(answer.as_json())
    elif form == "sql":
        # A caller always gets SQL that runs.
        reason = "".join(f"-- {line}\n" for line in printable(answer.reason).splitlines())
        _print_data(
            f"{answer.sql}\n" if is_answered and answer.sql else f"{reason}SELECT 1 WHERE 1=0\n"
        )
    elif form == "csv" and is_answered:
        _print_data("".join(map(csv_line, [answer.columns, *answer.rows])))
    elif is_answered:
        numeric = {index for index, kind in enumerate(kinds) if kind in NUMERIC_KINDS}
        print_table(answer.columns, answer.rows, numeric)
    sys.stdout.flush()
    if not is_answered:
        complain(answer.reason)
    if answer.status == "clarify":
        say(f"Answer with: nl2sql ask --continue {answer.run_id} ANSWER")
    elif answer.status in ("off_topic", "unanswerable"):
        say("With --assume, the model is asked whatever the rules make of the question.")
    for assumption in answer.assumptions:
        say(f"Assumed: {assumption}")
    if answer.truncated:
        say(f"Cut at {counted(len(answer.rows), 'row')}. Raise NL2SQL_MAX_ROWS for more.")
    for doubt in answer.doubts:
        say(f"Doubt: {doubt.message}")
    for note in answer.data_notes:
        say(f"Note: {note}")
    return EXIT_CODES.get(answer.status, 1)


def print_for_people(answer: Answer, kinds: Sequence[Kind]) -> int:
    """Print an answer's SQL, its rows and its summary, and return the exit code."""
    before = [answer.sql, ""] if answer.sql else []
    if answer.follows and answer.sql:
        from nl2sql.trace.comparison import marked_changes  # `sql` starts sooner without it.

        changes = marked_changes(answer.follows.sql, answer.sql)
        before[:0] = [f"Follows: {answer.follows.question}", f"Changed: {changes}", ""]
    print(printable("".join(f"{line}\n" for line in before)), end="")
    code = print_answer(answer, "table", kinds)
    basis = "saved answer" if answer.saved else answer.agreement
    after = ["", f"{answer.summary} ({basis})" if basis else str(answer.summary)]
    if answer.confidence:
        after.append(str(answer.confidence))
    if answer.explanation:
        after += ["How this was computed:", *(f"  {step}" for step in answer.explanation)]
    after += [f"{other}\n  {' '.join(other.sql.split())}" for other in answer.alternatives]
    if answer.clarification:
        after += [
            str(answer.clarification),
            f"For another: nl2sql ask --continue {answer.run_id} 2",
        ]
    print(printable("\n".join(after)))
    return code


def _print_data(text: str) -> None:
    """Write data exactly to a file or a pipe, and with its escapes made harmless to a terminal."""
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
