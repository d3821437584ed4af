"""Score the answers to a set of analyst questions, by kind, by confidence and in all.

    nl2sql eval benchmarks/analyst/demo.jsonl --notes benchmarks/analyst/demo.md --out RESULTS
    python benchmarks/analyst.py benchmarks/analyst/demo.jsonl RESULTS

For the other sets, give `eval` the notes of the same name, and that SQLite file as its source.
Chinook is by Luis Rocha (MIT licence), `car_retails` is BIRD's form of the classicmodels sample
database, and `sakila` is Spider's `sakila_1`. All the questions are model-labelled.

An answer is right if each list in the question's `expect` is one of its columns. Row order, extra
columns, NULLs and zeros do not count. A cell may hold more than the expected text. Whole numbers
must be exact, other numbers may be rounded, and a share may be given as a percentage.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROUNDING = 0.0055  # This allows two decimal places.
PERCENT_ROUNDING = 0.055  # This allows a percentage one decimal place.
RELATIVE_ROUNDING = 1e-4
SHARE_LIMIT = 10  # Numbers that are all smaller than this may be shares or rates of growth.


def read_lines(path: Path) -> list[dict[str, Any]]:
    """Return the objects in a JSON Lines file."""
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file if line.strip()]


def is_right(expect: Sequence[Sequence[Any]], rows: Sequence[Sequence[Any]] | None) -> bool:
    """Return whether each expected list is one of the columns of `rows`."""
    columns = [[c for c in column if c is not None] for column in zip(*(rows or ()), strict=True)]
    return all(any(_matches(values, cells) for cells in columns) for values in expect)


def _matches(values: Sequence[Any], cells: Sequence[Any]) -> bool:
    if all(isinstance(value, str) for value in values):
        return len(cells) == len(values) and all(
            sum(text in str(cell) for cell in cells) >= values.count(text) for text in values
        )
    try:
        numbers = [float(str(cell).replace(",", "").rstrip("%")) for cell in cells]
    except ValueError:
        return False
    found = sorted(number for number in numbers if number != 0)
    wanted = sorted(value for value in values if value != 0)
    if all(isinstance(value, int) for value in wanted):
        return found == wanted
    if _are_close(found, wanted, ROUNDING):
        return True
    may_be_shares = max(map(abs, wanted)) < SHARE_LIMIT
    return may_be_shares and _are_close(found, [100 * share for share in wanted], PERCENT_ROUNDING)


def _are_close(found: Sequence[float], wanted: Sequence[float], allowance: float) -> bool:
    return len(found) == len(wanted) and all(
        abs(number - value) <= max(allowance, RELATIVE_ROUNDING * abs(value))
        for number, value in zip(found, wanted, strict=True)
    )


def main(arguments: Sequence[str] | None = None) -> None:
    """Print the count of right answers. A question that has no result is left out."""
    parser = argparse.ArgumentParser(description="Score the answers to analyst questions.")
    parser.add_argument("questions", type=Path, help="the questions, with `kind` and `expect`")
    parser.add_argument("results", type=Path, help="the file that `nl2sql eval --out` wrote")
    paths = parser.parse_args(arguments)
    questions = {question["id"]: question for question in read_lines(paths.questions)}
    marks: defaultdict[str, list[bool]] = defaultdict(list)
    levels: defaultdict[str, list[bool]] = defaultdict(list)
    for result in read_lines(paths.results):
        if (question := questions.get(result["id"])) is None:
            parser.error(f"{paths.questions} has no question '{result['id']}'. Name another file.")
        mark = is_right(question["expect"], result.get("rows"))
        marks[question["kind"]].append(mark)
        if confidence := result.get("confidence"):
            levels[f"{confidence['level']} confidence"].append(mark)
        for doubt in result.get("doubts", ()):
            levels[f"with the doubt {doubt['rule']}"].append(mark)
    for kind, of_kind in [*marks.items(), *sorted(levels.items())]:
        print(f"{kind}: {sum(of_kind)} of {len(of_kind)}")
    print(f"{sum(map(sum, marks.values()))} of {sum(map(len, marks.values()))} right")


if __name__ == "__main__":
    main()
