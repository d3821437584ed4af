"""Put an evenly spaced sample of a question file to `nl2sql ask`, and compare the rows.

    python benchmarks/sample_questions.py QUESTIONS.jsonl SOURCE [COUNT]

The gold SQL reaches only `nl2sql sql`. Right means the same bag of rows, in any column order.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any


def nl2sql(*arguments: str) -> Any:
    command = [sys.executable, "-m", "nl2sql", *arguments, "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, text=True).stdout)


def bag(rows: list[list[Any]]) -> list[list[str]]:
    def comparable(value: Any) -> str:
        try:
            return f"{float(value):.4f}"
        except (TypeError, ValueError):
            return repr(value)

    return sorted(sorted(map(comparable, row)) for row in rows)


def main(questions: str, source: str, count: str = "10") -> None:
    every = [json.loads(line) for line in Path(questions).read_text().splitlines()]
    for item in every[:: max(len(every) // int(count), 1)][: int(count)]:
        began = time.monotonic()
        answer = nl2sql("ask", item["question"], "-s", source)
        seconds = time.monotonic() - began
        gold = nl2sql("sql", item["gold_sql"], "-s", source)
        is_right = answer["status"] == gold["status"] and bag(answer["rows"]) == bag(gold["rows"])
        events = nl2sql("trace", "show", answer["run_id"]) if answer["run_id"] else []
        tools = sum(event["kind"] == "tool_requested" for event in events)
        repairs = sum(event.get("purpose") == "repair" for event in events)
        print(
            f"{item['id']}  {answer['status']:12} {seconds:5.0f} s  "
            f"{'right' if is_right else 'wrong'}  tools {tools}  repairs {repairs}  "
            f"doubts {len(answer['doubts'])}  {item['question']}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
