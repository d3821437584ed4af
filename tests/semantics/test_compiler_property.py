"""Compiled queries give the rows that plain Python works out, on random schemas and data.

SEEDS=100:200 runs other seeds than the usual ones.
"""

import math
import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date
from itertools import pairwise
from random import Random

import duckdb
import pytest
import sqlglot
from sqlglot import exp

from nl2sql.catalog.catalog import build_catalog
from nl2sql.semantics.compiler.expand import expand
from nl2sql.semantics.things import NotExpressibleError
from nl2sql.settings import load_settings
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.query_error import QueryError
from tests.semantics.random_queries import Queries
from tests.semantics.random_schemas import SHAPES, random_schema, script_of

SEEDS = range(*map(int, os.environ.get("SEEDS", f"0:{len(SHAPES)}").split(":")))
# A server is slower to set up, so the two share the seeds. Each meets every shape within 20.
RUNS = [(engine, seed) for engine in ("duckdb", "sqlite") for seed in SEEDS]
RUNS += [(("postgres", "mysql")[(seed + seed // len(SHAPES)) % 2], seed) for seed in SEEDS]
QUERIES = 20  # on each schema
TRINO_FUNCTIONS = {
    *("ABS", "AVG", "CAST", "COALESCE", "COUNT", "DATE_DIFF", "DATE_FORMAT", "EXTRACT", "LAG"),
    *("MAX", "MIN", "NULLIF", "RANK", "ROW_NUMBER", "SUM"),
}


def stored(tables, engine, folder, new_database):
    script, path = script_of(tables, engine), folder / f"random.{engine}"
    if engine == "duckdb":
        with duckdb.connect(path) as db:
            db.execute(f"BEGIN; {script}; COMMIT")
    elif engine == "sqlite":
        with closing(sqlite3.connect(path)) as db:
            db.executescript(f"BEGIN; {script}; COMMIT")
    else:
        return new_database(engine, script).open()
    return open_source([str(path)], load_settings())


def drawn(seed, engine):
    random = Random(f"{engine} {seed}")
    return random, random_schema(random, list(SHAPES)[seed % len(SHAPES)])


def is_same(given, expected):
    if given is None or expected is None:
        return given is expected
    if isinstance(expected, date):
        return str(given).replace("T", " ") == str(expected)
    if isinstance(expected, str):
        return given == expected
    # MariaDB divides to four places.
    return math.isclose(float(given), expected, rel_tol=1e-6, abs_tol=1e-4)


def agrees(rows, case):
    left = list(case.rows)
    for row in rows:
        same = (e for e in left if len(e) == len(row) and all(map(is_same, row, e)))
        if (match := next(same, None)) is None:
            return False
        left.remove(match)
    first = case.rows[: case.limit]
    is_sorted = all(is_same(row[-1], e[-1]) for row, e in zip(rows, first, strict=False))
    return len(rows) == len(first) and (is_sorted or not case.limit)


def fault_in(case, view, connection):
    sql = ""
    try:
        sql = expand(case.sql, view, case.question).sql
        rows = connection.run(sql).rows  # This also puts it through the guard.
    except (NotExpressibleError, QueryError) as error:
        return f"{case.sql}\n{sql}\nfailed: {error}"
    if agrees(rows, case):
        return None
    return f"{case.sql} -- {case.question}\n{sql}\ngave {rows}\nand not {case.rows}"


@pytest.mark.parametrize(("engine", "seed"), RUNS)
def test_a_compiled_query_gives_the_rows_that_it_means(
    engine, seed, tmp_path, new_database, monkeypatch
):
    # These queries mean the dates that they name, which a question could otherwise overrule.
    monkeypatch.setattr("nl2sql.semantics.view.FlatView.date_of", lambda *_: None)
    random, tables = drawn(seed, engine)
    with stored(tables, engine, tmp_path, new_database).connect() as connection:
        queries = Queries(random, tables, build_catalog(connection, engine))
        faults = [fault_in(case, queries.view, connection) for case in queries.cases(QUERIES)]
    assert not any(faults), "\n\n".join(filter(None, faults))


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_a_query_for_trino_passes_the_guard_and_calls_only_its_functions(seed, tmp_path):
    random, tables = drawn(seed, "trino")
    with stored(tables, "sqlite", tmp_path, None).connect() as connection:
        catalog = replace(build_catalog(connection, "sqlite"), dialect="trino")
    queries = Queries(random, tables, catalog)
    dates = {name for table in tables for name in table.dates}
    dates -= {name for table in tables for name in table.texts}
    for case in queries.cases(QUERIES):
        sql = expand(case.sql, queries.view, case.question).sql
        tree = guard(sql, "trino")
        words = [token.text for token in sqlglot.tokenize(sql, "trino")]
        called = {a for a, b in pairwise(words) if b == "(" and a.isupper()}
        keywords = {"AND", "AS", "BY", "DISTINCT", "EXISTS", "FROM", "IN", "NOT", "ON", "OR"}
        keywords |= {"OVER", "SELECT", "THEN", "WHEN", "WHERE", "HAVING"}
        assert {word.split()[-1] for word in called} - keywords <= TRINO_FUNCTIONS, sql
        # Trino compares a date with no string.
        compared = [test for test in tree.find_all(exp.GTE) if test.expression.is_string]
        assert not [t for t in compared if isinstance(t.this, exp.Column) and t.this.name in dates]
