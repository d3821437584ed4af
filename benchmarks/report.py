"""Time a report of 10 sections on the demo database, beyond what its queries take.

Run it as `python benchmarks/report.py`. Each time is a whole `nl2sql report` command, from its
start to its exit, with the year set to another than the one that was pinned.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nl2sql.reports.report_file import ReportFile, Section
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source

REPEATS = 5
SOLD = """FROM order_lines JOIN orders USING (order_id) JOIN stores USING (store_id)
JOIN products USING (product_id) JOIN categories USING (category_id)
WHERE year(ordered_on) = 2025"""
REVENUE = "sum(quantity * unit_price)"
MONTH = "strftime(ordered_on, '%Y-%m') AS month"
QUERIES = [
    f"SELECT {REVENUE} AS revenue {SOLD}",
    f"SELECT {MONTH}, {REVENUE} AS revenue {SOLD} GROUP BY ALL ORDER BY 1",
    f"SELECT {MONTH}, stores.city, {REVENUE} AS revenue {SOLD} GROUP BY ALL ORDER BY 1",
    f"SELECT ordered_on, {REVENUE} AS revenue {SOLD} GROUP BY ALL ORDER BY 1",
    f"SELECT category_name, {REVENUE} AS revenue {SOLD} GROUP BY ALL ORDER BY 2 DESC",
    f"SELECT stores.city, {REVENUE} / sum({REVENUE}) OVER () AS share {SOLD} GROUP BY 1",
    f"SELECT stores.city, status, count(*) AS lines {SOLD} GROUP BY ALL",
    f"SELECT product_name, {REVENUE} AS revenue {SOLD} GROUP BY ALL ORDER BY 2 DESC LIMIT 10",
    f"SELECT price, sum(quantity) AS units {SOLD} GROUP BY ALL",
    f"SELECT {REVENUE} AS basket {SOLD} GROUP BY order_id",
]


def seconds_of_queries() -> float:
    with open_source([], load_settings()).connect() as connection:
        began = time.perf_counter()
        for sql in QUERIES:
            connection.run(sql.replace("2025", "2024"))
        return time.perf_counter() - began


def seconds_of_command(report: Path, ending: str) -> float:
    flags = ["--set", "year=2024", "--out", str(report.with_suffix(ending))]
    began = time.perf_counter()
    command = [sys.executable, "-m", "nl2sql", "report", str(report), *flags]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def main(home: str) -> None:
    os.environ["NL2SQL_HOME"] = home
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
    file = ReportFile(Path(home, "review.toml"), load_settings())
    for number, sql in enumerate(QUERIES, 1):
        file.add(Section(question=f"Part {number}, 2025", sql=sql, parameters={"year": 2025}), [])
    queries = statistics.median(seconds_of_queries() for _ in range(REPEATS))
    print(f"The {len(QUERIES)} queries alone take {queries:.2f} s.")
    for ending in (".html", ".xlsx", ".md"):
        whole = statistics.median(seconds_of_command(file.path, ending) for _ in range(REPEATS))
        print(f"{ending:6}{whole:.2f} s in all, and {whole - queries:.2f} s beyond the queries.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
