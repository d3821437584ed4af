"""Measure PostgreSQL with many tables, many rows, and public gold queries. No model is needed.

    python scripts/with_servers.py postgres -- python benchmarks/servers.py

It runs on Linux, since it reads /proc.
"""

import asyncio
import os
import tempfile
import time
from collections import Counter
from itertools import groupby
from unittest.mock import patch

import psycopg
from public_data import DATA, loaded, new_database
from terminal import Terminal

from nl2sql.agent.workspace import Workspace
from nl2sql.checks.execution import check_query
from nl2sql.checks.same_rows import digest
from nl2sql.evaluation.questions import read_questions
from nl2sql.settings import load_settings
from nl2sql.sources.query_error import QueryError

TABLE = """CREATE TABLE t{n} (id int PRIMARY KEY, parent_id int REFERENCES t{parent}, name text,
    kind text, amount numeric, made date, note text, is_open bool);
INSERT INTO t{n} SELECT n, NULL, 'name ' || n, 'kind ' || n % 3 FROM generate_series(1, 20) n;"""
EVENTS = """CREATE TABLE events AS SELECT n AS id, 'kind ' || n % 7 AS kind, md5(n::text) AS tag,
    date '2020-01-01' + n % 2000 AS day FROM generate_series(1, 10000000) n"""


async def ready(url: str) -> str:
    """Go from the URL to a catalog whose tables can be ranked for a question."""
    with patch.object(
        psycopg.Cursor, "execute", autospec=True, side_effect=psycopg.Cursor.execute
    ) as execute:
        began = time.perf_counter()
        workspace = await Workspace.open([url], load_settings())
        workspace.catalog.ranking.ranked("amount by kind")
        return f"{time.perf_counter() - began:.2f} s with {execute.call_count} statements"


async def many_tables(count: int) -> None:
    url = new_database(
        "bench_wide", "".join(TABLE.format(n=n, parent=n // 2) for n in range(count))
    )
    print(f"{count:,} tables: ready in {await ready(url)}, then in {await ready(url)}", flush=True)


async def many_rows() -> None:
    url = new_database("bench_long", EVENTS)
    print(f"10 million rows: ready in {await ready(url)}")
    with Terminal("nl2sql", "env:BENCH_URL", BENCH_URL=url) as app:
        app.wait_for("events")
        app.type("\t", "E")
        app.wait_for("SQL")
        app.type("SELECT * FROM events")
        began = time.perf_counter()
        app.type("\r")
        app.wait_for("kind 1")
        seconds = time.perf_counter() - began
        app.idle(2)
        print(
            f"SELECT * in the app: rows in {seconds:.1f} s, peak {app.mebibytes('VmHWM'):.0f} MiB"
        )


async def gold_queries(name: str) -> None:
    counts: Counter[str] = Counter()
    questions = sorted(read_questions(DATA / name / "questions.jsonl"), key=lambda q: str(q.db))
    for database, group in groupby(questions, key=lambda question: str(question.db)):
        workspace = await Workspace.open([url := loaded(database)], load_settings())
        await workspace.indexed()
        with (
            psycopg.connect(url, autocommit=True) as plain,
            workspace.source.connect() as connection,
        ):
            for question in group:
                sql = question.gold_sql or ""
                try:
                    plain.execute(sql.encode())
                    rows = connection.run(sql)
                except psycopg.Error:
                    counts["PostgreSQL does not run"] += 1
                    continue
                except QueryError as error:
                    counts["refused"] += 1
                    print(question.id, error)
                    continue
                checked = check_query(connection, workspace.catalog, question.text, sql)
                is_same = checked.sql == sql or (
                    checked.result and digest(checked.result, sql) == digest(rows, sql)
                )
                counts["same rows" if is_same else "changed by a mend"] += 1
                if not is_same:
                    print(question.id, [verdict.message for verdict in checked.verdicts])
    print(f"{name}'s gold queries: {dict(counts)}", flush=True)


async def main() -> None:
    for name in ("classicmodels", "defog"):
        await gold_queries(name)
    for count in (200, 2000):
        await many_tables(count)
    await many_rows()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["NL2SQL_HOME"]:
        os.environ["NL2SQL_PROVIDER"] = "embedded"  # which loads nothing until it is asked
        asyncio.run(main())
