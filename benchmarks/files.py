"""Measure time and memory on large files beside plain DuckDB, and the time to refuse one.

Run it as `python benchmarks/files.py [MEGABYTES]...`, or with one of these words:

    typed    a large workbook, and a large CSV file of numbers as people type them
    many     folders of small files
    limits   input past each limit

Each side runs in a process of its own, and is timed once its modules are loaded.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import duckdb
import xlsxwriter

from nl2sql.errors import Nl2sqlError
from nl2sql.settings import load_settings
from nl2sql.sources.files import data_file
from nl2sql.sources.guard import read_only
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.schema import literal
from nl2sql.sources.source import Source

ORDERS = """
    SELECT i AS id, DATE '2020-01-01' + (hash(i, 1) % 2000)::INT AS day,
           'Customer ' || hash(i, 2) % 100000 AS customer,
           ['Oslo', 'Zürich', 'São Paulo', 'New York'][1 + (hash(i, 3) % 4)::INT] AS city,
           1 + (hash(i, 4) % 9)::INT AS quantity, hash(i, 5) % 500000 / 100 AS price,
           hex(hash(i, 6)) || hex(hash(i, 7)) AS reference
    FROM range({rows}) numbers(i)
"""
QUERY = "SELECT city, count(*), round(sum(price * quantity), -3) FROM {} GROUP BY 1 ORDER BY 1"
TYPED = """
    SELECT id, strftime(day, '%d/%m/%Y') AS day, customer, city, quantity,
           format('${{:,.2f}}', price) AS price, format('{{:.1f}}%', id % 1000 / 10) AS discount
    FROM ({})
"""
TYPED_ROWS = {"xlsx": 200_000, "csv": 5_000_000}
OPENINGS = 3
TRIAL_ROWS = 250_000
LATER_QUERIES = 5


class Seconds(NamedTuple):
    """This is how long some work took, on the clock and on the processor."""

    wall: float
    cpu: float


def timed(work: Callable[[], object]) -> Seconds:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return Seconds(time.perf_counter() - wall, time.process_time() - cpu)


def run(source: Source, sql: str) -> list[list[object]]:
    with source.connect() as connection:
        return connection.run(sql).rows


def our_answers(path: Path) -> Iterator[object]:
    source = open_source([str(path)], load_settings())
    while True:
        yield run(source, QUERY.format("orders"))


def plain_answers(path: Path) -> Iterator[object]:
    """Answer with plain DuckDB, which stays connected and works out a CSV file's types once."""
    db, name = duckdb.connect(), literal(str(path))
    db.execute("SET enable_progress_bar = false")
    first = f"read_csv({name}, sample_size = -1)" if path.suffix == ".csv" else name
    yield db.execute(QUERY.format(first)).fetchall()
    while True:
        yield db.execute(QUERY.format(name)).fetchall()


def one_side(side: str, path: Path) -> None:
    answers = {"ours": our_answers, "plain": plain_answers}[side](path)
    rows: list[object] = []
    first, *later = (timed(lambda: rows.append(next(answers))) for _ in range(1 + LATER_QUERIES))
    usual = [statistics.median(times) for times in zip(*later, strict=True)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak >> (20 if sys.platform == "darwin" else 10)
    print(json.dumps({"first": first, "later": usual, "memory": peak_mb, "rows": rows}))


def write_orders(path: Path, megabytes: int) -> None:
    def write(rows: int) -> None:
        with duckdb.connect() as db:
            db.execute("SET enable_progress_bar = false")
            db.execute(f"COPY ({ORDERS.format(rows=rows)}) TO {literal(str(path))}")

    write(TRIAL_ROWS)
    write(TRIAL_ROWS * megabytes * 10**6 // path.stat().st_size)


def child(*arguments: object) -> str:
    """Do the work in a child, whose peak memory would start at that of a parent that did any."""
    command = [sys.executable, os.path.realpath(__file__), *map(str, arguments)]
    return subprocess.check_output(command, text=True)


def compare(folder: Path, sizes: list[int]) -> None:
    print(f"Seconds, as wall (CPU). Later is the median of {LATER_QUERIES}.")
    for ending in ("csv", "parquet"):
        for megabytes in sizes:
            path = folder / f"orders.{ending}"
            child("write", path, megabytes)
            plain, ours = (json.loads(child(side, path)) for side in ("plain", "ours"))
            if ours["rows"] != plain["rows"]:
                sys.exit(f"The answers differ: {ours['rows'][0]} and {plain['rows'][0]}")
            print(f"\n{ending}, {path.stat().st_size / 1e6:,.0f} MB")
            for query in ("first", "later"):
                (wall, cpu), (plain_wall, plain_cpu) = ours[query], plain[query]
                print(
                    f"  {query}   nl2sql {wall:.3f} ({cpu:.3f})"
                    f"   DuckDB {plain_wall:.3f} ({plain_cpu:.3f})"
                    f"   ratio {wall / plain_wall:.2f} ({cpu / plain_cpu:.2f})"
                )
            print(f"  memory  nl2sql {ours['memory']} MB   DuckDB {plain['memory']} MB", flush=True)
            path.unlink()


def write_typed(path: Path, rows: int) -> None:
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        if path.suffix == ".csv":
            db.execute(f"COPY ({TYPED.format(ORDERS.format(rows=rows))}) TO {literal(str(path))}")
            return
        orders = db.execute(ORDERS.format(rows=rows))
        options = {"default_date_format": "yyyy-mm-dd"}
        with xlsxwriter.Workbook(path, options) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, [name for name, *_ in orders.description])
            for line, row in enumerate(orders.fetchall(), 1):
                sheet.write_row(line, 0, row)


def time_typed(folder: Path) -> None:
    print(f"The first query, as wall (CPU) seconds. Each is the median of {OPENINGS}.")
    for ending, most in TYPED_ROWS.items():
        for rows in (most // 10, most):
            path = folder / f"orders.{ending}"
            child("write-typed", path, rows)
            runs = []
            for _ in range(OPENINGS):
                shutil.rmtree(folder / "cache", ignore_errors=True)
                runs.append(json.loads(child("ours", path)))
            wall, cpu = (statistics.median(run["first"][at] for run in runs) for at in (0, 1))
            memory = statistics.median(run["memory"] for run in runs)
            print(f"{ending:5}{rows:>10,} rows  {wall:.2f} ({cpu:.2f})  {memory} MB", flush=True)


def write_small_files(folder: Path, count: int, kind: str) -> None:
    """Write daily exports of 20 rows. Each of the kind "unlike" has a column of its own."""
    folder.mkdir()
    for number in range(count):
        day = date(2010, 1, 1) + timedelta(days=number)
        amount = f"amount_{number}" if kind == "unlike" else "amount"
        rows = "".join(f"{day},Shop {n % 7},{n * 7 % 5},{n * 37 % 101}.25\n" for n in range(20))
        (path := folder / f"sales_{day}.csv").write_text(f"day,shop,units,{amount}\n{rows}")
        if kind == "Parquet":
            duckdb.execute(f"COPY (FROM '{path}') TO '{path.with_suffix('.parquet')}'")
            path.unlink()


def time_many(folder: Path) -> None:
    def seconds(command: list[str], source: Path) -> float:
        whole = [sys.executable, "-m", "nl2sql", *command, "-s", str(source)]
        return timed(partial(subprocess.run, whole, check=True, capture_output=True)).wall

    print("Seconds for the whole command, the first time and the next")
    for kind in ("alike", "Parquet", "unlike"):
        for count in (1, 200, 5_000):
            write_small_files(source := folder / f"{kind}{count}", count, kind)
            said = f"{count:>5,} {kind:8}"
            for command in (["sql", "SELECT 1"], ["schema"]):
                shutil.rmtree(folder / "cache", ignore_errors=True)
                said += (
                    f"  {command[0]} {seconds(command, source):.2f} {seconds(command, source):.2f}"
                )
            print(said, flush=True)


def files_past_limits(folder: Path) -> Iterator[tuple[str, Path]]:
    def text(name: str, content: str) -> Path:
        (folder / name).write_text(content, encoding="utf-8")
        return folder / name

    def zipped(name: str, content: bytes, copies: int = 1) -> Path:
        inside = "a.csv" if name.endswith(".zip") else "xl/worksheets/sheet1.xml"
        with (
            zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open(inside, "w") as part,
        ):
            for _ in range(copies):
                part.write(content)
        return folder / name

    names = ",".join(f"c{n}" for n in range(data_file.MAX_COLUMNS + 1))
    yield "columns", text("a.csv", f"{names}\n" * 1_000)
    yield "cell", text("a.csv", "a,b\n1," + "x" * (data_file.MAX_CELL_CHARACTERS + 1))
    yield "line", text("a.csv", "a,b\n" + "1," * data_file.MAX_LINE_CHARACTERS)
    depth = data_file.MAX_JSON_DEPTH + 1
    yield "JSON nesting", text("a.json", '[{"a": ' + "[" * depth + "]" * depth + "}]")
    yield "JSON size", text("a.json", "[" + "1," * (data_file.MAX_JSON_DOCUMENT_MB << 19) + "1]")
    yield "unpacked size", zipped("a.xlsx", bytes(1 << 20), data_file.MAX_UNPACKED_MB + 1)
    yield "zip file", zipped("a.zip", bytes(1 << 20), data_file.MAX_UNPACKED_MB + 1)
    yield "sheet cells", zipped("a.xlsx", b'<c r="XFD1048576"><v>1</v></c>')


def time_refusal(limit: str, work: Callable[[], object]) -> None:
    def refused() -> None:
        try:
            work()
        except Nl2sqlError as error:
            messages.append(str(error).rpartition(": ")[2])
        else:
            sys.exit(f"Past the limit on {limit}, nothing was refused.")

    messages: list[str] = []
    wall, cpu = timed(refused)
    print(f"{limit:15}{wall:.2f} ({cpu:.2f})  {messages[0][:70]}")


def time_refusals(folder: Path) -> None:
    print("Seconds to refuse, as wall (CPU)")
    for limit, path in files_past_limits(folder):
        time_refusal(limit, partial(open_source, [str(path)], load_settings()))
    demo, depth = open_source([], load_settings()), read_only.MAX_SQL_DEPTH
    queries = {
        "SQL length": "SELECT " + "1," * read_only.MAX_SQL_CHARACTERS + "1",
        "SQL nesting": "SELECT " + "(" * (depth + 1) + "1" + ")" * (depth + 1),
        "SQL to parse": "SELECT " + "date(" * depth + "1" + ")" * depth,
    }
    for limit, sql in queries.items():
        time_refusal(limit, partial(run, demo, sql))


def main() -> None:
    match sys.argv[1:]:
        case ["write", path, megabytes]:
            write_orders(Path(path), int(megabytes))
        case ["write-typed", path, rows]:
            write_typed(Path(path), int(rows))
        case ["ours" | "plain" as side, path]:
            one_side(side, Path(path))
        case arguments:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["NL2SQL_HOME"] = folder
                named = {"typed": time_typed, "many": time_many, "limits": time_refusals}
                if arguments and arguments[0] in named:
                    named[arguments[0]](Path(folder))
                else:
                    compare(Path(folder), list(map(int, arguments)) or [100, 1000])


if __name__ == "__main__":
    main()
