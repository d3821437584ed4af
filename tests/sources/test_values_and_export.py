"""A value is the same on screen, in JSON, in a trace and in each kind of export."""

import csv
import json
import sqlite3
import threading
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from nl2sql.agent.runs import sql_run
from nl2sql.agent.workspace import Workspace
from nl2sql.errors import UsageError
from nl2sql.settings import load_settings
from nl2sql.sources.export import export, export_target
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.query_error import QueryCancelled
from nl2sql.sources.rows.result import QueryResult, filtered_and_sorted
from nl2sql.trace.files import read_trace

UUID = "12345678-1234-5678-1234-567812345678"
VALUES = {
    "-0.10::DECIMAL(38, 12)": "-0.100000000000",
    f"{2**127 - 1}::HUGEINT": 2**127 - 1,
    f"{2**64 - 1}::UBIGINT": 2**64 - 1,
    "0.1::FLOAT": 0.1,
    "'nan'::DOUBLE": "NaN",
    "'-inf'::DOUBLE": "-Infinity",
    "DATE '2026-02-01'": "2026-02-01",
    "DATE 'infinity'": "infinity",
    "TIMESTAMP_NS '2026-02-01 03:04:05.123456789'": "2026-02-01T03:04:05.123456789",
    "TIMESTAMPTZ '2026-02-01 03:00:00+02' AT TIME ZONE 'UTC'": "2026-02-01T01:00:00",
    "TIMETZ '03:00:00+02'": "03:00:00+02:00",
    "INTERVAL '1 month 2 days'": "1 month 2 days",
    f"UUID '{UUID}'": UUID,
    r"'\x00a'::BLOB": "0x0061",
    "[1.5, NULL]": ["1.5", None],
    "{'on': DATE '2026-02-01', 'n': [1]}": {"on": "2026-02-01", "n": [1]},
    "MAP {1: 'a'}": {"1": "a"},
    "'宽 [bold]' || chr(27)": "宽 [bold]\x1b",
    "NULL": None,
}
EVERY_VALUE = "SELECT " + ", ".join(f"{sql} AS c{n}" for n, sql in enumerate(VALUES))


def exported(sql, name, *names):
    source = open_source(names, load_settings(max_rows=1))
    with source.connect() as connection:
        export(connection, sql, export_target(name, source), lambda _: None)
    return Path(name)


async def test_in_an_answer_its_trace_and_a_json_export():
    run = sql_run(await Workspace.open([], load_settings()), EVERY_VALUE, "values")
    expected = list(VALUES.values())
    assert (await run.execute()).rows == [expected]
    assert read_trace(run.path)[-1].answer.rows == [expected]
    [record] = json.loads(exported(EVERY_VALUE, "v.json").read_text())
    assert list(record.values()) == expected


def test_a_moment_keeps_its_zone(cli):
    [[moment]] = json.loads(
        cli("sql", "SELECT TIMESTAMPTZ '2026-02-01 03:00+02'", "--format", "json").out
    )["rows"]
    assert duckdb.execute("SELECT epoch(?::TIMESTAMPTZ)", [moment]).fetchone() == (1769907600,)
    assert moment[-6] in "+-"


def test_two_columns_of_one_name(cli):
    sql = "SELECT 1 AS a, 2 AS a, 3 AS a_1"
    assert cli("sql", sql, "--format", "csv").out == "a,a,a_1\n1,2,3\n"
    assert json.loads(exported(sql, "v.json").read_text()) == [{"a": 1, "a_2": 2, "a_1": 3}]


def test_parquet_keeps_types_and_rounds_nothing():
    [row] = duckdb.execute(
        "FROM read_parquet(?)", [str(exported(EVERY_VALUE, "v.parquet"))]
    ).fetchall()
    assert row[:4] == (Decimal("-0.1"), str(2**127 - 1), 2**64 - 1, 0.1)
    assert (row[6], str(row[12]), row[13]) == (date(2026, 2, 1), UUID, b"\0a")
    assert row[14:16] == ([Decimal("1.5"), None], {"on": date(2026, 2, 1), "n": [1]})


def test_a_late_row_widens_a_parquet_column():
    with closing(sqlite3.connect("t.db")) as db, db:
        db.execute("CREATE TABLE t (a, b, c, d)")
        db.executemany(
            "INSERT INTO t VALUES (?, ?, ?, ?)",
            [(None, 1, 1, 2**53 + 1)] * 6000 + [(2, 1.5, "x", 0.5)],
        )
    path = str(exported("SELECT * FROM t", "t.parquet", "t.db"))
    rows = duckdb.execute("FROM read_parquet(?)", [path]).fetchall()
    assert (len(rows), rows[0], rows[-1]) == (
        6001,
        (None, 1.0, "1", str(2**53 + 1)),
        (2, 1.5, "x", "0.5"),
    )


def test_in_csv_formulas_stay_text_and_negative_numbers_stay_numbers():
    sql = """SELECT '=1+1' AS "=h", '@a', '+1', '-2+3', chr(9) || 'x', -5, -0.5, 'a;=1', '', NULL"""
    text = exported(sql, "v.csv").read_text(encoding="utf-8-sig")
    header, row = csv.reader(text.splitlines())
    assert header[0] == "'=h"
    assert row == ["'=1+1", "'@a", "'+1", "'-2+3", "'\tx", "-5", "-0.5", "a;=1", "", ""]
    assert text.endswith('"a;=1","",\n')


def test_markdown_cells_stay_in_their_column():
    text = exported("SELECT 'a|b' || chr(10) || '<i>' AS x, NULL AS y", "v.md").read_text()
    assert text == "| x | y |\n| --- | --- |\n| a\\|b<br>\\<i\\> | *NULL* |\n"


@pytest.mark.parametrize("name", ["e.csv", "e.json", "e.md", "e.parquet"])
def test_an_empty_result_is_a_valid_file(name):
    path = exported("SELECT city FROM stores WHERE false", name)
    assert b"city" in path.read_bytes() or json.loads(path.read_text()) == []


@pytest.mark.parametrize("name", ["t.csv", "soft.csv", "hard.csv", "t.pdf", "absent/t.csv"])
def test_a_source_is_never_a_target_by_any_name(name):
    Path("t.csv").write_text("a,b\n1,2\n")
    Path("soft.csv").symlink_to("t.csv")
    Path("hard.csv").hardlink_to("t.csv")
    with pytest.raises(UsageError):
        export_target(name, open_source(["t.csv"], load_settings()))


def test_a_stopped_export_leaves_the_old_file_and_nothing_else():
    Path("old.csv").write_text("precious")
    stop = threading.Event()
    with (
        open_source([], load_settings()).connect(stop) as connection,
        pytest.raises(QueryCancelled),
    ):
        export(connection, "FROM range(100000)", Path("old.csv").absolute(), lambda _: stop.set())
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


@pytest.mark.parametrize(
    "ordered",
    [
        [Decimal("-1"), Decimal("9.5"), Decimal("10"), None],
        [float("-inf"), 2.0, float("inf"), None],
        ["2 days", "10 days", "apple", "Bean", None],
    ],
)
def test_rows_sort_by_what_their_values_mean(ordered):
    result = QueryResult.of(["v"], [[value] for value in ordered])
    backwards = QueryResult(result.columns, result.kinds, result.rows[::-1])
    assert filtered_and_sorted(backwards, "", (0, False)) == result.rows
