"""Measure what 2,000 saved examples add to each question, with a scripted model.

Half of them resemble each question, so that they are also ranked and checked against the schema.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scripted_ollama import scripted_ollama

import nl2sql

EXAMPLES, QUESTIONS, ROUNDS = 2_000, 10, 7
SAVED = ["How many orders are in the {} of customer {}?", "List the {} of product {} by price"]


def write_examples(path: Path, count: int) -> None:
    entries = (
        f'[[examples]]\nquestion = "{SAVED[n % 2].format(f"group {n % 37}", n)}"\n'
        f'sql = """\nSELECT count(*)\nFROM orders\nWHERE order_id > {n}"""\n'
        for n in range(count)
    )
    path.write_text("\n".join(["version = 1", *entries]), encoding="utf-8")


def ask_questions() -> None:
    """Print the milliseconds to open the demo and ask a question, and those of a further one."""
    times, began = [], time.process_time()
    with nl2sql.connect() as session:
        for number in range(1, QUESTIONS + 1):
            assert session.ask(f"How many orders have an id up to {number}?").rows == [[number]]
            times.append((time.process_time() - began) * 1000)
            began = time.process_time()
    print(times[0], statistics.median(times[1:]))


def in_new_process(knowledge: Path) -> list[float]:
    own = os.environ | {"NL2SQL_KNOWLEDGE": str(knowledge)}
    return list(
        map(float, subprocess.check_output([sys.executable, __file__, "ask"], env=own).split())
    )


def compare(folder: Path) -> None:
    write_examples(none := folder / "none.toml", 0)
    write_examples(many := folder / "many.toml", EXAMPLES)
    rounds = [(*in_new_process(none), *in_new_process(many)) for _ in range(ROUNDS + 1)][1:]
    first, later, first_with, later_with = map(statistics.median, zip(*rounds, strict=True))
    print(f"A command's only question: {first_with:.0f} ms of CPU, and {first:.0f} with none")
    print(f"Each further question: {later_with:.0f} ms of CPU, and {later:.0f} with none")


if __name__ == "__main__":
    if sys.argv[1:] == ["ask"]:
        ask_questions()
    else:
        with tempfile.TemporaryDirectory() as home, scripted_ollama():
            os.environ.update(NL2SQL_HOME=home, NL2SQL_EMBEDDING_MODEL="none")
            compare(Path(home))
