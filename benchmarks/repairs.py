"""Count the declines, failed first queries and tool calls in the results of `nl2sql eval`.

    python benchmarks/repairs.py RESULTS.jsonl...

The runs' traces must still be in the data folder. Every question is taken to be answerable.
"""

import sys
from collections import Counter
from pathlib import Path

from nl2sql.evaluation.figures import Share
from nl2sql.evaluation.results import result_file
from nl2sql.settings import load_settings
from nl2sql.trace.events import CheckFinished, ToolRequested
from nl2sql.trace.files import read_trace, trace_path


def main(*paths: str) -> None:
    traces = load_settings().folders.traces
    declined, saved_by_model, saved_at_all, tools = [], [], [], Counter[str]()
    for result in (each for path in paths for each in result_file(Path(path)).resume()):
        declined.append(result.status in ("clarify", "off_topic", "unanswerable"))
        events = read_trace(trace_path(traces, result.run_id)) if result.run_id else []
        tools.update(event.call.name for event in events if isinstance(event, ToolRequested))
        first = next((event for event in events if isinstance(event, CheckFinished)), None)
        if first and first.rows is None:
            saved_by_model.append(bool(result.match))
        if first and (first.rows is None or any(v.outcome == "mended" for v in first.verdicts)):
            saved_at_all.append(bool(result.match))
    print("Declined or asked back:", Share.true_in(declined))
    print("Right, of first queries that failed in spite of mends:", Share.true_in(saved_by_model))
    print("Right, of those that failed or were mended:", Share.true_in(saved_at_all))
    print("Tool calls:", dict(tools))


if __name__ == "__main__":
    main(*sys.argv[1:])
